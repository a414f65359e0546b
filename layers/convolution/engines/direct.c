/* An output pixel is a row of the product, and reaches its inputs in one of three ways:
 *
 *   swept    Along a row of pixels whose windows are inside the input, by one stride and one list of offsets.
 *   tabled   Through a pointer per tap, which for padding points at zeros. Needs contiguous channels.
 *   copied   For border pixels that cannot be tabled: their windows are copied out. */
#include "layers/common/stored_weight.h"
#include "layers/common/tile_cost.h"
#include "layers/convolution/engines/engine.h"
#include <math.h>
#include <string.h>

enum {
    LISTED_PIXELS = 96,
    LEAST_TABLED_CHANNELS = 8,
    SWEPT_WEIGHT_BYTES = 64 << 10,
    PIXELS_PER_ITEM = 12,
    F16_PIXELS = 24
};

typedef struct irr_direct {
    irr_conv conv;
    const irr_gemm_kernels *kernels;
    irr_epilogue epilogue;
    const float *gain;
    irr_strides in, out, residual;
    int64_t taps, depth, panels, group_floats;
    int64_t inside[IRR_CONV_AXES][2]; /* the outputs whose windows lie inside the input */
    bool flat;                        /* pointwise: all the pixels are one sweep */
    bool sweeps, tables, clips, out_is_cached;
    int64_t weight_size; /* 2 if the weights stay f16, else 4 */
    int64_t listed;      /* pixels per product, when not swept */
    const int32_t *offsets;
    const int64_t *weight_offsets; /* NULL if the depth is contiguous */
    const float *zeros;
    const char *weights;
    irr_paired_weights paired;
    int64_t run;         /* of contiguous floats in a window */
    int64_t room_offset; /* bytes into the scratch, where rows are encoded */
    double cycles;
} irr_direct;

/* A rectangle of the product for one group: a range of pixels of the batch, by a range of columns. */
typedef struct piece {
    const irr_direct *direct;
    const float *input; /* the group's first channel */
    irr_gemm product;
    irr_labels src_labels, dst_labels;
    int64_t first_pixel; /* of the image in hand, in the input's labels */
    int64_t count;       /* of listed pixels */
    int64_t *places;
    void *list; /* their pointers or their windows */
    float *room;
    int64_t group, column;
} piece;

/* ---- Running ---- */

static void multiply(const piece *self, irr_gemm *product) {
    const irr_direct *direct = self->direct;
    if (direct->paired.kernels)
        irr_paired_multiply(&direct->paired, self->group, self->column, product, direct->run, self->room);
    else
        direct->kernels->multiply(product);
}

static void flush(piece *self) {
    const irr_direct *direct = self->direct;
    if (!self->count)
        return;
    irr_gemm product = self->product;
    product.rows = self->count;
    const int64_t first = self->places[0];
    if (self->places[self->count - 1] - first == self->count - 1) { /* they ascend, so they are adjacent */
        product.c += first * product.c_stride;
        if (product.residual)
            product.residual += first * product.residual_stride;
    } else {
        product.places = self->places;
    }
    if (direct->tables) {
        product.table = self->list;
        product.taps = direct->taps;
        product.depth = direct->conv.in_channels;
    } else {
        product.a = self->list;
        product.a_stride = direct->depth;
    }
    multiply(self, &product);
    self->count = 0;
}

static float *copy_channels(const irr_direct *direct, const float *pixel, float *window) {
    for (int64_t c = 0; c < direct->conv.in_channels; c++)
        *window++ = pixel ? pixel[direct->offsets[c]] : 0;
    return window;
}

