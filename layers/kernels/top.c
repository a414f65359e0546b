#include "layers/kernels/top.h"
#include "layers/kernels/vector/vector.h"

#include <math.h>

enum { WAYS = 8 }; /* vectors of lines, which hide each other's latency */

/* The smallest are the largest once their signs are flipped. */
IRR_INLINE vec flipped(vec x, bool smallest) {
    return (vec)((ivec)x ^ (smallest ? INT32_MIN : 0));
}

IRR_INLINE ivec beats(vec x, vec held) {
    return ~(x <= held) & (x <= INFINITY);
}

/* Each lane has its best so far, in order. */
typedef struct ladder {
    vec values[IRR_TOP_MOST],
        positions[IRR_TOP_MOST + 1]; /* so that ladders fall into different cache sets */
} ladder;

/* Element i pushes down all that it beats. The comparison is simpler if the ladder has only `numbers`. */
IRR_INLINE void climb(ladder *best, int64_t k, vec x, int64_t i, bool numbers) {
    const vec here = (vec)ivec_splat((int32_t)i);
    int64_t j = i < k ? i : k - 1;
    vec value = x, position = here; /* what rung j gets unless the newcomer passes it */
    if (i >= k) {
        const ivec enters = numbers ? x > best->values[j] : beats(x, best->values[j]);
        if (i >= 32 * k && !ivec_any(enters)) /* earlier, that is too seldom to predict */
            return;
        value = vec_select(enters, x, best->values[j]);
        position = vec_select(enters, here, best->positions[j]);
    }
    for (; j > 0; j--) {
        const vec above = best->values[j - 1], its_position = best->positions[j - 1];
        const ivec passes = numbers ? x > above : beats(x, above);
        best->values[j] = vec_select(passes, above, value);
        best->positions[j] = vec_select(passes, its_position, position);
        value = vec_select(passes, x, above);
        position = vec_select(passes, here, its_position);
    }
    best->values[0] = value;
    best->positions[0] = position;
}

static void order_by_position(ladder *best, int64_t k) {
    for (int64_t sorted = 1; sorted < k; sorted++)
        for (int64_t j = sorted; j > 0; j--) {
            const vec value = best->values[j], position = best->positions[j];
            const ivec rises = (ivec)position < (ivec)best->positions[j - 1];
            best->values[j] = vec_select(rises, best->values[j - 1], value);
            best->positions[j] = vec_select(rises, best->positions[j - 1], position);
            best->values[j - 1] = vec_select(rises, value, best->values[j - 1]);
            best->positions[j - 1] = vec_select(rises, position, best->positions[j - 1]);
        }
}

/* NaN gets onto a ladder only while that is being filled. */
static bool starts_with_numbers(const irr_top_lines *l, int64_t first) {
    ivec numbers = ivec_splat(-1);
    for (int64_t i = 0; i < l->k; i++)
        for (int64_t way = 0; way < WAYS; way++)
            numbers &= vec_load(l->src + i * l->step + first + way * VEC_LANES) <= INFINITY;
    return !ivec_any(~numbers);
}

/* For whole vectors of lines in all the ways. */
IRR_INLINE void climb_numbers(const irr_top_lines *l, int64_t first, ladder *ladders) {
    for (int64_t i = 0; i < l->length; i++)
        for (int64_t way = 0; way < WAYS; way++)
            climb(&ladders[way], l->k,
                  flipped(vec_load(l->src + i * l->step + first + way * VEC_LANES), l->smallest), i, true);
}

static void rank(const irr_top_lines *lines) {
    const irr_top_lines l = *lines;
    const int64_t width = (int64_t)WAYS * VEC_LANES;
    ladder ladders[WAYS];
    for (int64_t first = 0; first < l.count; first += width) {
        const int64_t past = first + width < l.count ? first + width : l.count;
        const bool usual = past - first == width && starts_with_numbers(lines, first);
        if (usual)
            climb_numbers(&l, first, ladders);
        for (int64_t i = 0; !usual && i < l.length; i++)
            for (int64_t line = first, way = 0; line < past; line += VEC_LANES, way++)
                climb(&ladders[way], l.k,
                      flipped(vec_load_upto(l.src + i * l.step + line, past - line), l.smallest), i, false);
        for (int64_t way = 0; l.by_position && first + way * VEC_LANES < past; way++)
            order_by_position(&ladders[way], l.k);
        for (int64_t j = 0; j < l.k && j < l.length; j++)
            for (int64_t line = first, way = 0; line < past; line += VEC_LANES, way++) {
                vec_store_upto(l.values + j * l.value_step + line,
                               flipped(ladders[way].values[j], l.smallest), past - line);
                vec_store_upto((float *)l.positions + j * l.position_step + line, ladders[way].positions[j],
                               past - line);
            }
    }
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

/* Its own inverse: floats rise as these integers do. */
static int32_t ordered(int32_t bits) {
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

static vec float_at(int32_t place) {
    return (vec)ivec_splat(ordered(place));
}

static bool enough_above(const float *maxima, int64_t groups, vec bar, int64_t k) {
    ivec counts = {0};
    for (int64_t g = 0; g < groups; g += VEC_LANES)
        counts -= vec_load(maxima + g) > bar;
    for (int lane = 0; lane < VEC_LANES; lane++)
        k -= counts[lane];
    return k <= 0;
}

/* Bisects for the highest bar that the best elements of k groups beat. */
static float find_bar(const float *src, int64_t length, int64_t k, bool smallest, float *maxima) {
    const int64_t groups = irr_top_groups(k);
    for (int64_t g = 0; g < groups; g += VEC_LANES)
        vec_store(maxima + g, vec_splat(-INFINITY));
    for (int64_t i = 0; i + groups <= length; i += groups)
        for (int64_t g = 0; g < groups; g += VEC_LANES)
            vec_store(maxima + g, vec_max(flipped(vec_load(src + i + g), smallest), vec_load(maxima + g)));
    int64_t high = ((ivec)vec_splat(INFINITY))[0], low = -high - 1;
    if (!enough_above(maxima, groups, float_at((int32_t)low), k))
        return NAN;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(enough_above(maxima, groups, float_at((int32_t)middle), k) ? &low : &high) = middle;
    }
    return flipped(float_at((int32_t)low), smallest)[0];
}

const irr_top_kernels IRR_KERNELS(irr_top_kernels) = {rank, skip, find_bar};
