/* Packs the weights of a Winograd convolution. */
#include "layers/common/stored_weight.h"
#include "layers/convolution/engines/winograd_engine.h"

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

static void transform(const irr_winograd *self, const float *kernels, int64_t count, int64_t width,
                      float *first) {
    const int64_t position = self->depth * self->columns, row = self->n * position;
    if (self->positions == self->n) {
        self->kernels->line_weights(self->r,
                                    &(irr_winograd_weights){kernels, count, width, first, position, 0});
        return;
    }
    for (int pair = 0; pair < self->n / 2; pair++) {
        const int64_t upper = irr_winograd_paired_row(self->n, pair, 0),
                      lower = irr_winograd_paired_row(self->n, pair, 1);
        const irr_winograd_weights weights = {
            kernels, count, width, first + upper * row, position, (lower - upper) * row};
        self->kernels->weights(self->n, self->r, pair, &weights);
    }
}

/* A part of the packing is one panel, for all the positions. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_winograd *self = argument;
    const irr_conv *conv = &self->conv;
    int64_t offsets[PACKED_CHANNELS * (POINTS - 1) * (POINTS - 1)] = {0};
    _Alignas(IRR_ALIGNMENT) float kernels[IRR_LENGTH(offsets) * MAX_PANEL];
    for (int64_t panel = begin; panel < end; panel++) {
        const int64_t column = panel * self->gemm->panel,
                      columns = irr_gemm_panel_start(self->gemm, conv->out_channels, panel + 1) - column;
        const int64_t width = irr_gemm_padded(self->gemm, columns);
        for (int64_t k = 0, count; k < self->depth; k += count) {
            count = irr_min(PACKED_CHANNELS, conv->in_channels - k % conv->in_channels);
            const bool contiguous =
                list_taps(self, k / conv->in_channels, k % conv->in_channels, count, offsets);
            const int64_t first = column * conv->weights.out + (contiguous ? offsets[0] : 0);
            const irr_gemm_source from = {.source = (const char *)source + first * irr_type_size(type),
                                          .source_is_f16 = type == IRR_F16,
                                          .depth = count * self->axes[0].r * self->axes[1].r,
                                          .columns = columns,
                                          .depth_stride = 1,
                                          .column_stride = conv->weights.out,
                                          .offsets = contiguous ? NULL : offsets,
                                          .gain = self->gain ? self->gain + column : NULL};
            if (self->lean) {
                self->gemm->pack(&from,
                                 (float *)packed + (column * self->depth + k * width) * self->r * self->r);
                continue;
            }
            self->gemm->pack(&from, kernels);
            transform(self, kernels, count, width, (float *)packed + column * self->depth + k * width);
        }
    }
}

irr_status irr_winograd_pack(irr_node *node, irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    const int64_t variant[] = {self->lean ? 0 : self->n, self->axes[0].r, self->axes[1].r, conv->stride[1],
                               conv->stride[2]};
    const int64_t each = self->lean ? (int64_t)self->r * self->r : self->positions;
    const irr_packing packing = {.format = {{variant, sizeof variant}},
                                 .bytes = each * self->depth * self->columns * (int64_t)sizeof(float),
                                 .parts = irr_gemm_panels(self->gemm, conv->out_channels),
                                 .fill = fill,
                                 .argument = self};
    return irr_conv_pack(node, irr_stored_floats(node->in[1]), conv, 1, packing,
                         (const void **)&self->weights);
}
