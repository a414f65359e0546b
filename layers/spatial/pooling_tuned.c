/* Pooling on the vector kernels, in every layout. */
#include "layers/common/integers.h"
#include "layers/common/operands.h"
#include "layers/kernels/long_sum.h"
#include "layers/spatial/pooling.h"

/* An output of few rows is spread over the pool in slices of this many channels. */
enum { FEW_ROWS = 4, CHANNEL_SLICE = 64 };

typedef struct tuned_pooling {
    irr_pooling_fn *kernel;
    irr_pooling_span *windows[IRR_WINDOW_AXES];
    irr_strides src, dst;
    int64_t slice, slices; /* channels per call of the kernel, and calls per row */
    bool separable;
} tuned_pooling;

static double mean_taps(const irr_window_axis *axis) {
    return (double)(axis->kernel ? irr_min(axis->kernel, axis->in) : irr_ceil_div(axis->in, axis->out));
}

/* Vectors read or written for one vector of channels along one output row. */
static double row_accesses(const irr_pooling *pooling, bool separable) {
    const irr_window_axis *width = &pooling->axes[2];
    const double rows = mean_taps(&pooling->axes[0]) * mean_taps(&pooling->axes[1]);
    const double along = (double)width->out * mean_taps(width);
    return separable ? (double)width->in * (rows + 3) + along : along * rows;
}

static bool prefers_separable(const irr_pooling *pooling) {
    return row_accesses(pooling, true) < row_accesses(pooling, false);
}

/* About the most taps that one call of the kernel adds up. */
static double longest_sum(const irr_pooling *pooling, bool separable) {
    const double rows = mean_taps(&pooling->axes[0]) * mean_taps(&pooling->axes[1]);
    const double columns = mean_taps(&pooling->axes[2]);
    return !separable ? rows * columns : rows > columns ? rows : columns;
}

/* Pools down the columns into `line`, and turns `row` into the pass along that line. */
static void pool_columns(irr_pooling_fn *kernel, irr_pooling_row *row, const irr_window_axis *width,
                         float *line) {
    static const irr_pooling_span whole = {0, 1, 1};
    const bool dense = row->src_pixel == row->channels;
    irr_pooling_row down = *row;
    down.width = 1;
    down.columns = &whole;
    down.channels *= dense ? width->in : 1;
    for (int64_t x = 0; x < (dense ? 1 : width->in); x++) {
        down.src = row->src + x * row->src_pixel;
        down.dst = line + x * row->channels;
        kernel(&down);
    }
    row->src = line;
    row->planes = row->rows = 1;
    row->src_pixel = row->channels;
    row->tap_step = row->channels * width->dilation;
    row->scale = 1;
}

/* Pools a row of a layer that has indices. `first` is the element at row->src, counted as if the input were
 * plain, and `at` is where the row's indices go. */
static void find_row(const irr_call *call, const irr_pooling_row *row, int64_t first, int64_t at,
                     int32_t *found) {
    const irr_node *node = call->node;
    const irr_value *x = node->in[0];
    const int axis = ((const irr_pooling *)node->params)->index_axis;
    const int64_t period = irr_dims_product(x->dims, axis, x->rank), start = first % period;
    const int64_t step = axis < 2 ? irr_dims_product(x->dims, 2, x->rank) : 0,
                  pitch = irr_value_strides(node->out[1]).pixel;
    const irr_type type = node->out[1]->type;
    void *indices = call->out[1];
    IRR_KERNELS_FOR(irr_pooling_kernels, irr_node_features(node))->find_maximum(row, found);
    for (int64_t column = 0; column < row->width; column++, at += pitch)
        for (int64_t c = 0, channels = row->channels; c < channels; c++) {
            const int64_t index = start + c * step + *found++;
            irr_set_integer(type, indices, at + c, index < period ? index : index % period);
        }
}

