/* A tile whose values differ too much in size is computed window by window: the transforms would spread the
 * rounding errors of a huge value, or a NaN, to outputs that do not depend on it. The kernels come back from
 * the transformed weights, a slice of channels at a time, so that no second copy of them is kept. */
#include "layers/convolution/engines/winograd_engine.h"

enum { SLICE = 16, MOST_TAPS = (IRR_WINOGRAD_MAX_POINTS - 1) * (IRR_WINOGRAD_MAX_POINTS - 1) };

static int64_t taps_of(const irr_winograd *self) {
    return (int64_t)self->axes[0].r * self->axes[1].r;
}

static int64_t outputs_of(const irr_winograd *self) {
    return (int64_t)self->axes[0].m * self->axes[1].m;
}

static int64_t kernel_floats(const irr_winograd *self) {
    return (SLICE * taps_of(self) + (self->paired.kernels ? self->positions : 0)) *
           (self->gemm->panel + self->gemm->lanes);
}

int64_t irr_winograd_direct_bytes(const irr_winograd *self) {
    return (kernel_floats(self) + outputs_of(self) * (self->columns + SLICE * taps_of(self))) *
           (int64_t)sizeof(float);
}

/* Where the taps of one part lie for output `index` of the tile; zeros for those past the kernel's edge.
 * Returns how many there are. */
static int64_t find_window(const irr_winograd *self, const float *image, irr_winograd_tile tile, int part,
                           const int index[2], const float **taps) {
    const irr_conv *conv = &self->conv;
    int64_t at[2][IRR_WINOGRAD_MAX_POINTS];
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < self->axes[i].r; k++) {
            const int64_t stride = conv->stride[i + 1], dilation = conv->dilation[i + 1],
                          tap = irr_winograd_first_tap(self, part, i) + k * stride;
            const int64_t position =
                (tile.at[i] + index[i] * dilation) * stride + tap * dilation - conv->pad[i + 1];
            at[i][k] = tap < conv->kernel[i + 1] ? irr_conv_source(conv, i + 1, position) : -1;
        }
    int64_t count = 0;
    for (int y = 0; y < self->axes[0].r; y++)
        for (int x = 0; x < self->axes[1].r; x++)
            taps[count++] = (at[0][y] | at[1][x]) < 0
                                ? self->zeros
                                : image + (at[0][y] * conv->input[2] + at[1][x]) * self->in.pixel;
    return count;
}

/* Into [output][channel][tap], for the `count` channels from depth k on. */
static void copy_windows(const irr_call *call, const irr_winograd *self, irr_winograd_tile tile, int64_t k,
                         int64_t count, float *windows) {
    const float *image = (const float *)call->in[0] + tile.image * self->in.image, *taps[MOST_TAPS];
    const int64_t channel = k % self->conv.in_channels;
    for (int y = 0; y < irr_winograd_outputs(self, tile, 0); y++)
        for (int x = 0; x < irr_winograd_outputs(self, tile, 1); x++) {
            const int64_t found =
                find_window(self, image, tile, (int)(k / self->conv.in_channels), (int[]){y, x}, taps);
            for (int64_t c = channel; c < channel + count; c++)
                for (int64_t t = 0; t < found; t++)
                    *windows++ = taps[t][c];
        }
}

/* As [count][tap][width]. */
static const float *kernels_of(const irr_winograd *self, int64_t column, int64_t width, int64_t k,
                               int64_t count, float *room) {
    const int64_t first = column * self->depth + k * width;
    if (self->lean)
        return self->weights + first * taps_of(self);
    const bool square = self->positions > self->n;
    if (!self->paired.kernels) {
        self->guard->restore(self->n, self->r, square,
                             &(irr_winograd_restoring){self->weights + first, self->depth * self->columns,
                                                       count, width, room});
        return room;
    }
    float *decoded = room + SLICE * taps_of(self) * width;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t position = 0; position < self->positions; position++)
            irr_paired_decode(&self->paired, position, column / self->gemm->panel, k + i,
                              decoded + position * width);
        self->guard->restore(
            self->n, self->r, square,
            &(irr_winograd_restoring){decoded, width, 1, width, room + i * taps_of(self) * width});
    }
    return room;
}

void irr_winograd_compute_directly(const irr_call *call, const irr_winograd *self, int64_t index,
                                   float *scratch) {
    const irr_winograd_tile tile = irr_winograd_locate(self, index);
    static const irr_epilogue adding = {.residual = IRR_RESIDUAL_EARLY};
    const int64_t channels = self->conv.in_channels;
    float *sums = scratch + kernel_floats(self), *windows = sums + outputs_of(self) * self->columns;
    const irr_winograd_output output =
        irr_winograd_place(call, self, index, &(irr_winograd_span){.count = self->conv.out_channels});
    for (int64_t k = 0, count; k < self->depth; k += count) {
        count = irr_min(SLICE, channels - k % channels);
        copy_windows(call, self, tile, k, count, windows);
        for (int64_t panel = 0; panel < irr_gemm_panels(self->gemm, self->columns); panel++) {
            const int64_t column = panel * self->gemm->panel,
                          width = irr_gemm_panel_start(self->gemm, self->columns, panel + 1) - column;
            self->gemm->multiply(&(irr_gemm){.rows = (int64_t)output.rows * output.columns,
                                             .columns = width,
                                             .taps = 1,
                                             .depth = count * taps_of(self),
                                             .a = windows,
                                             .a_stride = count * taps_of(self),
                                             .b = kernels_of(self, column, width, k, count, scratch),
                                             .c = sums + column,
                                             .c_stride = self->columns,
                                             .c_is_cached = true,
                                             .epilogue = k ? &adding : NULL,
                                             .residual = sums + column,
                                             .residual_stride = self->columns});
        }
    }
    for (int64_t y = 0; y < output.rows; y++)
        IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(call->node))
            ->pixels(&self->epilogue,
                     &(irr_epilogue_rows){.src = sums + y * output.columns * self->columns,
                                          .residual = output.residual
                                                          ? output.residual + y * output.residual_row_stride
                                                          : NULL,
                                          .dst = output.corner + y * output.row_stride,
                                          .src_stride = self->columns,
                                          .residual_stride = output.residual_column_stride,
                                          .dst_stride = output.column_stride,
                                          .rows = output.columns,
                                          .length = output.channels});
}
