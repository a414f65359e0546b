#include "layers/kernels/elementwise/fold.h"
#include "layers/kernels/vector/vector.h"

/* clang-format off */
#define EACH(total, expression)                                                                              \
    for (int64_t i = 0; i < count; i++)                                                                      \
        (total) = (expression);                                                                              \
    break

/* `sum` is of the wrapping type, and `extreme` of the signed one. */
#define FOLD(sum, extreme)                                                                                   \
    switch (fold) {                                                                                          \
    case IRR_FOLD_SUM:     EACH(sum, (sum) + x[i]);                                                          \
    case IRR_FOLD_PRODUCT: EACH(sum, (sum) * x[i]);                                                          \
    case IRR_FOLD_MAX:     EACH(extreme, x[i] > (extreme) ? x[i] : (extreme));                               \
    case IRR_FOLD_MIN:     EACH(extreme, x[i] < (extreme) ? x[i] : (extreme));                               \
    default:               EACH(sum, (sum) + (x[i] < 0 ? -(wrapping)x[i] : (wrapping)x[i]));                 \
    }

#define DEFINE_FOLDS(bits)                                                                                   \
    static int64_t along_##bits(irr_fold fold, const void *src, int64_t count, int64_t total) {              \
        typedef uint##bits##_t wrapping;                                                                     \
        const int##bits##_t *x = src;                                                                        \
        wrapping sum = (wrapping)total;                                                                      \
        int##bits##_t extreme = (int##bits##_t)total;                                                        \
        FOLD(sum, extreme)                                                                                   \
        return fold >= IRR_FOLD_MAX ? extreme : (int##bits##_t)sum;                                          \
    }                                                                                                        \
    static void across_##bits(irr_fold fold, const void *restrict src, int64_t count, void *restrict totals) { \
        typedef uint##bits##_t wrapping;                                                                     \
        const int##bits##_t *x = src;                                                                        \
        FOLD(((wrapping *)totals)[i], ((int##bits##_t *)totals)[i])                                          \
    }
/* clang-format on */

DEFINE_FOLDS(32)
DEFINE_FOLDS(64)

const irr_integer_fold_kernels IRR_KERNELS(irr_integer_fold_kernels) = {{along_32, across_32},
                                                                        {along_64, across_64}};
