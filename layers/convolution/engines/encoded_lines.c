/* A piece of an output row is one product of bf16. The input lines that it reads are first encoded, with
 * their padding, so each value is encoded once for all the taps of a kernel row. A line is an input row; or,
 * of a plain input, one channel of it. The part of a window that lies in a line is a run. */
#include "layers/convolution/engines/engine.h"
#include <math.h>
#include <string.h>

enum {
    LONGEST_PIECE = 120,
    SHORTEST_PIECE = 24,
    PIECE_BYTES = 24 << 10,
    MOST_DEPTH = 1 << 16,
    LONGEST_REACH = 1 << 10
};

typedef struct irr_lines {
    irr_conv conv;
    irr_paired_weights paired;
    irr_epilogue epilogue;
    const float *gain;
    irr_strides in, out, residual;
    int64_t planes, width; /* lines per input row, and values per pixel of a line */
    int64_t lines, run, piece, pitch;
    const int32_t *offsets;
    const int64_t *weight_offsets;
    bool out_is_cached;
    double cycles;
} irr_lines;

/* ---- Running ---- */

static int64_t reach_of(const irr_conv *conv, int64_t outputs) {
    return (outputs - 1) * conv->stride[2] + (conv->kernel[2] - 1) * conv->dilation[2] + 1;
}

static void encode_border(const irr_lines *self, const float *row, int64_t begin, int64_t end,
                          uint16_t *codes) {
    for (int64_t x = begin; x < end; x++, codes += self->width) {
        const int64_t source = irr_conv_source(&self->conv, 2, x);
        if (source < 0)
            memset(codes, 0, (size_t)self->width * sizeof *codes);
        else
            self->paired.kernels->coder->line(row + source * self->in.pixel, 0, 1, self->width, codes);
    }
}

/* Pixels [begin, end) of a row, which is NULL in the padding. */
static void encode_line(const irr_lines *self, const float *row, int64_t begin, int64_t end,
                        uint16_t *codes) {
    if (!row) {
        memset(codes, 0, (size_t)((end - begin) * self->width) * sizeof *codes);
        return;
    }
    const int64_t first = irr_clamp(0, begin, end), past = irr_clamp(self->conv.input[2], first, end);
    encode_border(self, row, begin, first, codes);
    if (first < past)
        self->paired.kernels->coder->line(row + first * self->in.pixel, self->in.pixel, past - first,
                                          self->width, codes + (first - begin) * self->width);
    encode_border(self, row, past, end, codes + (past - begin) * self->width);
}

/* Returns what the next piece will read of the last line, which is the one that is new to this row. */
static const float *encode_piece(const irr_lines *self, const float *image, const int64_t at[IRR_CONV_AXES],
                                 int64_t count, uint16_t *codes) {
    const float *last = image;
    const irr_conv *conv = &self->conv;
    const int64_t left = at[2] * conv->stride[2] - conv->pad[2];
    for (int64_t kz = 0; kz < conv->kernel[0]; kz++) {
        const int64_t z =
            irr_conv_source(conv, 0, at[0] * conv->stride[0] + kz * conv->dilation[0] - conv->pad[0]);
        for (int64_t ky = 0; ky < conv->kernel[1]; ky++) {
            const int64_t y =
                irr_conv_source(conv, 1, at[1] * conv->stride[1] + ky * conv->dilation[1] - conv->pad[1]);
            const int64_t row = (z * conv->input[1] + y) * conv->input[2] * self->in.pixel;
            last = (z | y) < 0 ? last : image + row;
            for (int64_t plane = 0; plane < self->planes; plane++, codes += self->pitch)
                encode_line(self, (z | y) < 0 ? NULL : image + row + plane * self->in.group, left,
                            left + reach_of(conv, count), codes);
        }
    }
    return last + (at[2] + count) * conv->stride[2] * self->in.pixel;
}