static void list_pixel(piece *self, const float *image, const int64_t at[IRR_CONV_AXES], int64_t place) {
    const irr_direct *direct = self->direct;
    const irr_conv *conv = &direct->conv;
    const float **pointer = (const float **)self->list + (direct->tables ? self->count * direct->taps : 0);
    float *window = (float *)self->list + (direct->tables ? 0 : self->count * direct->depth);
    const int64_t left = at[2] * conv->stride[2] - conv->pad[2];
    const irr_labels labels = self->src_labels;
    const int32_t label = labels.exist ? irr_label(self->dst_labels, place) : 0;
    for (int64_t kz = 0; kz < conv->kernel[0]; kz++) {
        const int64_t z =
            irr_conv_source(conv, 0, at[0] * conv->stride[0] + kz * conv->dilation[0] - conv->pad[0]);
        for (int64_t ky = 0; ky < conv->kernel[1]; ky++) {
            const int64_t y =
                irr_conv_source(conv, 1, at[1] * conv->stride[1] + ky * conv->dilation[1] - conv->pad[1]);
            const int64_t row = (z * conv->input[1] + y) * conv->input[2];
            for (int64_t kx = 0; kx < conv->kernel[2]; kx++) {
                const int64_t x = irr_conv_source(conv, 2, left + kx * conv->dilation[2]);
                const float *pixel = (z | y | x) < 0 ? NULL : image + (row + x) * direct->in.pixel;
                if (labels.exist && pixel)
                    pixel = irr_label(labels, self->first_pixel + row + x) == label ? pixel : NULL;
                if (direct->tables)
                    *pointer++ = pixel ? pixel : direct->zeros;
                else
                    window = copy_channels(direct, pixel, window);
            }
        }
    }
    self->places[self->count++] = place;
    if (self->count == direct->listed)
        flush(self);
}

/* The same, where a window is the part of a sweep's that lies inside the input, and zeros. */
static void copy_window(piece *self, const float *image, const int64_t at[IRR_CONV_AXES], int64_t place) {
    const irr_direct *direct = self->direct;
    const irr_conv *conv = &direct->conv;
    int64_t corner = 0, first[IRR_CONV_AXES], past[IRR_CONV_AXES];
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        const int64_t start = at[axis] * conv->stride[axis] - conv->pad[axis];
        corner = corner * conv->input[axis] + start;
        first[axis] = irr_max(-start, 0);
        past[axis] = irr_min(conv->input[axis] - start, conv->kernel[axis]);
    }
    corner *= direct->in.pixel;
    float *window =
        memset((float *)self->list + self->count * direct->depth, 0, direct->depth * sizeof *window);
    for (int64_t kz = first[0]; kz < past[0]; kz++)
        for (int64_t ky = first[1]; ky < past[1]; ky++) {
            const int64_t tap = (kz * conv->kernel[1] + ky) * conv->kernel[2];
            const int64_t end = (tap + past[2]) * conv->in_channels;
#pragma GCC unroll 4
            for (int64_t k = (tap + first[2]) * conv->in_channels; k < end; k++)
                window[k] = image[corner + direct->offsets[k]];
        }
    self->places[self->count++] = place;
    if (self->count == direct->listed)
        flush(self);
}

/* `count` pixels from `pixel` of the input to `place` of the output. */
static void sweep(const piece *self, const float *pixel, int64_t place, int64_t count) {
    const irr_direct *direct = self->direct;
    irr_gemm product = self->product;
    product.rows = count;
    product.a = pixel;
    product.a_stride = direct->conv.stride[2] * direct->in.pixel;
    product.offsets = direct->taps == 1 && direct->in.block >= direct->conv.in_channels * direct->conv.groups
                          ? NULL
                          : direct->offsets;
    product.c += place * product.c_stride;
    product.c_stride *= direct->conv.place.step[2];
    if (product.residual)
        product.residual += place * product.residual_stride;
    product.residual_stride *= direct->conv.place.step[2];
    multiply(self, &product);
}

static bool is_inside(const irr_direct *direct, int axis, int64_t at) {
    return at >= direct->inside[axis][0] && at < direct->inside[axis][1];
}

