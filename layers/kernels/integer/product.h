/* Rows of u8 codes times a panel of i8 weights, summed exactly. A step is four bytes of each row. */
#ifndef IRR_KERNELS_BYTE_PRODUCT_H
#define IRR_KERNELS_BYTE_PRODUCT_H

#include "layers/kernels/integer/requantize.h"

/* Two weights of a pair are easy if their sum is within this, so that their products fit in int16_t. */
#define IRR_EASY_PAIR 128

typedef struct irr_byte_product {
    const uint8_t *const *rows;
    int64_t row_count;
    const int32_t *offsets; /* of each step in a row */
    int64_t steps;
    int32_t zero; /* is subtracted from every code */

    int vectors;                /* of columns */
    const int8_t *weights;      /* [steps][vectors * lanes][4], aligned */
    const int32_t *column_sums; /* of the weights */

    /* Only for kernels that saturate. The weights' steps are in this order, those with only easy pairs first.
     */
    const uint16_t *order;
    int64_t easy_steps;
    const int32_t *widened; /* the rows as `widen` leaves them, one after the other; or NULL */

    const char *ahead; /* is prefetched meanwhile, at an even pace */
    int64_t ahead_bytes;
    int32_t *sums;        /* [row_count, rounded up to row_granule][IRR_SUMS_WIDTH] */
    irr_early_pass early; /* if there is one, the sums are not stored */
} irr_byte_product;

typedef struct irr_byte_product_kernels {
    void (*multiply)(const irr_byte_product *product);
    int most_vectors;
    int step_granule; /* the weights have zeros up to a multiple of this many steps */
    int row_granule;
    bool saturates;
    int early_granule; /* an early pass takes a multiple of this many columns; 0 if there is none */

    /* If not NULL, the rows must be aligned, dense and evenly spaced, in whole granules of rows and steps.
     * This copies one so; its steps lie side by side in runs of `run`. */
    void (*gather)(const uint8_t *row, const int32_t *offsets, int64_t steps, int64_t run, uint8_t *dst);

    /* NULL if no step is ever widened. Otherwise it does that to a row beforehand, into [2][steps]. */
    void (*widen)(const uint8_t *row, const int32_t *offsets, int64_t steps, int64_t run, int32_t *dst);

    /* If not NULL, a task calls these around its products. */
    void (*enter)(void), (*leave)(void);
} irr_byte_product_kernels;

IRR_DECLARE_DOT_KERNELS(irr_byte_product_kernels);
IRR_DECLARE_AMX_KERNELS(irr_byte_product_kernels);

#endif
