/* MVN and its relatives with vector kernels: on rows in plain layout, and channel by channel in
 * channels-last, and on any other lines. */
#include "layers/common/fusion.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"
#include "layers/kernels/standardize.h"
#include "layers/statistics/mvn.h"

enum { GAIN = 1, BIAS };
enum { RUN_PIXELS = 256, CACHED_FLOATS = 2048, NEIGHBOURS = 64, SHORT_ROWS_FLOATS = 1024 };

static const irr_standardize_kernels *kernels_of(const irr_call *call) {
    return IRR_KERNELS_FOR(irr_standardize_kernels, irr_node_features(call->node));
}

static int64_t plane_size(const irr_value *x) {
    return irr_dims_product(x->dims, 2, x->rank);
}

static irr_affine channel_map(const irr_call *call, double mean, double scale, int64_t channel) {
    if (((const irr_mvn *)call->node->params)->gain != IRR_GAIN_BY_CHANNEL)
        return (irr_affine){(float)mean, (float)scale, 0};
    return (irr_affine){(float)mean, (float)(scale * ((const float *)call->in[GAIN])[channel]),
                        ((const float *)call->in[BIAS])[channel]};
}

/* Applies the fused layers to rows of the output that were just written. */
static void finish(const irr_call *call, irr_epilogue_rows rows) {
    const irr_epilogue_kernels *kernels =
        IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(call->node));
    rows.src = rows.dst;
    rows.src_stride = rows.dst_stride;
    (call->node->out[0]->layout == IRR_PLAIN ? kernels->planes
                                             : kernels->pixels)(&irr_fusion_of(call->node)->steps, &rows);
}

/* For a row whose channels differ in their gains or their fused layers. */
static void standardize_by_channel(const irr_call *call, int64_t first, double mean, double scale) {
    const irr_mvn *mvn = call->node->params;
    const irr_value *x = call->node->in[0];
    const float *src = call->in[0], *residual = irr_residual_data(call);
    const bool by_element = mvn->gain == IRR_GAIN_BY_ELEMENT, fused = irr_has_epilogue(call->node);
    const int64_t plane = plane_size(x);
    for (int64_t done = 0, count; done < mvn->length; done += count) {
        const int64_t at = first + done, channel = at / plane % x->dims[1];
        float *dst = (float *)call->out[0] + at;
        count = irr_min(plane - at % plane, CACHED_FLOATS);
        kernels_of(call)->map_row(src + at, dst, count, channel_map(call, mean, scale, channel),
                                  by_element ? (const float *)call->in[GAIN] + done : NULL,
                                  by_element ? (const float *)call->in[BIAS] + done : NULL);
        if (fused)
            finish(call, (irr_epilogue_rows){.residual = residual ? residual + at : NULL,
                                             .dst = dst,
                                             .rows = 1,
                                             .length = count,
                                             .channel = channel});
    }
}

static void standardize_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_mvn *mvn = call->node->params;
    /* Short rows go through each step together, which hides the latency of the others. */
    const int64_t batch = irr_clamp(SHORT_ROWS_FLOATS / mvn->length, 1, NEIGHBOURS);
    const irr_standardize_kernels *kernels = kernels_of(call);
    const bool by_channel = mvn->gain == IRR_GAIN_BY_CHANNEL || irr_has_epilogue(call->node);
    const float *src = call->in[0], *gain = mvn->gain ? call->in[GAIN] : NULL,
                *bias = mvn->gain ? call->in[BIAS] : NULL;
    irr_moments moments[NEIGHBOURS];
    double scales[NEIGHBOURS];
    for (int64_t first = begin; first < end; first += batch) {
        const int64_t count = irr_min(batch, end - first);
        for (int64_t k = 0; k < count; k++)
            moments[k] = kernels->measure_row(src + (first + k) * mvn->length, mvn->length);
        for (int64_t k = 0; k < count; k++)
            scales[k] = irr_mvn_scale(mvn, moments[k].spread);
        for (int64_t k = 0, at = first * mvn->length; k < count; k++, at += mvn->length)
            if (by_channel)
                standardize_by_channel(call, at, moments[k].mean, scales[k]);
            else
                kernels->map_row(src + at, (float *)call->out[0] + at, mvn->length,
                                 (irr_affine){(float)moments[k].mean, (float)scales[k], 0}, gain, bias);
    }
}

static irr_status run_rows(const irr_call *call) {
    const int64_t length = ((const irr_mvn *)call->node->params)->length;
    irr_parallel(call, irr_count(call->node->in[0]) / length, 100 + 0.6 * (double)length, standardize_rows,
                 (void *)call);
    return IRR_OK;
}

/* The work memory has, for each image, rows of one float per channel: its map, then each run's moments. */
enum { MEANS, SCALES, SHIFTS, FIRST_RUN };