/* Pixels [begin, end) of one row, which is counted over batch, depth and height. */
static void run_row(piece *self, int64_t row, int64_t begin, int64_t end) {
    const irr_direct *direct = self->direct;
    const irr_conv *conv = &direct->conv;
    const int64_t slice = row / conv->output[1], n = slice / conv->output[0];
    int64_t at[IRR_CONV_AXES] = {slice - n * conv->output[0], row - slice * conv->output[1], begin};
    const float *image = self->input + n * direct->in.image;
    self->first_pixel = n * conv->input[0] * conv->input[1] * conv->input[2];
    const int64_t place = n * (direct->out.image / direct->out.pixel) + conv->place.origin +
                          at[0] * conv->place.step[0] + at[1] * conv->place.step[1];
    const bool swept = direct->sweeps && is_inside(direct, 0, at[0]) && is_inside(direct, 1, at[1]);
    while (at[2] < end) {
        if (!swept || !is_inside(direct, 2, at[2])) {
            (direct->clips ? copy_window : list_pixel)(self, image, at, place + at[2] * conv->place.step[2]);
            at[2]++;
            continue;
        }
        int64_t corner = 0;
        for (int axis = 0; axis < IRR_CONV_AXES; axis++)
            corner = corner * conv->input[axis] + at[axis] * conv->stride[axis] - conv->pad[axis];
        const int64_t count = irr_min(end, direct->inside[2][1]) - at[2];
        sweep(self, image + corner * direct->in.pixel, place + at[2] * conv->place.step[2], count);
        at[2] += count;
    }
}

static void run_piece(const irr_call *call, const irr_direct *direct, void *scratch, int64_t group,
                      const int64_t pixels[2], const int64_t panels[2]) {
    const irr_conv *conv = &direct->conv;
    const int64_t column = panels[0] * direct->kernels->panel, channel = group * conv->out_channels + column;
    const char *weights = direct->weights ? direct->weights : call->work;
    const float *residual = irr_residual_data(call);
    const bool blocked = call->node->out[0]->layout != IRR_CHANNELS_LAST;
    piece self = {
        .direct = direct,
        .input = (const float *)call->in[0] + irr_channel_offset(&direct->in, group * conv->in_channels),
        .product = {.columns = irr_gemm_panel_start(direct->kernels, conv->out_channels, panels[1]) - column,
                    .taps = 1,
                    .depth = direct->depth,
                    .b_is_f16 = direct->weight_size == 2,
                    .c = (float *)call->out[0] + irr_channel_offset(&direct->out, channel),
                    .c_stride = direct->out.pixel,
                    .c_vector = blocked ? direct->out.group : 0,
                    .c_is_cached = direct->out_is_cached,
                    .epilogue = &direct->epilogue,
                    .channel = channel,
                    .residual = residual ? residual + irr_channel_offset(&direct->residual, channel) : NULL,
                    .residual_stride = direct->residual.pixel,
                    .residual_vector = blocked ? direct->residual.group : 0},
        .src_labels = irr_labels_of(call, conv->labels.src_port),
        .dst_labels = irr_labels_of(call, conv->labels.dst_port),
        .places = scratch,
        .list = (int64_t *)scratch + direct->listed,
        .room = (float *)((char *)scratch + direct->room_offset),
        .group = group,
        .column = column};
    if (!direct->paired.kernels)
        self.product.b =
            weights + (group * direct->group_floats + column * direct->depth) * direct->weight_size;
    if (direct->flat) {
        sweep(&self, self.input + pixels[0] * direct->in.pixel, pixels[0], pixels[1] - pixels[0]);
        return;
    }
    const int64_t width = conv->output[2];
    for (int64_t row = pixels[0] / width; row * width < pixels[1]; row++)
        run_row(&self, row, irr_max(pixels[0] - row * width, 0), irr_min(pixels[1] - row * width, width));
    flush(&self);
}

static void run_rows(const irr_call *call, const void *state, int64_t image, int64_t begin, int64_t end) {
    const irr_direct *direct = state;
    const irr_conv *conv = &direct->conv;
    const int64_t first = image * irr_conv_pixels(conv);
    const int64_t pixels[2] = {first + begin * conv->output[2], first + end * conv->output[2]},
                  panels[2] = {0, direct->panels};
    for (int64_t group = 0; group < conv->groups; group++)
        run_piece(call, direct, call->scratch, group, pixels, panels);
}

typedef struct task {
    const irr_call *call;
    const irr_direct *direct;
    int64_t pixels, items;
} task;