/* `position` counts the output rows of all planes. */
static void pool_row(const irr_call *call, int64_t image, int64_t channel, int64_t channels, int64_t position,
                     void *scratch) {
    const irr_window_axis *axes = ((const irr_pooling *)call->node->params)->axes;
    const tuned_pooling *tuned = call->node->state;
    const irr_pooling_span *depth = &tuned->windows[0][position / axes[1].out];
    const irr_pooling_span *height = &tuned->windows[1][position % axes[1].out];
    const int64_t line = axes[2].in * tuned->src.pixel;
    irr_pooling_row row = {
        .src = (const float *)call->in[0] + image * tuned->src.image +
               irr_channel_offset(&tuned->src, channel) + (depth->first * axes[1].in + height->first) * line,
        .dst = (float *)call->out[0] + image * tuned->dst.image + irr_channel_offset(&tuned->dst, channel) +
               position * axes[2].out * tuned->dst.pixel,
        .planes = depth->taps,
        .rows = height->taps,
        .plane_step = depth->taps > 1 ? axes[0].dilation * axes[1].in * line : 0,
        .row_step = height->taps > 1 ? axes[1].dilation * line : 0,
        .tap_step = irr_min(axes[2].dilation, axes[2].in) * tuned->src.pixel,
        .src_pixel = tuned->src.pixel,
        .dst_pixel = tuned->dst.pixel,
        .channels = channels,
        .width = axes[2].out,
        .columns = tuned->windows[2],
        .scale = depth->scale * height->scale,
    };
    if (call->node->output_count > 1) {
        const irr_strides indices = irr_value_strides(call->node->out[1]);
        const int64_t plane = (image * call->node->in[0]->dims[1] + channel) * axes[0].in + depth->first;
        find_row(call, &row, (plane * axes[1].in + height->first) * axes[2].in,
                 image * indices.image + position * axes[2].out * indices.pixel + channel, scratch);
        return;
    }
    if (tuned->separable)
        pool_columns(tuned->kernel, &row, &axes[2], scratch);
    tuned->kernel(&row);
}

/* The channels of a slice; the zero tail of a block is pooled with the rest, and stays zero. */
static int64_t slice_channels(const irr_node *node, int64_t channel) {
    const int64_t slice = ((const tuned_pooling *)node->state)->slice;
    return node->in[0]->layout == IRR_CHANNELS_LAST ? irr_min(slice, node->in[0]->dims[1] - channel) : slice;
}

static void pool_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_window_axis *axes = ((const irr_pooling *)call->node->params)->axes;
    const tuned_pooling *tuned = call->node->state;
    const int64_t rows = axes[0].out * axes[1].out;
    for (int64_t item = begin; item < end; item++) {
        const int64_t part = item / rows, channel = part % tuned->slices * tuned->slice;
        pool_row(call, part / tuned->slices, channel, slice_channels(call->node, channel), item % rows,
                 scratch);
    }
}

static irr_status run(const irr_call *call) {
    const irr_window_axis *axes = ((const irr_pooling *)call->node->params)->axes;
    const tuned_pooling *tuned = call->node->state;
    const int64_t count = call->node->in[0]->dims[0] * tuned->slices * axes[0].out * axes[1].out;
    irr_parallel(call, count, call->node->choice->cost / (double)count, pool_range, (void *)call);
    return IRR_OK;
}

static void run_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    for (int64_t y = begin; y < end; y++)
        pool_row(call, image, 0, call->node->in[0]->dims[1], y, call->scratch);
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    const irr_pooling_span last = irr_pooling_window(node->params, 1, end - 1);
    *first = irr_pooling_window(node->params, 1, begin).first;
    *past = last.first + last.taps;
}

static irr_status prepare(irr_node *node) {
    const irr_pooling *pooling = node->params;
    const irr_pooling_kernels *kernels = IRR_KERNELS_FOR(irr_pooling_kernels, irr_node_features(node));
    tuned_pooling *tuned = node->state = IRR_NEW(node->graph->region, tuned_pooling, 1);
    IRR_ALLOCATED(tuned);
    for (int k = 0; k < IRR_WINDOW_AXES; k++) {
        tuned->windows[k] = IRR_NEW(node->graph->region, irr_pooling_span, pooling->axes[k].out);
        IRR_ALLOCATED(tuned->windows[k]);
        for (int64_t position = 0; position < pooling->axes[k].out; position++)
            tuned->windows[k][position] = irr_pooling_window(pooling, k, position);
    }
    const irr_value *input = node->in[0];
    const bool channels_last = input->layout == IRR_CHANNELS_LAST;
    const int64_t block = channels_last ? input->dims[1] : irr_layout_block(input->layout);
    tuned->src = irr_value_strides(input);
    tuned->dst = irr_value_strides(node->out[0]);
    tuned->slice =
        pooling->axes[0].out * pooling->axes[1].out < FEW_ROWS ? irr_min(block, CHANNEL_SLICE) : block;
    tuned->slices = irr_ceil_div(input->dims[1], tuned->slice);
    /* A plain tensor fills the lanes only in the pass down its columns. */
    tuned->separable = input->layout == IRR_PLAIN || prefers_separable(pooling);
    const bool is_long = longest_sum(pooling, tuned->separable) > IRR_SUM_PIECE;
    tuned->kernel = !pooling->mean ? kernels->maximum : is_long ? kernels->long_mean : kernels->mean;
    node->scratch_bytes = tuned->separable ? pooling->axes[2].in * block * (int64_t)sizeof(float) : 0;
    if (node->output_count > 1)
        node->scratch_bytes = pooling->axes[2].out * block * (int64_t)sizeof(int32_t);
    return IRR_OK;
}

