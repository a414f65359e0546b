/* DeformableConvolution: each tap of each window is moved by an offset of its own, and scaled by a mask. */
#include "layers/convolution/deformable.h"
#include "layers/common/operands.h"
#include "layers/common/sampler.h"
#include "layers/convolution/engines/filter.h"

enum { DATA, OFFSETS, WEIGHTS, MASK };

typedef struct deformable_params {
    irr_filter filter;
    int64_t offset_groups;
    bool zero_border; /* samples fade to 0 beyond the border, instead of stopping at it */
} deformable_params;

static irr_status read_filter(irr_node *node, irr_filter *filter) {
    const int64_t *dims = node->in[WEIGHTS]->dims;
    int64_t groups = 1;
    IRR_TRY(irr_attr_int_array(node, "group", 1, 1, IRR_FILTER_LIMIT, &groups));
    IRR_REQUIRE(dims[0] % groups == 0, "the weights %s do not divide into %lld groups",
                IRR_SHAPE_TEXT(node->in[WEIGHTS]), (long long)groups);
    IRR_TRY(irr_filter_start(filter, node->in[DATA], 5,
                             (int64_t[]){groups, dims[0] / groups, dims[1], dims[2], dims[3]}));
    IRR_TRY(irr_filter_fit_window(filter, node, 2, 0));
    irr_filter_finish(filter, node);
    return IRR_OK;
}

static irr_status require_per_tap(const irr_node *node, int port, int64_t numbers, const char *what) {
    const deformable_params *p = node->params;
    const int64_t dims[] = {p->filter.batch, irr_size_mul(numbers * p->offset_groups, p->filter.taps),
                            p->filter.axes[1].dst, p->filter.axes[2].dst};
    IRR_TRY(irr_require_floats(node->in[port], 4, what));
    for (int axis = 0; axis < 4; axis++)
        IRR_REQUIRE(node->in[port]->dims[axis] == dims[axis], "%s must be %s, not %s", what,
                    irr_dims_text(4, dims).text, IRR_SHAPE_TEXT(node->in[port]));
    return IRR_OK;
}

static irr_status read_layer(irr_node *node) {
    deformable_params *p = node->params;
    p->offset_groups = 1;
    IRR_TRY(irr_require_floats(node->in[DATA], 4, "the data"));
    IRR_TRY(irr_require_floats(node->in[WEIGHTS], 4, "the weights"));
    IRR_TRY(read_filter(node, &p->filter));
    IRR_TRY(irr_attr_bool(node, "bilinear_interpolation_pad", &p->zero_border));
    IRR_TRY(irr_attr_int_array(node, "deformable_group", 1, 1, IRR_FILTER_LIMIT, &p->offset_groups));
    IRR_REQUIRE(node->in[DATA]->dims[1] % p->offset_groups == 0,
                "'deformable_group' does not divide the channels");
    IRR_TRY(require_per_tap(node, OFFSETS, 2, "the offsets"));
    return node->input_count > MASK ? require_per_tap(node, MASK, 1, "the mask") : IRR_OK;
}

static irr_status infer_convolution(irr_node *node) {
    const irr_filter *filter = &((const deformable_params *)node->params)->filter;
    IRR_TRY(read_layer(node));
    node->scratch_bytes = irr_size_mul(irr_size_mul(node->in[DATA]->dims[1], filter->taps), sizeof(float));
    return irr_filter_set_output(filter, node, IRR_F32, 4);
}

static irr_status infer_windows(irr_node *node) {
    const irr_filter_axis *axes = ((const deformable_params *)node->params)->filter.axes;
    IRR_TRY(read_layer(node));
    node->flops = 0;
    return irr_value_set(node->out[0], IRR_F32, 4,
                         (int64_t[]){node->in[DATA]->dims[0], node->in[DATA]->dims[1],
                                     axes[1].dst * axes[1].kernel, axes[2].dst * axes[2].kernel});
}

/* Without a zero border, a position outside gives 0, and one in the last pixel gives that pixel. */
static float confine(const deformable_params *p, float position, int64_t size) {
    if (p->zero_border)
        return position;
    return position >= 0 && position < (float)size ? irr_confine(position, (float)(size - 1)) : -2;
}