static void run_pixels(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *self = argument;
    const irr_conv *conv = &self->direct->conv;
    const int64_t unit = self->direct->sweeps && !self->direct->flat && self->pixels / conv->output[2] >= 8
                             ? conv->output[2]
                             : PIXELS_PER_ITEM;
    const int64_t panels[2] = {0, self->direct->panels},
                  past = irr_min(irr_round_up(end * PIXELS_PER_ITEM, unit), self->pixels);
    /* The groups of a pixel share cache lines, so they are done close together. */
    const int64_t stretch = conv->groups > 1 ? irr_round_up(LISTED_PIXELS, unit) : self->pixels;
    for (int64_t first = irr_round_up(begin * PIXELS_PER_ITEM, unit); first < past; first += stretch)
        for (int64_t group = 0; group < conv->groups; group++)
            run_piece(self->call, self->direct, scratch, group,
                      (int64_t[]){first, irr_min(first + stretch, past)}, panels);
}

static void run_panels(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *self = argument;
    const int64_t pixels[2] = {0, self->pixels}, count = self->direct->panels;
    for (int64_t group = begin / count; group * count < end; group++)
        run_piece(self->call, self->direct, scratch, group, pixels,
                  (int64_t[]){irr_max(begin - group * count, 0), irr_min(end - group * count, count)});
}

/* Every share encodes all the pixels, so there is only one for each thread. */
static void run_shares(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *self = argument;
    const int64_t parts = self->direct->conv.groups * self->direct->panels;
    run_panels(argument, begin * parts / self->items, end * parts / self->items, scratch);
}

/* ---- Packing ---- */

static irr_gemm_source panel_source(const irr_direct *direct, const void *source, irr_type type,
                                    int64_t group, int64_t panel) {
    const irr_conv *conv = &direct->conv;
    const int64_t column = panel * direct->kernels->panel;
    const int64_t first = group * conv->weights.group + column * conv->weights.out +
                          (direct->weight_offsets ? 0 : conv->weights.origin);
    return (irr_gemm_source){
        .source = (const char *)source + first * irr_type_size(type),
        .source_is_f16 = type == IRR_F16,
        .keep_f16 = direct->weight_size == 2,
        .depth = direct->depth,
        .columns = irr_gemm_panel_start(direct->kernels, conv->out_channels, panel + 1) - column,
        .depth_stride = conv->weights.in,
        .column_stride = conv->weights.out,
        .offsets = direct->weight_offsets,
        .gain = direct->gain ? direct->gain + group * conv->out_channels + column : NULL};
}

static void produce_panel(const void *argument, const void *source, irr_type type, int64_t panel,
                          const irr_panel_sink *sink) {
    const irr_direct *direct = argument;
    for (int64_t group = 0; group < direct->conv.groups; group++)
        irr_panel_sink_put_all(sink, group, panel_source(direct, source, type, group, panel));
}

static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_direct *direct = argument;
    for (int64_t part = begin; part < end; part++) {
        const int64_t group = part / direct->panels, panel = part % direct->panels,
                      column = panel * direct->kernels->panel;
        const irr_gemm_source from = panel_source(direct, source, type, group, panel);
        direct->kernels->pack(&from,
                              (char *)packed + (group * direct->group_floats + column * direct->depth) *
                                                   direct->weight_size);
    }
}

static void pack_in_run(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const task *self = argument;
    fill(self->direct, self->call->in[1], IRR_F32, self->call->work, begin, end);
}

/* Threads divide whichever operand is larger, so that less is fetched twice. */
static void run(const irr_call *call, const void *state) {
    const irr_direct *direct = state;
    const irr_conv *conv = &direct->conv;
    const int64_t pixels = conv->batch * irr_conv_pixels(conv), parts = conv->groups * direct->panels;
    task self = {call, direct, pixels, irr_ceil_div(pixels, PIXELS_PER_ITEM)};
    if (!direct->weights && !direct->paired.kernels)
        irr_parallel(call, parts, (double)(direct->depth * direct->kernels->panel), pack_in_run, &self);
    if (pixels >= direct->taps * conv->out_channels || parts < irr_min(self.items, 8)) {
        irr_parallel(call, self.items, direct->cycles / (double)self.items, run_pixels, &self);
    } else if (direct->paired.kernels) {
        self.items = irr_min(parts, irr_node_threads(call->node));
        irr_parallel(call, self.items, direct->cycles / (double)self.items, run_shares, &self);
    } else {
        irr_parallel(call, parts, direct->cycles / (double)parts, run_panels, &self);
    }
}

