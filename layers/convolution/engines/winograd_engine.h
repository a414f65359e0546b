/* What the files of the Winograd engine share. */
#ifndef IRR_LAYERS_WINOGRAD_ENGINE_H
#define IRR_LAYERS_WINOGRAD_ENGINE_H

#include "layers/convolution/engines/engine.h"
#include "layers/kernels/convolution/winograd_guard.h"
#include "layers/kernels/product/gemm.h"

#define IRR_WINOGRAD_MAX_PARTS 8
#define IRR_WINOGRAD_MAX_BLOCK 72 /* tiles */

/* How one spatial axis is tiled. Part p covers taps first_tap[p] + j * stride, for j < r. */
typedef struct irr_tiling {
    int n, m, r; /* the engine's, or all 1 on an axis that is not transformed */
    int parts;
    int64_t first_tap[IRR_WINOGRAD_MAX_PARTS];
    int taps[IRR_WINOGRAD_MAX_PARTS]; /* of those r, the ones that the kernel has */
    int64_t tiles;                    /* tile t starts at output t / dilation * m * dilation + t % dilation */
} irr_tiling;

typedef struct irr_winograd {
    irr_conv conv;
    const irr_gemm_kernels *gemm;
    const irr_winograd_kernels *kernels;
    const irr_winograd_guard_kernels *guard;
    int64_t cache; /* bytes */
    int n, m, r, parts;
    irr_tiling axes[2];
    int64_t positions, tiles;
    int64_t depth, columns; /* of each product; depth counts the parts, and columns are padded */
    int64_t block;          /* most tiles at a time */
    bool lean;              /* the weights are kept as they are, and transformed as they are used */
    bool prefetches_input, prefetches_output, prefetches_residual;
    double input_cycles, output_cycles, cycles; /* per tile, per tile, and in all */
    irr_epilogue epilogue;
    const float *gain, *zeros;
    const float *weights;      /* [position][panel][depth][width], or if lean [panel][depth][r * r][width] */
    irr_paired_weights paired; /* in place of those: a matrix for each position */
    irr_strides in, out, residual;
} irr_winograd;

static inline int64_t irr_winograd_weight_bytes(const irr_winograd *self) {
    return (self->lean ? (int64_t)self->r * self->r : self->positions) * self->depth * self->columns *
           (self->paired.kernels ? 2 : 4);
}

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

/* The outputs that a tile has along axis i. */
static inline int irr_winograd_outputs(const irr_winograd *self, irr_winograd_tile tile, int i) {
    const int64_t left = self->conv.output[i + 1] - tile.at[i], dilation = self->conv.dilation[i + 1];
    return left > (self->axes[i].m - 1) * dilation ? self->axes[i].m : (int)irr_ceil_div(left, dilation);
}

static inline int irr_winograd_part_along(const irr_winograd *self, int part, int i) {
    return !part ? 0 : i ? part % self->axes[1].parts : part / self->axes[1].parts;
}

static inline int64_t irr_winograd_first_tap(const irr_winograd *self, int part, int i) {
    return self->axes[i].first_tap[irr_winograd_part_along(self, part, i)];
}

/* winograd_tiles.c. A tile for which a read returns false must be computed directly, and not written. No
 * structure is passed by value: reading one back in wide pieces would wait for all the stores before it. */
irr_winograd_output irr_winograd_place(const irr_call *call, const irr_winograd *self, int64_t index,
                                       const irr_winograd_span *span);
bool irr_winograd_read(const irr_call *call, const irr_winograd *self, int64_t index, int part,
                       const irr_winograd_span *span);
void irr_winograd_write(const irr_call *call, const irr_winograd *self, int64_t index,
                        const irr_winograd_span *span);

/* winograd_direct.c */
int64_t irr_winograd_direct_bytes(const irr_winograd *self);
void irr_winograd_compute_directly(const irr_call *call, const irr_winograd *self, int64_t index,
                                   float *scratch);

/* winograd_pack.c */
irr_status irr_winograd_pack(irr_node *node, irr_winograd *self);

/* winograd_light.c and winograd_lean.c: the tiles to take at a time, the memory for that, and the run. */
int64_t irr_winograd_light_block(const irr_winograd *self);
void irr_winograd_light_reserve(irr_node *node, const irr_winograd *self);
void irr_winograd_light_run(const irr_call *call, const irr_winograd *self);
void irr_winograd_light_rows(const irr_call *call, const void *state, int64_t image, int64_t begin,
                             int64_t end);
int64_t irr_winograd_lean_block(const irr_winograd *self);
void irr_winograd_lean_reserve(irr_node *node, const irr_winograd *self);
void irr_winograd_lean_run(const irr_call *call, const irr_winograd *self);

#endif
