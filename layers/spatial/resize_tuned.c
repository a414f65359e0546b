/* Resizing on the vector kernels. In every layout a tensor is a series of volumes of pixels. */
#include "layers/common/operands.h"
#include "layers/spatial/resize.h"

enum { VOLUME_AXES = 3 };

typedef struct tuned_resize {
    irr_resize_job job;
    const irr_resize_kernels *kernels;
    int64_t volumes, src_volume, dst_volume;
} tuned_resize;

/* The axes [begin, end) that make up a volume. In a plain tensor those after them act as channels. */
static void volume_axes(const irr_node *node, irr_layout layout, int *begin, int *end) {
    const irr_resize *resize = node->params;
    *end = node->in[0]->rank;
    *begin = 2;
    if (layout != IRR_PLAIN)
        return;
    while (*end > 1 && !resize->resized[*end - 1])
        --*end;
    *begin = (int)irr_max(*end - VOLUME_AXES, 0);
}

static void resize_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const tuned_resize *tuned = call->node->state;
    const int64_t rows = tuned->job.depth.out * tuned->job.height.out;
    for (int64_t volume = begin / rows; volume * rows < end; volume++)
        tuned->kernels->rows(&tuned->job, (const float *)call->in[0] + volume * tuned->src_volume,
                             (tuned->volumes - volume) * tuned->src_volume,
                             (float *)call->out[0] + volume * tuned->dst_volume,
                             irr_max(begin - volume * rows, 0), irr_min(end - volume * rows, rows), scratch);
}

static irr_status run(const irr_call *call) {
    const tuned_resize *tuned = call->node->state;
    const int64_t count = tuned->volumes * tuned->job.depth.out * tuned->job.height.out;
    irr_parallel(call, count, call->node->choice->cost / (double)count, resize_range, (void *)call);
    return IRR_OK;
}

static void run_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    const tuned_resize *tuned = call->node->state;
    /* Nothing is readable beyond the rows themselves. */
    tuned->kernels->rows(&tuned->job, (const float *)call->in[0] + image * tuned->src_volume, 0,
                         (float *)call->out[0] + image * tuned->dst_volume, begin, end, call->scratch);
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    const irr_resize *resize = node->params;
    const irr_resize_table *height = &resize->tables[2];
    *first = resize->resized[2] ? height->first[begin] : begin;
    *past = resize->resized[2] ? height->first[end - 1] + height->taps : end;
}

static irr_status prepare(irr_node *node) {
    const irr_value *input = node->in[0];
    tuned_resize *tuned = node->state = IRR_NEW(node->graph->region, tuned_resize, 1);
    IRR_ALLOCATED(tuned);
    irr_resize_job *job = &tuned->job;
    irr_resize_table *tables[VOLUME_AXES] = {&job->depth, &job->height, &job->width};
    int begin, end;
    volume_axes(node, input->layout, &begin, &end);
    for (int k = 0, axis = end - VOLUME_AXES; k < VOLUME_AXES; k++, axis++)
        IRR_TRY(irr_resize_table_of(node, axis < begin ? -1 : axis, tables[k]));
    if (input->layout == IRR_PLAIN) {
        tuned->volumes = irr_dims_product(input->dims, 0, begin);
        job->channels = job->src_pixel = job->dst_pixel = irr_dims_product(input->dims, end, input->rank);
    } else {
        job->channels = input->layout == IRR_CHANNELS_LAST ? input->dims[1] : irr_layout_block(input->layout);
        job->src_pixel = irr_value_strides(input).pixel;
        job->dst_pixel = irr_value_strides(node->out[0]).pixel;
        tuned->volumes = input->dims[0] * irr_ceil_div(input->dims[1], job->channels);
    }
    tuned->src_volume = irr_dims_product(input->dims, begin, end) * job->src_pixel;
    tuned->dst_volume = irr_dims_product(node->out[0]->dims, begin, end) * job->dst_pixel;
    tuned->kernels = IRR_KERNELS_FOR(irr_resize_kernels, irr_node_features(node));
    node->scratch_bytes = irr_resize_line_floats(job) * (int64_t)sizeof(float);
    return IRR_OK;
}

static const irr_impl resize_any = {.name = "resize", .prepare = prepare, .run = run, .pitched = true};

static const irr_impl resize_by_rows = {.name = "resize",
                                        .prepare = prepare,
                                        .run = run,
                                        .pitched = true,
                                        .rows = run_rows,
                                        .rows_needed = rows_needed};

static bool applies(const irr_node *node, irr_layout layout) {
    const irr_resize *resize = node->params;
    const irr_value *input = node->in[0];
    if (input->type != IRR_F32 || (layout != IRR_PLAIN && (input->rank < 3 || input->rank > 2 + VOLUME_AXES)))
        return false;
    int begin, end;
    volume_axes(node, layout, &begin, &end);
    for (int axis = 0; axis < begin; axis++)
        if (resize->resized[axis])
            return false;
    return true;
}

static double cost(const irr_node *node, irr_layout layout) {
    const irr_value *output = node->out[0];
    const int lanes = irr_node_lanes(node);
    const double memory = irr_cycles(node, (irr_work){.bytes = irr_bytes(node->in[0]) + irr_bytes(output)});
    if (layout == IRR_PLAIN)
        return memory + 2 * (double)irr_count(output) / lanes;
    const double pixels = (double)irr_count(output) / (double)output->dims[1];
    const double vectors = (double)irr_ceil_div(output->dims[1], lanes);
    return memory + pixels * (layout == IRR_CHANNELS_LAST ? vectors + 3 : 4 * vectors);
}

void irr_resize_offer_layout(const irr_node *node, irr_offers *offers, irr_layout layout) {
    const bool banded = layout == IRR_CHANNELS_LAST && node->in[0]->rank == 4;
    if (applies(node, layout))
        irr_offer_add(offers, (irr_offer){.impl = banded ? &resize_by_rows : &resize_any,
                                          .input_layout = layout,
                                          .output_layout = layout,
                                          .laid_out_inputs = 1,
                                          .cost = cost(node, layout)});
}

void irr_resize_offer(const irr_node *node, irr_offers *offers) {
    irr_resize_offer_pictures(node, offers);
    irr_resize_offer_layout(node, offers, IRR_PLAIN);
    irr_resize_offer_layout(node, offers, IRR_CHANNELS_LAST);
    irr_resize_offer_layout(node, offers, irr_node_blocked(node));
}