/* ---- Planning ---- */

static void find_inside(const irr_conv *conv, int64_t inside[IRR_CONV_AXES][2]) {
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        const int64_t room =
            conv->input[axis] + conv->pad[axis] - (conv->kernel[axis] - 1) * conv->dilation[axis];
        inside[axis][1] = irr_min(irr_ceil_div(irr_max(room, 0), conv->stride[axis]), conv->output[axis]);
        inside[axis][0] =
            irr_min(irr_ceil_div(irr_max(conv->pad[axis], 0), conv->stride[axis]), inside[axis][1]);
    }
}

static bool addressable(const irr_conv *conv, const irr_strides *in) {
    return in->image <= INT32_MAX &&
           irr_size_mul(irr_conv_taps(conv), conv->in_channels) <= INT32_MAX / LISTED_PIXELS;
}

static irr_direct describe(const irr_node *node, const irr_conv *conv, irr_strides in,
                           irr_paired_weights pairs) {
    const bool paired = pairs.kernels;
    irr_direct direct = {.conv = *conv,
                         .kernels = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node)),
                         .in = in,
                         .paired = pairs,
                         .taps = irr_conv_taps(conv)};
    const int lanes = direct.kernels->lanes;
    const bool contiguous = in.block >= conv->groups * conv->in_channels;
    const bool narrow = !paired && contiguous && direct.taps && conv->in_channels % lanes == 0 &&
                        conv->out_channels <= irr_min(IRR_NARROW_COLUMNS, lanes / 2);
    if (narrow)
        direct.kernels = IRR_KERNELS_FOR(irr_narrow_kernels, irr_node_features(node));
    direct.depth = direct.taps * conv->in_channels;
    direct.panels = irr_gemm_panels(direct.kernels, conv->out_channels);
    direct.group_floats = irr_size_mul(irr_gemm_padded(direct.kernels, conv->out_channels), direct.depth);
    find_inside(conv, direct.inside);
    direct.run =
        conv->in_channels * (conv->dilation[2] == 1 && in.pixel == conv->in_channels ? conv->kernel[2] : 1);
    const int64_t pixels = conv->batch * irr_conv_pixels(conv),
                  width = direct.inside[2][1] - direct.inside[2][0];
    direct.tables = contiguous && direct.taps && conv->in_channels >= LEAST_TABLED_CHANNELS;
    /* With one tap, a sweep reads its input in order, which is worth fetching larger weights for each row. */
    const int64_t swept_bytes = (direct.taps == 1 ? 4 : 1) * SWEPT_WEIGHT_BYTES;
    direct.sweeps =
        direct.taps && !conv->labels.src_port && addressable(conv, &in) &&
        (!direct.tables || (width >= 20 && direct.group_floats * (int64_t)sizeof(float) <= swept_bytes));
    const int64_t most =
        irr_clamp((256 << 10) / irr_max(direct.tables ? direct.taps * 8 : direct.depth * 4, 1), 1,
                  LISTED_PIXELS + LISTED_PIXELS / 4);
    direct.listed = irr_max(irr_ceil_div(pixels, irr_max(irr_ceil_div(pixels, most), 1)), 1);

    double swept = direct.sweeps;
    for (int axis = 0; axis < IRR_CONV_AXES; axis++)
        swept *= (double)(direct.inside[axis][1] - direct.inside[axis][0]) /
                 (double)irr_max(conv->output[axis], 1);
    const irr_work listing = {.scalar_steps =
                                  (1 - swept) * (double)pixels *
                                  (direct.tables ? 3.0 * (double)direct.taps : 2.0 * (double)direct.depth)};
    /* Channels that are far apart miss in the caches and share their sets. */
    const double scatter = contiguous || conv->in_channels <= 4 ? 1
                           : in.block > 1                       ? 1.02
                                          : 1.2 + (double)irr_min(conv->in_channels, 64) / 64;
    const double sums = (double)(pixels * conv->out_channels);
    const double products =
        narrow   ? irr_cycles(node, (irr_work){.multiply_adds = 1.15 * sums * (double)direct.depth / lanes,
                                               .vector_steps = 2 * sums})
        : paired ? irr_paired_cycles(node, &direct.paired, pixels,
                                     direct.sweeps ? direct.depth / direct.run : direct.taps)
                 : irr_tile_cycles(node, direct.kernels, pixels, conv->out_channels, direct.depth);
    const double fetching =
        irr_cycles(node, (irr_work){.weight_bytes = paired ? irr_paired_matrix_bytes(&pairs)
                                                           : 4 * (double)direct.group_floats});
    direct.cycles = (double)conv->groups * fmax(products * scatter + irr_cycles(node, listing), fetching) +
                    irr_conv_traffic(node, conv);
    return direct;
}