static void run_rows(const irr_call *call, const void *state, int64_t image, int64_t begin, int64_t end) {
    const irr_lines *self = state;
    const irr_conv *conv = &self->conv;
    const float *residual = irr_residual_data(call);
    irr_gemm product = {.columns = conv->out_channels,
                        .b = self->paired.packed,
                        .c_stride = conv->place.step[2] * self->out.pixel,
                        .c_is_cached = self->out_is_cached,
                        .upcoming_bytes =
                            self->piece * conv->stride[2] * self->width * (int64_t)sizeof(float),
                        .epilogue = &self->epilogue,
                        .residual_stride = conv->place.step[2] * self->residual.pixel};
    irr_pair_rows rows = {.form = &self->paired.form,
                          .codes = call->scratch,
                          .pairs = self->paired.form.pairs,
                          .prefetches_rows = true,
                          .offsets = self->offsets,
                          .step = conv->stride[2] * self->width};
    for (int64_t row = begin; row < end; row++) {
        int64_t at[IRR_CONV_AXES] = {row / conv->output[1], row % conv->output[1], 0};
        for (; at[2] < conv->output[2]; at[2] += self->piece) {
            int64_t place = conv->place.origin;
            for (int axis = 0; axis < IRR_CONV_AXES; axis++)
                place += at[axis] * conv->place.step[axis];
            product.rows = rows.end = irr_min(self->piece, conv->output[2] - at[2]);
            product.c = (float *)call->out[0] + image * self->out.image + place * self->out.pixel;
            if (residual)
                product.residual = residual + image * self->residual.image + place * self->residual.pixel;
            product.upcoming = encode_piece(self, (const float *)call->in[0] + image * self->in.image, at,
                                            rows.end, call->scratch);
            self->paired.kernels->multiply(&product, &rows);
        }
    }
}

static void run(const irr_call *call, const void *state) {
    const irr_lines *self = state;
    irr_conv_run_rows(call, &self->conv, self->cycles, run_rows, self);
}

/* ---- Planning ---- */

/* A pair's two values must be neighbours in a line. */
static bool suits(const irr_node *node, const irr_conv *conv, int64_t width) {
    return conv->groups == 1 && node->in[1]->constant && !conv->labels.src_port && irr_conv_taps(conv) > 1 &&
           irr_size_mul(irr_conv_taps(conv), conv->in_channels) <= MOST_DEPTH &&
           conv->kernel[2] * width > 1 && (conv->dilation[2] == 1 || width % 2 == 0) &&
           conv->stride[2] <= LONGEST_REACH && conv->dilation[2] <= LONGEST_REACH &&
           reach_of(conv, 1) <= LONGEST_REACH && conv->stride[2] <= conv->kernel[2];
}

static irr_lines describe(const irr_node *node, const irr_conv *conv, irr_layout layout) {
    const bool plain = layout == IRR_PLAIN;
    irr_lines self = {.conv = *conv,
                      .planes = plain ? conv->in_channels : 1,
                      .width = plain ? 1 : conv->in_channels,
                      .cycles = INFINITY};
    if (!irr_node_is_fast(node) || !suits(node, conv, self.width))
        return self;
    self.lines = conv->kernel[0] * conv->kernel[1] * self.planes;
    self.run = conv->kernel[2] * self.width;
    self.paired = irr_paired_describe(node, IRR_BF16_PAIRS, false, 1, self.lines * irr_round_up(self.run, 2),
                                      conv->out_channels);
    if (!self.paired.kernels || self.paired.kernels->granule > 1)
        return self;
    const int64_t across = irr_max(conv->output[2], 1),
                  pixel_bytes = 2 * self.lines * conv->stride[2] * self.width;
    const int64_t pieces =
        irr_ceil_div(across, irr_clamp(PIECE_BYTES / pixel_bytes, SHORTEST_PIECE, LONGEST_PIECE));
    self.piece = irr_min(irr_round_up(irr_ceil_div(across, pieces), self.paired.gemm->rows), across);
    self.pitch = (irr_ceil_div(reach_of(conv, self.piece) * self.width, 32) | 1) * 32;

    /* Each piece reads all the weights, which costs as much as half a pixel more. */
    const double vectors = (double)self.paired.padded / self.paired.gemm->lanes,
                 bytes = irr_paired_matrix_bytes(&self.paired);
    const irr_work piece = {.bf16_products = ((double)self.piece + 0.5) * (vectors == 1 ? 1.2 : vectors) *
                                             (double)(self.paired.form.pairs + 5),
                            .vector_steps = (double)self.lines * ((double)self.pitch / 24 + 12),
                            .weight_bytes = bytes > (double)irr_node_cache(node) / 2 ? bytes : 0,
                            .calls = 1};
    self.cycles =
        (double)(conv->batch * conv->output[0] * conv->output[1] * pieces) * irr_cycles(node, piece) +
        irr_conv_traffic(node, conv);
    return self;
}