static int64_t run_count(const irr_node *node) {
    return irr_ceil_div(plane_size(node->in[0]), RUN_PIXELS);
}

static float *work_row(const irr_call *call, int64_t image, int64_t row) {
    return (float *)call->work +
           (image * (FIRST_RUN + 2 * run_count(call->node)) + row) * call->node->in[0]->dims[1];
}

static irr_status prepare_pixels(irr_node *node) {
    const irr_value *x = node->in[0];
    node->work_bytes = x->dims[0] * x->dims[1] * (FIRST_RUN + 2 * run_count(node)) * (int64_t)sizeof(float);
    return IRR_OK;
}

static irr_pixel_run pixel_run(const irr_call *call, int64_t image, int64_t first, int64_t most) {
    const irr_value *x = call->node->in[0];
    const irr_strides src = irr_value_strides(x), dst = irr_value_strides(call->node->out[0]);
    return (irr_pixel_run){(const float *)call->in[0] + image * src.image + first * src.pixel,
                           (float *)call->out[0] + image * dst.image + first * dst.pixel,
                           src.pixel,
                           dst.pixel,
                           irr_min(most, plane_size(x) - first),
                           x->dims[1]};
}

static void measure_runs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const int64_t runs = run_count(call->node);
    for (int64_t index = begin; index < end; index++) {
        const irr_pixel_run run = pixel_run(call, index / runs, index % runs * RUN_PIXELS, RUN_PIXELS);
        float *means = work_row(call, index / runs, FIRST_RUN + index % runs * 2);
        kernels_of(call)->measure_pixels(&run, means, means + run.channels);
    }
}

/* The moments of the group that starts at `channel`, from those of its runs. */
static irr_moments group_moments(const irr_call *call, int64_t image, int64_t channel) {
    const irr_mvn *mvn = call->node->params;
    const int64_t channels = call->node->in[0]->dims[1], pixels = plane_size(call->node->in[0]);
    const float *means = work_row(call, image, FIRST_RUN) + channel;
    const double centre = means[0];
    double sum = 0, squares = 0;
    for (int64_t first = 0; first < pixels; first += RUN_PIXELS, means += 2 * channels) {
        const double count = (double)irr_min(RUN_PIXELS, pixels - first);
        for (int64_t c = 0; c < mvn->group_channels; c++) {
            const double gap = means[c] - centre;
            sum += count * gap;
            squares += means[channels + c] + count * gap * gap;
        }
    }
    const double offset = sum / (double)mvn->length;
    return (irr_moments){centre + offset, squares - offset * sum};
}

static void make_maps(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_mvn *mvn = call->node->params;
    const int64_t channels = call->node->in[0]->dims[1], groups = channels / mvn->group_channels;
    for (int64_t index = begin; index < end; index++) {
        const int64_t first = index % groups * mvn->group_channels;
        const irr_moments moments = group_moments(call, index / groups, first);
        const double scale = irr_mvn_scale(mvn, moments.spread);
        float *maps = work_row(call, index / groups, MEANS);
        for (int64_t c = first; c < first + mvn->group_channels; c++) {
            const irr_affine map = channel_map(call, moments.mean, scale, c);
            maps[MEANS * channels + c] = map.mean;
            maps[SCALES * channels + c] = map.scale;
            maps[SHIFTS * channels + c] = map.shift;
        }
    }
}

static int64_t strip_pixels(const irr_node *node) {
    return irr_ceil_div(CACHED_FLOATS, node->in[0]->dims[1]);
}

static void map_strips(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *residual = irr_residual_value(call->node);
    const irr_strides added = residual ? irr_value_strides(residual) : (irr_strides){0};
    const int64_t most = strip_pixels(call->node), strips = irr_ceil_div(plane_size(call->node->in[0]), most);
    for (int64_t index = begin; index < end; index++) {
        const int64_t image = index / strips, first = index % strips * most;
        const irr_pixel_run run = pixel_run(call, image, first, most);
        const float *maps = work_row(call, image, MEANS);
        kernels_of(call)->map_pixels(&run, maps, maps + SCALES * run.channels, maps + SHIFTS * run.channels);
        if (irr_has_epilogue(call->node))
            finish(call,
                   (irr_epilogue_rows){.residual = residual ? irr_residual_data(call) + image * added.image +
                                                                  first * added.pixel
                                                            : NULL,
                                       .dst = run.dst,
                                       .residual_stride = added.pixel,
                                       .dst_stride = run.dst_pitch,
                                       .rows = run.pixels,
                                       .length = run.channels});
    }
}