static irr_paired_weights pairs_for(const irr_node *node, const irr_conv *conv, irr_product_format format) {
    if (format == IRR_FLOATS || !node->in[1]->constant)
        return (irr_paired_weights){0};
    const bool halves = irr_stored_floats(node->in[1])->type == IRR_F16 && !irr_fusion_of(node)->steps.gain;
    return irr_paired_describe(node, format, halves, conv->groups,
                               irr_size_mul(irr_conv_taps(conv), conv->in_channels), conv->out_channels);
}

/* A border that is not zeros may come from any row. */
static irr_estimate estimate(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant) {
    const irr_paired_weights paired = pairs_for(node, conv, variant);
    if (variant != IRR_FLOATS && (!paired.kernels || input_layout != IRR_CHANNELS_LAST))
        return (irr_estimate){INFINITY, 0};
    const irr_strides in = irr_layout_strides(input_layout, node->in[0]->rank, node->in[0]->dims, 0);
    if (input_layout != IRR_CHANNELS_LAST && !addressable(conv, &in))
        return (irr_estimate){INFINITY, 0};
    return (irr_estimate){describe(node, conv, in, paired).cycles,
                          node->in[1]->constant && conv->border == IRR_BORDER_ZERO};
}

static irr_status make_tables(irr_region *region, irr_direct *direct) {
    const irr_conv *conv = &direct->conv;
    int32_t *offsets = IRR_NEW(region, int32_t, direct->sweeps ? direct->depth : conv->in_channels);
    IRR_ALLOCATED(direct->offsets = offsets);
    IRR_ALLOCATED(direct->zeros = IRR_NEW(region, float, conv->in_channels));
    bool has_inside = direct->sweeps;
    for (int axis = 0; axis < IRR_CONV_AXES; axis++)
        has_inside &= direct->inside[axis][0] < direct->inside[axis][1];
    direct->clips = has_inside && !direct->tables && conv->border == IRR_BORDER_ZERO &&
                    irr_dims_product(conv->dilation, 0, IRR_CONV_AXES) == 1;
    for (int64_t tap = 0; tap < (has_inside ? direct->taps : 1); tap++) {
        int64_t pixel = 0;
        for (int axis = 0; tap && axis < IRR_CONV_AXES; axis++)
            pixel = pixel * conv->input[axis] + tap /
                                                    irr_dims_product(conv->kernel, axis + 1, IRR_CONV_AXES) %
                                                    conv->kernel[axis] * conv->dilation[axis];
        for (int64_t c = 0; c < conv->in_channels; c++)
            *offsets++ = (int32_t)(pixel * direct->in.pixel + irr_channel_offset(&direct->in, c));
    }
    if (direct->taps <= 1) {
        direct->conv.weights.origin = direct->taps ? irr_conv_tap_offset(conv, 0) : 0;
        return IRR_OK;
    }
    int64_t *weight_offsets = IRR_NEW(region, int64_t, direct->depth);
    IRR_ALLOCATED(direct->weight_offsets = weight_offsets);
    for (int64_t tap = 0; tap < direct->taps; tap++)
        for (int64_t c = 0, first = irr_conv_tap_offset(conv, tap); c < conv->in_channels; c++)
            *weight_offsets++ = first + c * conv->weights.in;
    return IRR_OK;
}

