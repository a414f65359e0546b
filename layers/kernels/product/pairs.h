/* The product of gemm.h on 16-bit codes, two steps of depth to a multiplication. Results do not depend on how
 * its rows and columns are cut up. There are three formats.
 *
 * i16    Each row of A and each column of B has a scale of its own, which gives its codes a Euclidean norm
 *        just below 2^15: no code and no sum can then overflow. A row or column with a value that is not
 *        finite gives NaN throughout. Step k of A is multiplied by balance[k], and that of B divided by it.
 *        With the weights' own sizes there, a large feature that has small weights takes no bits from the
 *        others. Pair j holds steps j and j + the number of pairs.
 * bf16   Values are rounded. Pair j holds steps 2j and 2j + 1.
 * split  Each value is the exact sum of three bf16 terms, or of two if B was f16. Only products below 2^-24
 * of the whole are left out, which is as accurate as f32. A value of A that is not finite stays whole in its
 * last term, which meets only the first of B, so it acts as in f32. One of B may give NaN. */
#ifndef IRR_KERNELS_PAIRS_H
#define IRR_KERNELS_PAIRS_H

#include "layers/kernels/product/gemm.h"

/* Moved as the bits of a float. A row of A is [term][pair], and a panel of B [term][pair][width]. */
typedef float irr_pair;

typedef struct irr_pair_form {
    int64_t depth, pairs; /* the pairs end in zeros, up to the kernels' granule */
    int a_terms, b_terms;
    int64_t stride; /* from one row of codes to the next */
} irr_pair_form;

/* Long rows take an odd number of cache lines, to fall into different sets. */
static inline irr_pair_form irr_pair_form_of(int64_t depth, int granule, int a_terms, int b_terms) {
    const int64_t pairs = ((depth + 1) / 2 + granule - 1) / granule * granule,
                  lines = (pairs * a_terms + 15) / 16;
    return (irr_pair_form){depth, pairs, a_terms, b_terms, (lines < 8 ? lines : lines | 1) * 16};
}

enum {
    IRR_I16_MOST_DEPTH = 1 << 15, /* the error grows with its root, and would pass that of bf16 */
    IRR_I16_SLACK = 16,           /* floats that can be read past the end of a balance */
    IRR_I16_GROUP = 2048          /* floats of short rows that are encoded together */
};

/* The room for encoding rows as i16. */
static inline int64_t irr_i16_coding_floats(int64_t depth) {
    return ((depth > IRR_I16_GROUP ? depth : IRR_I16_GROUP) + 15) / 16 * 16 + 2L * IRR_I16_SLACK;
}

/* Rows [begin, end) of a product, and their codes. */
typedef struct irr_pair_rows {
    const irr_pair_form *form;
    int64_t begin, end;
    irr_pair *codes;

    /* For encoding. With `offsets`, they come in runs of this many contiguous floats. */
    int64_t run;

    /* For multiplying: the pairs to sum over, from `codes` and from the product's `b`. Unless they are all,
     * the product has one panel. */
    int64_t pairs;
    bool prefetches_rows; /* B stays cached, so it is the next rows of A and C that are prefetched */

    /* For bf16 in vectors, if not NULL: pair k of row m is m * step + offsets[k] 16-bit codes in. */
    const int32_t *offsets;
    int64_t step;

    /* For i16. The scales start at row `begin` and at the product's first column; the latter are padded. */
    const float *balance, *column_scales;
    float *row_scales, *room;
} irr_pair_rows;

/* Steps [k, k + count) of a panel of B. For bf16, k is even. */
typedef struct irr_pair_steps {
    const irr_pair_form *form;
    const float *floats; /* [count][width] */
    int64_t k, count, width;
    irr_pair *panel;
    const float *balance; /* for i16: that of step 0 */
    float *scales;        /* for i16: [width] */
} irr_pair_steps;

typedef struct irr_pair_coder {
    void (*rows)(const irr_gemm *product, const irr_pair_rows *rows);

    /* All the steps of a panel go through it in order. */
    void (*steps)(const irr_pair_steps *steps);

    /* Only for i16. The steps first go through `measure`, which sets the scales. */
    void (*measure)(const irr_pair_steps *steps);

    /* Likewise: sums[i] += |src[row * stride + i]| for i < count. `sums` has room for whole vectors. */
    void (*add_magnitudes)(const void *src, bool is_f16, int64_t rows, int64_t stride, int64_t count,
                           float *sums);

    /* Only for bf16: `count` pixels of `width` floats, `stride` apart, become adjacent codes. */
    void (*line)(const float *src, int64_t stride, int64_t count, int64_t width, uint16_t *codes);
} irr_pair_coder;

typedef struct irr_pair_kernels {
    const irr_pair_coder *coder; /* NULL on a target that would gain nothing */
    int granule;                 /* of pairs, and of the rows of codes that are read, whatever they hold */

    /* The product's own A is not read. Its C is contiguous along a row. */
    void (*multiply)(const irr_gemm *product, const irr_pair_rows *rows);
} irr_pair_kernels;

typedef irr_pair_coder irr_i16_coder;
typedef irr_pair_kernels irr_i16_kernels, irr_bf16_kernels;
IRR_DECLARE_KERNELS(irr_i16_coder);
IRR_DECLARE_DOT_KERNELS(irr_i16_kernels);

/* Those of a folder bf16/ are compiled for AVX512-BF16 alone. Only AMX multiplies several terms. */
extern const irr_pair_coder irr_bf16_coder;
extern const irr_bf16_kernels irr_bf16_kernels_avx512;
IRR_DECLARE_AMX_KERNELS(irr_bf16_kernels);

#ifdef __x86_64__
#define IRR_BF16_KERNELS_FOR(features)                                                                       \
    ((features)&IRR_CPU_QUICK_BF16 && !((features)&IRR_CPU_AMX)                                              \
         ? &irr_bf16_kernels_avx512                                                                          \
         : IRR_AMX_KERNELS_FOR(irr_bf16_kernels, features))
#else
#define IRR_BF16_KERNELS_FOR(features) IRR_AMX_KERNELS_FOR(irr_bf16_kernels, features)
#endif

#endif