/* Writes the window of one output pixel, with its rows `row_step` pixels of the sampler's output apart. */
static void sample_window(const irr_call *call, irr_sampler map, int64_t image, int64_t pixel,
                          int64_t row_step) {
    const deformable_params *p = call->node->params;
    const irr_filter_axis *down = &p->filter.axes[1], *across = &p->filter.axes[2];
    const int64_t top = pixel / across->dst * down->stride - down->pad,
                  left = pixel % across->dst * across->stride - across->pad;
    const int64_t pixels = p->filter.dst_pixels;
    int64_t plane = image * p->offset_groups * p->filter.taps;
    map.channels = call->node->in[DATA]->dims[1] / p->offset_groups;
    for (int64_t group = 0; group < p->offset_groups; group++) {
        for (int64_t ky = 0; ky < down->kernel; ky++)
            for (int64_t kx = 0; kx < across->kernel; kx++, plane++) {
                const float *offset = (const float *)call->in[OFFSETS] + 2 * plane * pixels + pixel;
                const float y = (float)(top + ky * down->dilation) + offset[0],
                            x = (float)(left + kx * across->dilation) + offset[pixels];
                const float weight = call->node->input_count > MASK
                                         ? ((const float *)call->in[MASK])[plane * pixels + pixel]
                                         : 1;
                irr_taps taps;
                irr_sampler_bilinear(&map, &taps, confine(p, y, map.height), confine(p, x, map.width),
                                     weight);
                irr_sampler_write(&map, &taps, IRR_COMBINE_SET, ky * row_step + kx);
            }
        map.src += map.channels * map.src_channel;
        map.dst += map.channels * map.dst_channel;
    }
}

static void convolve_pixels(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_filter *f = &((const deformable_params *)call->node->params)->filter;
    const int64_t length = f->src_channels * f->taps, channels = f->groups * f->dst_channels;
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / f->dst_pixels, pixel = item % f->dst_pixels;
        irr_sampler map = irr_sampler_of(call, image, image);
        map.dst = scratch;
        map.dst_channel = f->taps;
        sample_window(call, map, image, pixel, f->axes[2].kernel);
        for (int64_t c = 0; c < channels; c++) {
            const float *weights = (const float *)call->in[WEIGHTS] + c * length,
                        *samples = map.dst + c / f->dst_channels * length;
            double sum = 0;
            for (int64_t i = 0; i < length; i++)
                sum += (double)weights[i] * samples[i];
            ((float *)call->out[0])[(image * channels + c) * f->dst_pixels + pixel] = (float)sum;
        }
    }
}

static irr_status convolution_reference(const irr_call *call) {
    const irr_filter *f = &((const deformable_params *)call->node->params)->filter;
    const int64_t count = f->batch * f->dst_pixels;
    irr_parallel(call, count, call->node->flops / (double)count, convolve_pixels, (void *)call);
    return IRR_OK;
}

static void gather_pixels(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_filter *f = &((const deformable_params *)call->node->params)->filter;
    const int64_t width = call->node->out[0]->dims[3];
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / f->dst_pixels, pixel = item % f->dst_pixels;
        irr_sampler map = irr_sampler_of(call, image, image);
        map.dst += (pixel / f->axes[2].dst * f->axes[1].kernel * width +
                    pixel % f->axes[2].dst * f->axes[2].kernel) *
                   map.dst_pixel;
        sample_window(call, map, image, pixel, width);
    }
}

static irr_status gather_windows(const irr_call *call) {
    const irr_filter *f = &((const deformable_params *)call->node->params)->filter;
    irr_parallel(call, f->batch * f->dst_pixels, (double)(f->taps * (40 + call->node->in[DATA]->dims[1])),
                 gather_pixels, (void *)call);
    return IRR_OK;
}

const irr_op irr_op_deformable_windows = {.type = "DeformableWindows",
                                          .min_inputs = 3,
                                          .max_inputs = 4,
                                          .params_size = sizeof(deformable_params),
                                          .infer = infer_windows,
                                          .reference = gather_windows,
                                          .offer = irr_offer_sampler};

const irr_op irr_deformable_ops[] = {
    {.type = "DeformableConvolution",
     .min_inputs = 3,
     .max_inputs = 4,
     .params_size = sizeof(deformable_params),
     .infer = infer_convolution,
     .reference = convolution_reference},
    {0},
};
