#include "layers/convolution/engines/phase.h"
#include "layers/common/stored_weight.h"
#include <math.h>
#include <string.h>

int64_t irr_filter_phase_count(const irr_filter *filter) {
    return irr_size_mul(irr_axis_phases(filter, 0) * irr_axis_phases(filter, 1), irr_axis_phases(filter, 2));
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Which of the kernel's taps a phase has. */
typedef struct tap_walk {
    int64_t first, step;
} tap_walk;

static tap_walk forward_axis(const irr_filter_axis *a, int k, irr_conv *conv) {
    conv->output[k] = a->dst;
    conv->kernel[k] = a->kernel;
    conv->stride[k] = a->stride;
    conv->dilation[k] = a->dilation;
    conv->pad[k] = a->pad;
    return (tap_walk){0, 1};
}

/* The last tap reads the lowest position, so the taps are walked backwards. */
static tap_walk backward_axis(const irr_filter_axis *a, int k, int64_t remainder, irr_conv *conv) {
    const int64_t divisor = common_divisor(a->stride, a->dilation), step = a->stride / divisor;
    int64_t last = a->kernel - 1;
    while (last >= 0 && (remainder + a->pad - last * a->dilation) % a->stride)
        last--;
    conv->output[k] = irr_ceil_div(a->dst - remainder, a->stride);
    conv->stride[k] = 1;
    conv->dilation[k] = a->dilation / divisor;
    if (last < 0)
        return (tap_walk){0, 0};
    conv->kernel[k] = last / step + 1;
    conv->pad[k] = (last * a->dilation - a->pad - remainder) / a->stride;
    return (tap_walk){last, -step};
}

irr_conv irr_filter_phase(const irr_filter *f, int64_t index) {
    const int64_t origin = irr_filter_weight(f, 0, 0, 0, 0);
    irr_conv conv = {.batch = f->batch,
                     .groups = f->groups,
                     .in_channels = f->src_channels,
                     .out_channels = f->dst_channels,
                     .weights = {.origin = origin,
                                 .group = irr_filter_weight(f, 1, 0, 0, 0) - origin,
                                 .in = irr_filter_weight(f, 0, 1, 0, 0) - origin,
                                 .out = irr_filter_weight(f, 0, 0, 1, 0) - origin},
                     .border = f->border,
                     .labels = {f->src_labels_port, f->dst_labels_port}};
    int64_t tap_stride = f->flipped ? -1 : 1, pixel_stride = 1;
    for (int k = IRR_FILTER_AXES - 1; k >= 0; index /= irr_axis_phases(f, k--)) {
        const irr_filter_axis *a = &f->axes[k];
        const int64_t remainder = index % irr_axis_phases(f, k);
        const tap_walk taps =
            f->transposed ? backward_axis(a, k, remainder, &conv) : forward_axis(a, k, &conv);
        conv.input[k] = a->src;
        conv.weights.origin += taps.first * tap_stride;
        conv.weights.tap[k] = taps.step * tap_stride;
        conv.place.origin += remainder * pixel_stride;
        conv.place.step[k] = irr_axis_phases(f, k) * pixel_stride;
        tap_stride *= a->kernel;
        pixel_stride *= a->dst;
    }
    return conv;
}

irr_conv *irr_filter_phases(const irr_node *node) {
    const int64_t count = irr_filter_phase_count(node->params);
    irr_conv *phases = IRR_NEW(node->graph->region, irr_conv, count);
    for (int64_t i = 0; phases && i < count; i++)
        phases[i] = irr_filter_phase(node->params, i);
    return phases;
}

/* Half of it goes on beside the arithmetic. */
double irr_conv_traffic(const irr_node *node, const irr_conv *conv) {
    const double in = (double)irr_dims_product(conv->input, 0, IRR_CONV_AXES) * (double)conv->in_channels;
    const double out = (double)irr_conv_pixels(conv) * (double)conv->out_channels;
    return irr_cycles(
        node, (irr_work){.bytes = (in + out) * (double)(conv->batch * conv->groups) * sizeof(float) / 2,
                         .calls = 1});
}

bool irr_stays_cached(const irr_value *value) {
    return value->streamed || irr_bytes(value) < irr_node_cache(value->producer);
}

void irr_filter_rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    const irr_filter *filter = node->params;
    const irr_filter_axis *a = &filter->axes[1];
    end = irr_round_up(end, irr_max(node->choice->granule, 1));
    if (filter->transposed) {
        *first = irr_ceil_div(irr_max(begin + a->pad - irr_filter_extent(a) + 1, 0), a->stride);
        *past = (end - 1 + a->pad) / a->stride + 1;
    } else {
        *first = begin * a->stride - a->pad;
        *past = (end - 1) * a->stride - a->pad + irr_filter_extent(a);
    }
}

typedef struct band_task {
    const irr_call *call;
    irr_slice_rows_fn *rows;
    const irr_filter_axis *axes;
    int64_t height, bands; /* per slice */
} band_task;

