/* What the files of the Winograd engine share. */
#ifndef IRR_LAYERS_WINOGRAD_ENGINE_H
#define IRR_LAYERS_WINOGRAD_ENGINE_H

#include "layers/convolution/engines/winograd.h"
#include "layers/kernels/convolution/winograd.h"
#include "layers/kernels/product/gemm.h"

#define IRR_WINOGRAD_MAX_PARTS 8

/* How one spatial axis is tiled. Part p covers taps first_tap[p] + j * stride, for j < r. */
typedef struct irr_tiling {
    int n, m, r; /* the engine's, or all 1 on an axis that is not transformed */
    int parts;
    int64_t first_tap[IRR_WINOGRAD_MAX_PARTS];
    int64_t tiles; /* tile t starts at output t / dilation * m * dilation + t % dilation */
} irr_tiling;

struct irr_winograd {
    irr_conv conv;
    const irr_gemm_kernels *gemm;
    const irr_winograd_kernels *kernels;
    int n, m, r, parts;
    irr_tiling axes[2];
    int64_t positions, tiles;
    int64_t depth, columns; /* of each product; depth counts the parts, and columns are padded */
    int64_t block;          /* most tiles at a time */
    bool heavy;             /* the weights are kept as they are, and transformed as they are used */
    bool prefetches_input, prefetches_output, prefetches_residual;
    double input_cycles, output_cycles, cycles; /* per tile, per tile, and in all */
    irr_epilogue epilogue;
    const float *gain, *zeros;
    const float *weights; /* [position][panel][depth][width], or if heavy [panel][depth][r * r][width] */
    irr_strides in, out, residual;
};

typedef struct irr_winograd_tile {
    int64_t image, at[2]; /* its first output */
} irr_winograd_tile;

/* Some channels of one tile in the transformed domain. */
typedef struct irr_winograd_span {
    int64_t channel, count;
    float *first;
    int64_t position_stride;
} irr_winograd_span;

/* Floats from one position to the next: an odd number of cache lines, so that they fall into different sets.
 */
static inline int64_t irr_position_stride(int64_t floats) {
    const int64_t line = IRR_ALIGNMENT / sizeof(float);
    return (irr_ceil_div(floats, line) | 1) * line;
}

static inline irr_winograd_tile irr_winograd_locate(const irr_winograd *self, int64_t index) {
    const int64_t row = index / self->axes[1].tiles,
                  image = row < self->axes[0].tiles ? 0 : row / self->axes[0].tiles;
    irr_winograd_tile found = {image, {row - image * self->axes[0].tiles, index - row * self->axes[1].tiles}};
    for (int i = 0; i < 2; i++) {
        const int64_t dilation = self->conv.dilation[i + 1], t = found.at[i];
        found.at[i] =
            dilation == 1 ? t * self->axes[i].m : t / dilation * self->axes[i].m * dilation + t % dilation;
    }
    return found;
}

/* winograd_tiles.c */
void irr_winograd_read(const irr_call *call, const irr_winograd *self, irr_winograd_tile tile, int part,
                       irr_winograd_span span);
void irr_winograd_write(const irr_call *call, const irr_winograd *self, irr_winograd_tile tile,
                        irr_winograd_span span);

/* winograd_pack.c */
irr_status irr_winograd_pack(irr_node *node, irr_winograd *self);

/* winograd_light.c and winograd_heavy.c: the tiles to take at a time, the memory for that, and the run. */
int64_t irr_winograd_light_block(const irr_winograd *self);
void irr_winograd_light_reserve(irr_node *node, const irr_winograd *self);
void irr_winograd_light_run(const irr_call *call, const irr_winograd *self);
int64_t irr_winograd_heavy_block(const irr_winograd *self);
void irr_winograd_heavy_reserve(irr_node *node, const irr_winograd *self);
void irr_winograd_heavy_run(const irr_call *call, const irr_winograd *self);

#endif
