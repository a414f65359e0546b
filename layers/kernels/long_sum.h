/* Sums of many terms. The error of an f32 sum grows with its length, until new terms are lost altogether, so
 * a long one is made in pieces, and the pieces are added up in double precision. */
#ifndef IRR_KERNELS_LONG_SUM_H
#define IRR_KERNELS_LONG_SUM_H

#include <stdint.h>

/* The most terms of a piece. Their sum is good to about 1e-5 at worst. */
#define IRR_SUM_PIECE 512

/* How many sums are made side by side; a multiple of every vector's lanes. */
#define IRR_SUM_WIDTH 128

typedef struct irr_long_sums {
    float piece[IRR_SUM_WIDTH];
    double total[IRR_SUM_WIDTH];
} irr_long_sums;

static inline void irr_long_sums_add_piece(irr_long_sums *sums, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums->total[i] += sums->piece[i];
}

static inline void irr_long_sums_store(const irr_long_sums *sums, int64_t count, double scale, float *dst,
                                       int64_t step) {
    for (int64_t i = 0; i < count; i++)
        dst[i * step] = (float)(sums->total[i] * scale);
}

/* The length of the next part, of at most `most`, when `left` remain. */
static inline int64_t irr_next_part(int64_t left, int64_t most) {
    return left < most ? left : most;
}

#endif
