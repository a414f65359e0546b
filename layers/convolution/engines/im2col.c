/* An item is a tile of pixels of one group: their windows are copied out, a row each, and multiplied by the
 * weights [depth][channels]. */
#include "layers/common/blas.h"
#include "layers/convolution/engines/engine.h"
#include <math.h>
#include <string.h>

typedef struct im2col {
    irr_conv conv;
    int64_t depth, tile; /* pixels */
    irr_strides in, out, residual;
    const float *weights;
    double cycles;
} im2col;

static irr_estimate estimate(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant) {
    (void)input_layout, (void)variant;
    const int64_t depth = irr_size_mul(irr_conv_taps(conv), conv->in_channels);
    if (!node->in[1]->constant || conv->labels.src_port || depth == 0 || depth > INT32_MAX ||
        !irr_blas_is_there(node))
        return (irr_estimate){INFINITY, 0};
    const double rows = (double)(conv->batch * conv->groups) * (double)irr_conv_pixels(conv);
    const irr_work work = {
        .blas_flops = 2 * rows * (double)depth * (double)irr_round_up(conv->out_channels, 8),
        .vector_steps = 4 * rows * (double)(depth + conv->out_channels) / irr_node_lanes(node),
        .scalar_steps = 20 * rows * (double)irr_conv_taps(conv),
        .weight_bytes = 8.0 * (double)irr_count(node->in[1]),
        .calls = 5 * (double)conv->groups};
    return (irr_estimate){irr_cycles(node, work) + irr_conv_traffic(node, conv), 0};
}

static void locate(const irr_conv *conv, int64_t pixel, int64_t at[IRR_CONV_AXES]) {
    for (int axis = IRR_CONV_AXES - 1; axis >= 0; pixel /= conv->output[axis--])
        at[axis] = pixel % conv->output[axis];
}

static void copy_window(const im2col *self, const float *image, const int64_t at[IRR_CONV_AXES], float *row) {
    const irr_conv *conv = &self->conv;
    const size_t bytes = (size_t)conv->in_channels * sizeof(float);
    int64_t from[IRR_CONV_AXES];
    for (int axis = 0; axis < IRR_CONV_AXES; axis++)
        from[axis] = at[axis] * conv->stride[axis] - conv->pad[axis];
    for (int64_t line = 0; line < conv->kernel[0] * conv->kernel[1]; line++) {
        const int64_t z = irr_conv_source(conv, 0, from[0] + line / conv->kernel[1] * conv->dilation[0]),
                      y = irr_conv_source(conv, 1, from[1] + line % conv->kernel[1] * conv->dilation[1]);
        for (int64_t kx = 0; kx < conv->kernel[2]; kx++, row += conv->in_channels) {
            const int64_t x = irr_conv_source(conv, 2, from[2] + kx * conv->dilation[2]);
            if ((z | y | x) < 0)
                memset(row, 0, bytes);
            else
                memcpy(row, image + ((z * conv->input[1] + y) * conv->input[2] + x) * self->in.pixel, bytes);
        }
    }
}

typedef struct task {
    const irr_call *call;
    const im2col *self;
    int64_t tiles; /* per image and group */
} task;

static void store_pixel(const task *work, int64_t image, int64_t group, int64_t pixel, const float *sums) {
    const im2col *self = work->self;
    const irr_conv *conv = &self->conv;
    const irr_node *node = work->call->node;
    const float *residual = irr_residual_data(work->call);
    const int64_t channel = group * conv->out_channels;
    int64_t at[IRR_CONV_AXES], place = conv->place.origin;
    locate(conv, pixel, at);
    for (int axis = 0; axis < IRR_CONV_AXES; axis++)
        place += at[axis] * conv->place.step[axis];
    const irr_epilogue_rows row = {
        .src = sums,
        .residual = residual
                        ? residual + image * self->residual.image + place * self->residual.pixel + channel
                        : NULL,
        .dst = (float *)work->call->out[0] + image * self->out.image + place * self->out.pixel + channel,
        .rows = 1,
        .length = conv->out_channels,
        .channel = channel};
    IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(node))->pixels(&irr_fusion_of(node)->steps, &row);
}

