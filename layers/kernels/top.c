#include "layers/kernels/top.h"
#include "layers/kernels/vector/vector.h"

#include <math.h>

/* The smallest are the largest once their signs are flipped. */
IRR_INLINE vec flipped(vec x, bool smallest) {
    return (vec)((ivec)x ^ (smallest ? INT32_MIN : 0));
}

IRR_INLINE ivec beats(vec x, vec held) {
    return ~(x <= held) & (x <= INFINITY);
}

/* Each lane keeps its best in order. A newcomer pushes down all that it beats. */
static void rank_lanes(const irr_top_lines *given, int64_t line, int64_t lanes) {
    const irr_top_lines l = *given;
    vec values[IRR_TOP_MOST], positions[IRR_TOP_MOST];
    for (int64_t i = 0; i < l.length; i++) {
        const vec x = flipped(vec_load_upto(l.src + i * l.step + line, lanes), l.smallest);
        const vec here = (vec)ivec_splat((int32_t)i);
        int64_t j = i < l.k ? i : l.k - 1;
        vec value = x, position = here; /* what slot j gets unless the newcomer passes it */
        if (i >= l.k) {
            const ivec enters = beats(x, values[j]);
            if (i >= 16 * l.k && !ivec_any(enters)) /* earlier, that is too seldom to predict */
                continue;
            value = vec_select(enters, x, values[j]);
            position = vec_select(enters, here, positions[j]);
        }
        for (; j > 0; j--) {
            const vec above = values[j - 1], its_position = positions[j - 1];
            const ivec passes = beats(x, above);
            values[j] = vec_select(passes, above, value);
            positions[j] = vec_select(passes, its_position, position);
            value = vec_select(passes, x, above);
            position = vec_select(passes, here, its_position);
        }
        values[0] = value;
        positions[0] = position;
    }
    for (int64_t j = 0; j < l.k && j < l.length; j++) {
        vec_store_upto(l.values + j * l.count + line, flipped(values[j], l.smallest), lanes);
        vec_store_upto((float *)l.positions + j * l.count + line, positions[j], lanes);
    }
}

static void rank(const irr_top_lines *lines) {
    for (int64_t line = 0; line < lines->count; line += VEC_LANES)
        rank_lanes(lines, line, lines->count - line);
}

static int64_t skip(const float *src, int64_t length, float bar, bool smallest) {
    const vec held = flipped(vec_splat(bar), smallest);
    int64_t i = 0;
    for (; i + VEC_LANES <= length; i += VEC_LANES) {
        const ivec better = beats(flipped(vec_load(src + i), smallest), held);
        if (ivec_any(better))
            return i - (int64_t)vec_largest(
                           vec_select(better, vec_from_int(-ivec_iota()), vec_splat(-VEC_LANES)));
    }
    return i;
}

const irr_top_kernels IRR_KERNELS(irr_top_kernels) = {rank, skip};