static irr_status run_pixels(const irr_call *call) {
    const irr_mvn *mvn = call->node->params;
    const irr_value *x = call->node->in[0];
    const int64_t runs = run_count(call->node);
    const double run_cycles =
        irr_cycles(call->node, (irr_work){.bytes = (double)irr_bytes(x) / (x->dims[0] * runs)});
    irr_parallel(call, x->dims[0] * runs, run_cycles, measure_runs, (void *)call);
    irr_parallel(call, irr_count(x) / mvn->length, 100 + 5 * (double)(runs * mvn->group_channels), make_maps,
                 (void *)call);
    irr_parallel(call, x->dims[0] * irr_ceil_div(plane_size(x), strip_pixels(call->node)),
                 0.5 * CACHED_FLOATS, map_strips, (void *)call);
    return IRR_OK;
}

typedef struct lines_job {
    const irr_call *call;
    irr_lines shape;
} lines_job;

/* Neighbouring lines are the channels of a run of pixels. */
static void standardize_neighbours(const irr_call *call, irr_pixel_run all) {
    float means[NEIGHBOURS], spreads[NEIGHBOURS], scales[NEIGHBOURS];
    static const float no_shifts[NEIGHBOURS];
    irr_moments totals[NEIGHBOURS];
    for (int64_t done = 0; done < all.pixels; done += RUN_PIXELS) {
        irr_pixel_run run = all;
        run.src += done * all.src_pitch;
        run.pixels = irr_min(RUN_PIXELS, all.pixels - done);
        kernels_of(call)->measure_pixels(&run, means, spreads);
        for (int64_t k = 0; k < all.channels; k++) {
            const irr_moments part = {means[k], spreads[k]};
            totals[k] = done ? irr_moments_merge(totals[k], done, part, run.pixels) : part;
            means[k] = (float)totals[k].mean;
            scales[k] = (float)irr_mvn_scale(call->node->params, totals[k].spread);
        }
    }
    kernels_of(call)->map_pixels(&all, means, scales, no_shifts);
}

static void standardize_lines(const void *argument, const irr_block *block) {
    const lines_job *job = argument;
    const irr_standardize_kernels *kernels = kernels_of(job->call);
    for (int64_t row = 0; row < block->rows; row++) {
        const irr_lines l = irr_block_lines(block, row, job->shape);
        const bool contiguous = l.src_step == 1 && l.dst_step == 1;
        const int64_t most = !contiguous && l.src_line == 1 && l.dst_line == 1 ? NEIGHBOURS : 1;
        for (int64_t k = 0; k < l.count; k += most) {
            const irr_pixel_run run = {
                l.src + k * l.src_line,    l.dst + k * l.dst_line, l.src_step, l.dst_step, l.length,
                irr_min(most, l.count - k)};
            if (!contiguous) {
                standardize_neighbours(job->call, run);
                continue;
            }
            const irr_moments moments = kernels->measure_row(run.src, l.length);
            const double scale = irr_mvn_scale(job->call->node->params, moments.spread);
            kernels->map_row(run.src, run.dst, l.length, channel_map(job->call, moments.mean, scale, 0), NULL,
                             NULL);
        }
    }
}

static irr_status run_lines(const irr_call *call) {
    const irr_mvn *mvn = call->node->params;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    irr_view starts[] = {irr_view_select(&x, ~mvn->axes), irr_view_select(&y, ~mvn->axes)};
    const lines_job job = {call,
                           {.length = mvn->length,
                            .src_step = irr_line_step(&x, mvn->axes),
                            .dst_step = irr_line_step(&y, mvn->axes)}};
    irr_walk_lines(call, starts, 2, mvn->length, job.shape.src_step, 0.7, standardize_lines, &job);
    return IRR_OK;
}

void irr_mvn_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl rows = {.name = "mvn-rows", .run = run_rows};
    static const irr_impl pixels = {
        .name = "mvn-pixels", .prepare = prepare_pixels, .run = run_pixels, .pitched = true};
    static const irr_impl lines = {.name = "mvn-lines", .run = run_lines, .pitched = true};
    const irr_mvn *mvn = node->params;
    irr_offer offer = {.impl = &rows,
                       .laid_out_inputs = 1,
                       .in_place_inputs = 1,
                       .cost = 3 * irr_cycles(node, (irr_work){.bytes = irr_bytes(node->in[0])})};
    /* The output is written before the residual is read, so that cannot be overwritten. */
    offer.matching_inputs = irr_fusion_offer(node, offer).matching_inputs;
    if (irr_mvn_has_rows(node))
        irr_offer_add(offers, offer);
    offer.impl = &pixels;
    if (mvn->group_channels && mvn->gain != IRR_GAIN_BY_ELEMENT)
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
    offer.impl = &lines;
    for (irr_layout layout = IRR_PLAIN; layout <= IRR_CHANNELS_LAST && !irr_mvn_has_rows(node); layout++)
        if (irr_axes_form_lines(node->in[0], layout, mvn->axes))
            irr_offer_in(offers, offer, layout);
}