static bool is_flat(const irr_node *node, const irr_direct *direct) {
    const irr_conv *conv = &direct->conv;
    const int64_t pixels = irr_conv_pixels(conv);
    bool flat = direct->taps == 1 && !conv->labels.src_port && addressable(conv, &direct->in) &&
                pixels == irr_dims_product(node->out[0]->dims, 2, node->out[0]->rank);
    for (int axis = 0; axis < IRR_CONV_AXES; axis++)
        flat &= conv->stride[axis] == 1 && conv->pad[axis] == 0 && conv->input[axis] == conv->output[axis];
    return flat && conv->place.step[2] == 1 &&
           (conv->batch == 1 || (direct->in.image == pixels * direct->in.pixel &&
                                 direct->out.image == pixels * direct->out.pixel));
}

/* Widening costs a little in every tile, so it pays only where few pixels use each weight that is fetched. */
static bool keeps_f16(const irr_node *node, const irr_direct *direct) {
    const bool gathers = direct->sweeps && (direct->taps > 1 || !direct->tables);
    return irr_stored_floats(node->in[1])->type == IRR_F16 && !direct->gain && !gathers &&
           !direct->paired.kernels && direct->kernels->widens_f16 &&
           direct->conv.batch * irr_conv_pixels(&direct->conv) <= F16_PIXELS &&
           direct->group_floats * (int64_t)sizeof(float) > SWEPT_WEIGHT_BYTES;
}

static irr_status prepare_pairs(irr_node *node, irr_direct *direct) {
    const irr_conv *conv = &direct->conv;
    const int64_t room = irr_paired_room_floats(&direct->paired, conv->batch * irr_conv_pixels(conv));
    node->scratch_bytes = irr_max(node->scratch_bytes, direct->room_offset + room * (int64_t)sizeof(float));
    return irr_conv_pack_pairs(node, conv, (irr_piece){0},
                               (irr_pair_packer){.produce = produce_panel, .argument = direct},
                               &direct->paired);
}

static irr_status prepare(irr_node *node, const irr_conv *conv, int variant, const void **state) {
    irr_direct *direct = IRR_NEW(node->graph->region, irr_direct, 1);
    IRR_ALLOCATED(*state = direct);
    *direct = describe(node, conv, irr_value_strides(node->in[0]), pairs_for(node, conv, variant));
    direct->epilogue = irr_fusion_without_gain(node);
    direct->gain = irr_fusion_of(node)->steps.gain;
    direct->out = irr_value_strides(node->out[0]);
    direct->residual = irr_residual_strides(node);
    direct->out_is_cached = irr_stays_cached(node->out[0]);
    direct->flat = is_flat(node, direct);
    direct->sweeps |= direct->flat;
    direct->weight_size = keeps_f16(node, direct) ? 2 : 4;
    IRR_TRY(make_tables(node->graph->region, direct));
    const int64_t per_pixel =
        (int64_t)sizeof(int64_t) +
        (direct->tables ? direct->taps * (int64_t)sizeof(float *) : direct->depth * (int64_t)sizeof(float));
    node->scratch_bytes = irr_max(node->scratch_bytes, direct->listed * per_pixel);
    if (direct->paired.kernels) {
        direct->room_offset = irr_round_up(direct->listed * per_pixel, IRR_ALIGNMENT);
        return prepare_pairs(node, direct);
    }

    const int64_t format[] = {direct->weight_size, direct->kernels->lanes};
    const irr_packing packing = {.format = {{format, sizeof format}},
                                 .bytes =
                                     irr_size_mul(direct->group_floats, conv->groups * direct->weight_size),
                                 .parts = conv->groups * direct->panels,
                                 .fill = fill,
                                 .argument = direct};
    if (node->in[1]->constant)
        return irr_conv_pack(node, irr_stored_floats(node->in[1]), conv, 1, packing,
                             (const void **)&direct->weights);
    node->work_bytes = irr_max(node->work_bytes, packing.bytes);
    return IRR_OK;
}

const irr_engine irr_direct_engine = {estimate, prepare, run, run_rows, .overwrites_residual = true};
