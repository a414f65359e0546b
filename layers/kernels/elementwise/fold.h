/* Folds of contiguous i32 or i64, of any count. Sums and products wrap, and there is no fold of squares. */
#ifndef IRR_KERNELS_FOLD_H
#define IRR_KERNELS_FOLD_H

#include "layers/kernels/lines.h"

typedef struct irr_integer_folds {
    /* Returns `total` with all the elements taken in. */
    int64_t (*along)(irr_fold fold, const void *src, int64_t count, int64_t total);
    /* Takes each element into a total of its own. */
    void (*across)(irr_fold fold, const void *src, int64_t count, void *totals);
} irr_integer_folds;

typedef struct irr_integer_fold_kernels {
    irr_integer_folds i32, i64;
} irr_integer_fold_kernels;

IRR_DECLARE_KERNELS(irr_integer_fold_kernels);

#endif