static irr_estimate estimate(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant) {
    (void)variant;
    return (irr_estimate){describe(node, conv, input_layout).cycles, conv->border == IRR_BORDER_ZERO};
}

/* The last pair of an odd run starts one value early, with a zero weight there, to stay inside the window. */
static irr_status list_pairs(irr_region *region, irr_lines *self) {
    const irr_conv *conv = &self->conv;
    int32_t *offsets = IRR_NEW(region, int32_t, self->paired.form.pairs);
    int64_t *weights = IRR_NEW(region, int64_t, self->paired.form.depth);
    IRR_ALLOCATED(self->offsets = offsets);
    IRR_ALLOCATED(self->weight_offsets = weights);
    for (int64_t line = 0; line < self->lines; line++)
        for (int64_t next = 0; next < self->run; next += 2) {
            const int64_t first = irr_min(next, self->run - 2), width = self->width;
            *offsets++ =
                (int32_t)(line * self->pitch + first / width * conv->dilation[2] * width + first % width);
            for (int64_t i = first; i < first + 2; i++)
                *weights++ =
                    i < next ? -1
                             : irr_conv_tap_offset(conv, line / self->planes * conv->kernel[2] + i / width) +
                                   (line % self->planes + i % width) * conv->weights.in;
        }
    return IRR_OK;
}

static void produce_panel(const void *argument, const void *source, irr_type type, int64_t panel,
                          const irr_panel_sink *sink) {
    const irr_lines *self = argument;
    const irr_conv *conv = &self->conv;
    const int64_t column = panel * self->paired.gemm->panel;
    irr_panel_sink_put_all(
        sink, 0,
        (irr_gemm_source){.source = (const char *)source + column * conv->weights.out * irr_type_size(type),
                          .source_is_f16 = type == IRR_F16,
                          .depth = self->paired.form.depth,
                          .columns =
                              irr_gemm_panel_start(self->paired.gemm, conv->out_channels, panel + 1) - column,
                          .column_stride = conv->weights.out,
                          .offsets = self->weight_offsets,
                          .gain = self->gain ? self->gain + column : NULL});
}

static irr_status prepare(irr_node *node, const irr_conv *conv, int variant, const void **state) {
    (void)variant;
    irr_lines *self = IRR_NEW(node->graph->region, irr_lines, 1);
    IRR_ALLOCATED(*state = self);
    *self = describe(node, conv, node->choice->input_layout);
    self->epilogue = irr_fusion_without_gain(node);
    self->gain = irr_fusion_of(node)->steps.gain;
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_strides(node);
    self->out_is_cached = irr_stays_cached(node->out[0]);
    IRR_TRY(list_pairs(node->graph->region, self));
    node->scratch_bytes = irr_max(node->scratch_bytes, self->lines * self->pitch * (int64_t)sizeof(uint16_t));
    return irr_conv_pack_pairs(node, conv, (irr_piece){&self->planes, sizeof self->planes},
                               (irr_pair_packer){.produce = produce_panel, .argument = self}, &self->paired);
}

const irr_engine irr_lines_engine = {estimate, prepare, run, run_rows, .overwrites_residual = true};