static const irr_impl pool_any = {.name = "pool", .prepare = prepare, .run = run, .pitched = true};

static const irr_impl pool_by_rows = {.name = "pool",
                                      .prepare = prepare,
                                      .run = run,
                                      .pitched = true,
                                      .rows = run_rows,
                                      .rows_needed = rows_needed};

/* If any window misses the input, the first or the last does, unless its taps can step over the input. */
static bool may_have_empty_window(const irr_pooling *pooling) {
    for (int k = 0; k < IRR_WINDOW_AXES; k++) {
        const irr_window_axis *axis = &pooling->axes[k];
        if (!irr_pooling_window(pooling, k, 0).taps || !irr_pooling_window(pooling, k, axis->out - 1).taps ||
            (axis->kernel > 1 && axis->dilation > axis->in))
            return true;
    }
    return false;
}

static double cost(const irr_node *node, irr_layout layout) {
    const irr_pooling *pooling = node->params;
    const irr_value *input = node->in[0];
    const int lanes = irr_node_lanes(node);
    const double rows = (double)(input->dims[0] * pooling->axes[0].out * pooling->axes[1].out);
    const double width = (double)pooling->axes[2].out, channels = (double)input->dims[1];
    const double memory = irr_cycles(node, (irr_work){.bytes = irr_bytes(input) + irr_bytes(node->out[0])});
    if (layout == IRR_PLAIN)
        return memory + rows * channels * (100 + width * (10 + mean_taps(&pooling->axes[2])));
    const double vectors = (double)irr_ceil_div(input->dims[1], lanes);
    const double calls = layout == IRR_CHANNELS_LAST ? 1 : vectors;
    return memory +
           rows * (vectors * row_accesses(pooling, prefers_separable(pooling)) / 2 + calls * width * 6);
}

/* In the plain layout, a layer with indices stays on its reference loop. */
static void offer_with_indices(const irr_node *node, irr_offers *offers) {
    static const irr_impl plain = {.name = "reference", .run = irr_run_reference};
    const irr_pooling *pooling = node->params;
    const irr_value *input = node->in[0];
    if (irr_dims_product(input->dims, 2, input->rank) > INT32_MAX)
        return;
    const double results = (double)irr_count(node->out[0]);
    const double taps =
        mean_taps(&pooling->axes[0]) * mean_taps(&pooling->axes[1]) * mean_taps(&pooling->axes[2]);
    irr_offer_in(offers,
                 (irr_offer){.impl = &pool_any,
                             .laid_out_inputs = 1,
                             .cost = 2 * cost(node, IRR_CHANNELS_LAST) + 2 * results},
                 IRR_CHANNELS_LAST);
    irr_offer_add(offers, (irr_offer){.impl = &plain, .cost = results * (100 + 4 * taps)});
}

void irr_pooling_offer(const irr_node *node, irr_offers *offers) {
    const irr_pooling *pooling = node->params;
    if (node->in[0]->type != IRR_F32 || may_have_empty_window(pooling))
        return;
    if (node->output_count > 1) {
        offer_with_indices(node, offers);
        return;
    }
    /* A dilated window can start above that of the row before it. */
    const bool banded =
        node->in[0]->rank == 4 && pooling->axes[1].dilation == 1 && pooling->axes[1].out >= FEW_ROWS;
    const irr_layout layouts[] = {IRR_CHANNELS_LAST, irr_node_blocked(node), IRR_PLAIN};
    for (int k = 0; k < IRR_LENGTH(layouts); k++)
        irr_offer_add(offers, (irr_offer){.impl = banded && k == 0 ? &pool_by_rows : &pool_any,
                                          .input_layout = layouts[k],
                                          .output_layout = layouts[k],
                                          .laid_out_inputs = 1,
                                          .cost = cost(node, layouts[k])});
}
