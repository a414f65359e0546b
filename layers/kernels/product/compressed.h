/* Products with a matrix that stays compressed up to the registers: sums[row][column] = a[row] .
 * weights[column].
 *
 * The weights lie in panels of two vectors of columns. A panel goes down the depth in steps, each with a
 * 32-bit lane per column, so no sum runs across a vector. The activations are cut into groups along the
 * depth; each group of each row fills a slot, as floats or as integers with a scale of their own. Slots are
 * [group][row]. */
#ifndef IRR_KERNELS_COMPRESSED_H
#define IRR_KERNELS_COMPRESSED_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* What a lane holds. */
typedef enum irr_codes {
    IRR_CODES_U8,    /* four steps of depth */
    IRR_CODES_U4,    /* eight: byte i has step i in its low half, and step i + 4 in its high half */
    IRR_CODES_TABLE, /* likewise, as places in a table of floats */
    IRR_CODES_BF16,  /* two */
    IRR_CODES_F16    /* there are no lanes: the panel is [depth][columns] */
} irr_codes;

typedef enum irr_slot_kind { IRR_SLOT_FLOATS, IRR_SLOT_WORDS, IRR_SLOT_BYTES } irr_slot_kind;

enum {
    IRR_DEPTH_UNIT = 8, /* depths, spans and groups are multiples of this */
    IRR_MOST_GROUP = 64,
    IRR_MOST_PANEL = 32
};

/* Its elements, their scale, and their sum. */
static inline int64_t irr_slot_bytes(irr_slot_kind kind) {
    return (IRR_MOST_GROUP << (IRR_SLOT_BYTES - kind)) + 2 * (int64_t)sizeof(float);
}

/* A weight is (code - zero) * scale. Padding holds finite numbers. */
typedef struct irr_compressed {
    irr_codes kind;
    int group;           /* divides the span, unless there is only one */
    int64_t depth;       /* padded */
    int64_t span, spans; /* the depth that shares a scale and a zero, and how many of those a column has */
    int64_t panel_bytes;
    const char *codes;
    const void *scales; /* [panel][span][column], f16 or f32; NULL for 1 */
    const void *zeros;  /* likewise, u8 or f32, for integer codes; NULL for `centre` */
    bool half_scales, byte_zeros;
    float centre;
    const float *table;
} irr_compressed;

typedef struct irr_slots {
    irr_slot_kind kind;
    int group;
    int64_t rows; /* in all, with padding */
    char *data;
    bool remainders; /* of words: they hold what rounding to words leaves out */
} irr_slots;

typedef struct irr_compressed_kernels {
    int panel;    /* columns */
    int row_unit; /* multiply() takes multiples of this many rows, and is quickest for three times as many */
    int byte_codes; /* bit k: codes of kind k can meet slots of bytes */

    /* Fills the slots of one row from `depth` floats, and zeros after them. For integers, returns the share
     * of the row's sum of squares that the largest elements of its groups have. */
    float (*fill)(const irr_slots *slots, int64_t row, const float *src, int64_t depth);

    /* One row by consecutive panels, at the speed of memory. Slots are words for integer codes, else floats.
     */
    void (*stream)(const irr_compressed *weights, int64_t panel, int64_t panels, const irr_slots *slots,
                   int64_t row, float *sums);

    /* Many rows by one panel; the rows of `sums` are a panel apart. Integer codes cannot meet floats. Other
     * codes are rounded to 11 bits to meet words, and to 8 to meet bytes. */
    void (*multiply)(const irr_compressed *weights, int64_t panel, const irr_slots *slots, int64_t row,
                     int64_t rows, float *sums);
} irr_compressed_kernels;

IRR_DECLARE_DOT_KERNELS(irr_compressed_kernels);

#endif