static void run_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    const im2col *self = work->self;
    const irr_conv *conv = &self->conv;
    float *windows = scratch, *sums = windows + self->tile * self->depth;
    for (int64_t item = begin; item < end; item++) {
        const int64_t group = item % conv->groups, image = item / conv->groups / work->tiles,
                      first = item / conv->groups % work->tiles * self->tile;
        const int64_t count = irr_min(self->tile, irr_conv_pixels(conv) - first);
        for (int64_t i = 0, at[IRR_CONV_AXES]; i < count; i++) {
            locate(conv, first + i, at);
            copy_window(self,
                        (const float *)work->call->in[0] + image * self->in.image + group * conv->in_channels,
                        at, windows + i * self->depth);
        }
        irr_blas_multiply(&(irr_blas_product){.rows = (int)count,
                                              .columns = (int)conv->out_channels,
                                              .depth = (int)self->depth,
                                              .a = windows,
                                              .b = self->weights + group * self->depth * conv->out_channels,
                                              .a_form.stride = (int)self->depth,
                                              .b_form.stride = (int)conv->out_channels,
                                              .c = sums,
                                              .c_stride = (int)conv->out_channels});
        for (int64_t i = 0; i < count; i++)
            store_pixel(work, image, group, first + i, sums + i * conv->out_channels);
    }
}

static void run(const irr_call *call, const void *state) {
    const im2col *self = state;
    task work = {call, self, irr_ceil_div(irr_conv_pixels(&self->conv), self->tile)};
    const int64_t items = self->conv.batch * self->conv.groups * work.tiles;
    irr_parallel(call, items, self->cycles / (double)items, run_tiles, &work);
}

/* A part is one tap of one group. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    (void)type;
    const irr_conv *conv = argument;
    const int64_t taps = irr_conv_taps(conv);
    float *next = (float *)packed + begin * conv->in_channels * conv->out_channels;
    for (int64_t part = begin; part < end; part++) {
        const float *first = (const float *)source + part / taps * conv->weights.group +
                             irr_conv_tap_offset(conv, part % taps);
        for (int64_t i = 0; i < conv->in_channels; i++)
            for (int64_t o = 0; o < conv->out_channels; o++)
                *next++ = first[i * conv->weights.in + o * conv->weights.out];
    }
}

static irr_status prepare(irr_node *node, const irr_conv *conv, int variant, const void **state) {
    enum { MOST_WINDOW_FLOATS = 1 << 20 };
    IRR_TRY(irr_blas_load());
    im2col *self = IRR_NEW(node->graph->region, im2col, 1);
    IRR_ALLOCATED(*state = self);
    *self = (im2col){.conv = *conv,
                     .depth = irr_conv_taps(conv) * conv->in_channels,
                     .in = irr_value_strides(node->in[0]),
                     .out = irr_value_strides(node->out[0]),
                     .residual = irr_residual_strides(node),
                     .cycles = estimate(node, conv, IRR_CHANNELS_LAST, variant).cycles};
    self->tile =
        irr_clamp(MOST_WINDOW_FLOATS / self->depth, 1, irr_min(IRR_BLAS_TILE, irr_conv_pixels(conv)));
    node->scratch_bytes = irr_max(node->scratch_bytes,
                                  self->tile * (self->depth + conv->out_channels) * (int64_t)sizeof(float));
    const irr_packing packing = {
        .bytes = irr_size_mul(conv->groups * conv->out_channels, self->depth * (int64_t)sizeof(float)),
        .parts = conv->groups * irr_conv_taps(conv),
        .fill = fill,
        .argument = &self->conv};
    return irr_conv_pack(node, node->in[1], conv, 1, packing, (const void **)&self->weights);
}

const irr_engine irr_im2col_engine = {estimate, prepare, run, NULL, .overwrites_residual = true};