static void run_bands(void *argument, int64_t begin, int64_t end, void *scratch) {
    const band_task *task = argument;
    const irr_filter_axis *axes = task->axes;
    irr_call call = *task->call;
    call.scratch = scratch;
    for (int64_t item = begin; item < end; item++) {
        const int64_t slice = item / task->bands, y = item % task->bands * task->height;
        task->rows(&call, slice / axes[0].dst, slice % axes[0].dst, y,
                   irr_min(y + task->height, axes[1].dst));
    }
}

void irr_filter_run_rows(const irr_call *call, int64_t height, irr_slice_rows_fn *rows) {
    const irr_filter *f = call->node->params;
    const int64_t slices = f->batch * f->axes[0].dst, threads = irr_node_threads(call->node);
    height = irr_min(height, irr_ceil_div(f->axes[1].dst, irr_ceil_div(threads, slices)));
    band_task task = {call, rows, f->axes, height, irr_ceil_div(f->axes[1].dst, height)};
    const int64_t items = slices * task.bands;
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_bands, &task);
}

typedef struct row_task {
    const irr_call *call;
    irr_conv_rows_fn *rows;
    const void *state;
    int64_t height; /* rows per image */
} row_task;

static void run_row_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const row_task *task = argument;
    irr_call call = *task->call;
    call.scratch = scratch;
    for (int64_t image = begin / task->height; image * task->height < end; image++)
        task->rows(&call, task->state, image, irr_max(begin - image * task->height, 0),
                   irr_min(end - image * task->height, task->height));
}

void irr_conv_run_rows(const irr_call *call, const irr_conv *conv, double cycles, irr_conv_rows_fn *rows,
                       const void *state) {
    row_task task = {call, rows, state, conv->output[0] * conv->output[1]};
    const int64_t count = conv->batch * task.height;
    irr_parallel(call, count, cycles / (double)count, run_row_range, &task);
}

/* ---- Weights ---- */

irr_status irr_conv_pack(irr_node *node, irr_value *source, const irr_conv *phases, int64_t count,
                         irr_packing packing, const void **packed) {
    /* Without the sizes of the tensors, so that other input shapes find the same weights. */
    struct format {
        int64_t groups, in_channels, out_channels, kernel[IRR_CONV_AXES];
        char weights[sizeof phases->weights];
    } *formats = IRR_NEW(node->graph->region, struct format, count);
    IRR_ALLOCATED(formats);
    for (int64_t i = 0; i < count; i++) {
        formats[i].groups = phases[i].groups;
        formats[i].in_channels = phases[i].in_channels;
        formats[i].out_channels = phases[i].out_channels;
        memcpy(formats[i].kernel, phases[i].kernel, sizeof formats->kernel);
        memcpy(formats[i].weights, &phases[i].weights, sizeof formats->weights);
    }
    const irr_fusion *fusion = irr_fusion_of(node);
    packing.format[2] = (irr_piece){formats, count * (int64_t)sizeof *formats};
    packing.format[3] =
        (irr_piece){fusion->steps.gain, fusion->steps.gain ? fusion->channels * (int64_t)sizeof(float) : 0};
    return irr_constant_pack(node, source, &packing, packed);
}

irr_status irr_conv_pack_pairs(irr_node *node, const irr_conv *conv, irr_piece format, irr_pair_packer packer,
                               irr_paired_weights *weights) {
    packer.weights = weights;
    packer.count = irr_count(node->in[1]);
    packer.channels = conv->in_channels;
    packer.inner = conv->weights.in;
    irr_packing packing = irr_paired_packing(&packer);
    packing.format[0] = format;
    return irr_conv_pack(node, irr_stored_floats(node->in[1]), conv, 1, packing,
                         (const void **)&weights->packed);
}

irr_status irr_filter_weights_prepare(irr_node *node, const irr_conv *phases, irr_filter_weights *weights) {
    if (node->in[1]->constant)
        return irr_conv_pack(node, node->in[1], phases, irr_filter_phase_count(node->params),
                             weights->packing, &weights->packed);
    node->work_bytes = irr_round_up(weights->packing.bytes, IRR_ALIGNMENT);
    return IRR_OK;
}

typedef struct packing_task {
    const irr_call *call;
    const irr_packing *packing;
} packing_task;

static void pack_parts(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const packing_task *task = argument;
    const irr_call *call = task->call;
    task->packing->fill(task->packing->argument, call->in[1], call->node->in[1]->type, call->work, begin,
                        end);
}

void irr_filter_weights_refresh(const irr_call *call, const irr_filter_weights *weights) {
    const irr_packing *packing = &weights->packing;
    if (call->node->in[1]->constant)
        return;
    irr_parallel(call, packing->parts, (double)packing->bytes / (double)packing->parts, pack_parts,
                 &(packing_task){call, packing});
}

/* ---- Offers ---- */

void irr_filter_add_offer(const irr_node *node, irr_offers *offers, irr_offer offer,
                          bool overwrites_residual) {
    offer.laid_out_inputs = 1;
    offer = irr_fusion_offer(node, offer);
    if (!overwrites_residual)
        offer.in_place_inputs = 0;
    if (isfinite(offer.cost))
        irr_offer_add(offers, offer);
}
