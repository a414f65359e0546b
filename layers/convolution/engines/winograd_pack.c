/* Packs the weights of a Winograd convolution. */
#include "layers/common/stored_weight.h"
#include "layers/convolution/engines/winograd_engine.h"
#include <string.h>

enum { POINTS = IRR_WINOGRAD_MAX_POINTS, PACKED_CHANNELS = 8, MAX_PANEL = 64 };

/* Where the r x r taps of `count` input channels of one part are; -1 past the kernel's edge. Returns whether
 * they are one contiguous run. */
static bool list_taps(const irr_winograd *self, int64_t part, int64_t channel, int64_t count,
                      int64_t *offsets) {
    const irr_conv *conv = &self->conv;
    const int64_t top = self->axes[0].first_tap[part / self->axes[1].parts],
                  left = self->axes[1].first_tap[part % self->axes[1].parts];
    bool contiguous = true;
    int64_t *next = offsets;
    for (int64_t c = channel; c < channel + count; c++)
        for (int64_t y = top; y < top + self->axes[0].r * conv->stride[1]; y += conv->stride[1])
            for (int64_t x = left; x < left + self->axes[1].r * conv->stride[2];
                 x += conv->stride[2], next++) {
                const bool exists = y < conv->kernel[1] && x < conv->kernel[2];
                *next = exists ? conv->weights.origin + c * conv->weights.in + y * conv->weights.tap[1] +
                                     x * conv->weights.tap[2]
                               : -1;
                contiguous &= exists && *next == offsets[0] + (next - offsets);
            }
    return contiguous;
}

/* The kernels of some channels of one panel, as [count][tap][width]. */
typedef struct slice {
    int64_t k, count, column, width;
    const float *kernels;
} slice;

enum { MOST_TAPS = PACKED_CHANNELS * (POINTS - 1) * (POINTS - 1) };

static slice read_slice(const irr_winograd *self, const void *source, irr_type type, int64_t panel, int64_t k,
                        float *kernels) {
    const irr_conv *conv = &self->conv;
    const int64_t column = panel * self->gemm->panel,
                  columns = irr_gemm_panel_start(self->gemm, conv->out_channels, panel + 1) - column,
                  count = irr_min(PACKED_CHANNELS, conv->in_channels - k % conv->in_channels);
    int64_t offsets[MOST_TAPS];
    offsets[0] = 0;
    const bool contiguous = list_taps(self, k / conv->in_channels, k % conv->in_channels, count, offsets);
    const int64_t first = column * conv->weights.out + (contiguous ? offsets[0] : 0);
    self->gemm->pack(&(irr_gemm_source){.source = (const char *)source + first * irr_type_size(type),
                                        .source_is_f16 = type == IRR_F16,
                                        .depth = count * self->axes[0].r * self->axes[1].r,
                                        .columns = columns,
                                        .depth_stride = 1,
                                        .column_stride = conv->weights.out,
                                        .offsets = contiguous ? NULL : offsets,
                                        .gain = self->gain ? self->gain + column : NULL},
                     kernels);
    return (slice){k, count, column, irr_gemm_padded(self->gemm, columns), kernels};
}

/* Positions are transformed in batches: two rows of them, or the only one. */
static int batches_of(const irr_winograd *self) {
    return self->positions == self->n ? 1 : self->n / 2;
}

static void transform(const irr_winograd *self, int batch, const slice *from, float *first,
                      int64_t position_stride, int64_t row_stride) {
    const irr_winograd_weights weights = {from->kernels, from->count,     from->width,
                                          first,         position_stride, row_stride};
    if (self->positions == self->n)
        self->kernels->line_weights(self->r, &weights);
    else
        self->kernels->weights(self->n, self->r, batch, &weights);
}

/* A part of the packing is one panel, for all the positions. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_winograd *self = argument;
    const int64_t position = self->depth * self->columns, row = self->n * position;
    _Alignas(IRR_ALIGNMENT) float kernels[MOST_TAPS * MAX_PANEL];
    for (int64_t panel = begin; panel < end; panel++)
        for (int64_t k = 0; k < self->depth;) {
            const slice next = read_slice(self, source, type, panel, k, kernels);
            const int64_t first = next.column * self->depth + k * next.width,
                          taps = (int64_t)self->r * self->r;
            if (self->lean)
                memcpy((float *)packed + first * taps, kernels,
                       (size_t)(next.count * taps * next.width) * sizeof(float));
            for (int batch = 0; !self->lean && batch < batches_of(self); batch++) {
                const int64_t upper = irr_winograd_paired_row(self->n, batch, 0),
                              lower = irr_winograd_paired_row(self->n, batch, 1);
                transform(self, batch, &next, (float *)packed + first + upper * row, position,
                          (lower - upper) * row);
            }
            k += next.count;
        }
}

static void produce_panel(const void *argument, const void *source, irr_type type, int64_t panel,
                          const irr_panel_sink *sink) {
    const irr_winograd *self = argument;
    _Alignas(IRR_ALIGNMENT) float kernels[MOST_TAPS * MAX_PANEL],
        rows[2 * POINTS * PACKED_CHANNELS * MAX_PANEL];
    for (int64_t k = 0; k < self->depth;) {
        const slice next = read_slice(self, source, type, panel, k, kernels);
        const int64_t stride = next.count * next.width;
        for (int batch = 0; batch < batches_of(self); batch++) {
            transform(self, batch, &next, rows, stride, self->n * stride);
            for (int i = 0; i < self->positions / batches_of(self); i++)
                irr_panel_sink_put(
                    sink, irr_winograd_paired_row(self->n, batch, i / self->n) * self->n + i % self->n, k,
                    next.count, rows + i * stride);
        }
        k += next.count;
    }
}

irr_status irr_winograd_pack(irr_node *node, irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    const int64_t variant[] = {self->lean ? 0 : self->n, self->axes[0].r, self->axes[1].r, conv->stride[1],
                               conv->stride[2]};
    if (self->paired.kernels)
        return irr_conv_pack_pairs(node, conv, (irr_piece){variant, sizeof variant},
                                   (irr_pair_packer){.produce = produce_panel, .argument = self},
                                   &self->paired);
    const irr_packing packing = {.format = {{variant, sizeof variant}},
                                 .bytes = irr_winograd_weight_bytes(self),
                                 .parts = irr_gemm_panels(self->gemm, conv->out_channels),
                                 .fill = fill,
                                 .argument = self};
    return irr_conv_pack(node, irr_stored_floats(node->in[1]), conv, 1, packing,
                         (const void **)&self->weights);
}
