#include "layers/kernels/product/compressed.h"
#include "layers/kernels/vector/dot.h"

enum {
    PANEL = 2 * VEC_LANES,
    STEP_BYTES = 2 * sizeof(vec),
    TILE_ROWS = VEC_REGISTERS * 3 / 8,
    ROW_UNIT = TILE_ROWS / 3,
    LINE = 64,
    AHEAD = 4096, /* bytes of codes that are prefetched */
    GROUP_VECTORS = IRR_MOST_GROUP / VEC_LANES,
    NIBBLES = 0x000f000f,
    LOW_BYTES = 0x00ff00ff,
    WEIGHT_RANGE = 1023 /* a group of these times words fits in 32 bits */
};

typedef int16_t words __attribute__((vector_size(2 * VEC_LANES)));
typedef int8_t bytes __attribute__((vector_size(VEC_LANES)));

IRR_INLINE int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

IRR_INLINE ivec shifted(ivec x, int bits) {
    return (ivec)((uvec)x >> bits);
}

/* The scale, and then minus the sum. */
IRR_INLINE const float *slot_facts(const char *slot, irr_slot_kind kind) {
    return (const float *)(slot + irr_slot_bytes(kind)) - 2;
}

/* ---- Activations ---- */

/* Sums of squares: of a row's elements, and of the largest in each of its groups. */
typedef struct energy {
    vec all;
    float peaks;
} energy;

/* The largest magnitude; NaN unless all are finite. */
IRR_INLINE float peak_of(const vec *x) {
    vec largest = vec_zero(), poison = vec_zero();
    IRR_UNROLL
    for (int i = 0; i < GROUP_VECTORS; i++) {
        largest = vec_max(largest, vec_abs(x[i]));
        poison += x[i] * 0.0F;
    }
    return ivec_any(poison != 0) ? __builtin_nanf("") : vec_largest(largest);
}

IRR_INLINE vec rounded_to(vec x, float peak, float range) {
    return peak > 1e-30F ? vec_round(x * (range / peak)) : vec_zero();
}

/* Words come in the order 0 2 1 3, which is how masks take pairs out of a lane of four codes. */
IRR_INLINE void round_slot(char *slot, const irr_slot_kind kind, const vec *x, energy *row) {
    const float range = kind == IRR_SLOT_WORDS ? INT16_MAX : INT8_MAX, peak = peak_of(x);
    const ivec lane = ivec_iota(), order = (lane & ~3) | (lane & 1) << 1 | (lane & 2) >> 1;
    vec sum = vec_zero();
    IRR_UNROLL
    for (int64_t i = 0; i < GROUP_VECTORS; i++) {
        const vec rounded = rounded_to(x[i], peak, range);
        const words wide = __builtin_convertvector(
            vec_truncate(kind == IRR_SLOT_WORDS ? vec_permute(rounded, order) : rounded), words);
        const bytes narrow = __builtin_convertvector(wide, bytes);
        if (kind == IRR_SLOT_WORDS)
            memcpy(slot + i * sizeof wide, &wide, sizeof wide);
        else
            memcpy(slot + i * sizeof narrow, &narrow, sizeof narrow);
        sum += rounded;
        row->all = vec_fma(x[i], x[i], row->all);
    }
    row->peaks += peak * peak;
    float *facts = (float *)slot_facts(slot, kind);
    facts[0] = peak * (1.0F / range);
    facts[1] = -vec_sum(sum);
}

static void keep_remainders(vec *x) {
    const float peak = peak_of(x);
    for (int i = 0; i < GROUP_VECTORS; i++)
        x[i] = vec_fma(rounded_to(x[i], peak, INT16_MAX), vec_splat(-peak * (1.0F / INT16_MAX)), x[i]);
}

static float fill(const irr_slots *slots, int64_t row, const float *src, int64_t depth) {
    const int64_t size = irr_slot_bytes(slots->kind);
    char *slot = slots->data + row * size;
    energy sums = {0};
    for (int64_t k = 0; k < depth; k += slots->group, slot += slots->rows * size) {
        const int64_t count = least(slots->group, depth - k);
        vec x[GROUP_VECTORS];
        IRR_UNROLL
        for (int64_t i = 0; i < IRR_MOST_GROUP; i += VEC_LANES)
            x[i / VEC_LANES] = i < count ? vec_load_upto(src + k + i, count - i) : vec_zero();
        if (slots->remainders)
            keep_remainders(x);
        if (slots->kind == IRR_SLOT_FLOATS)
            memcpy(slot, x, sizeof x);
        else if (QUADS && slots->kind == IRR_SLOT_BYTES)
            round_slot(slot, IRR_SLOT_BYTES, x, &sums);
        else
            round_slot(slot, IRR_SLOT_WORDS, x, &sums);
    }
    return sums.peaks > 0 ? sums.peaks / vec_sum(sums.all) : 0;
}

/* ---- Weights ---- */

typedef struct parameters {
    vec scale[2], zero[2];
} parameters;

/* `index` counts spans through the panels. */
IRR_INLINE parameters parameters_at(const irr_compressed *weights, int64_t index) {
    parameters at;
    IRR_UNROLL
    for (int64_t v = 0; v < 2; v++) {
        const int64_t first = index * PANEL + v * VEC_LANES;
        at.scale[v] = !weights->scales       ? vec_splat(1)
                      : weights->half_scales ? vec_load_f16((const uint16_t *)weights->scales + first)
                                             : vec_load((const float *)weights->scales + first);
        at.zero[v] = !weights->zeros       ? vec_splat(weights->centre)
                     : weights->byte_zeros ? vec_load_u8((const uint8_t *)weights->zeros + first)
                                           : vec_load((const float *)weights->zeros + first);
    }
    const int64_t ahead = (index + 8) * PANEL;
    if (weights->scales)
        __builtin_prefetch((const char *)weights->scales + ahead * (weights->half_scales ? 2 : 4));
    if (weights->zeros)
        __builtin_prefetch((const char *)weights->zeros + ahead * (weights->byte_zeros ? 1 : 4));
    return at;
}

IRR_INLINE int64_t unit_bytes(irr_codes kind) {
    return STEP_BYTES * (kind == IRR_CODES_U8 ? 2 : kind == IRR_CODES_U4 || kind == IRR_CODES_TABLE ? 1 : 4);
}

IRR_INLINE void prefetch_unit(const char *codes, const irr_codes kind) {
    IRR_UNROLL
    for (int i = 0; i < unit_bytes(kind); i += LINE)
        __builtin_prefetch(codes + AHEAD + i);
}

IRR_INLINE ivec lanes_at(const char *codes, int64_t step, int64_t v) {
    return ivec_load((const int32_t *)(codes + step * STEP_BYTES) + v * VEC_LANES);
}

IRR_INLINE vec look_up(const float *table, ivec index) {
    vec found = vec_permute(vec_load(table), index);
    IRR_UNROLL
    for (int part = VEC_LANES; part < 16; part += VEC_LANES)
        found =
            vec_select((index & (16 - VEC_LANES)) == part, vec_permute(vec_load(table + part), index), found);
    return found;
}

/* Step k of a unit of depth, for codes that are not integers. */
IRR_INLINE vec widen(const char *codes, const irr_codes kind, const float *table, int k, int64_t v) {
    if (kind == IRR_CODES_F16)
        return vec_load_f16((const uint16_t *)codes + (2 * (int64_t)k + v) * VEC_LANES);
    if (kind == IRR_CODES_TABLE)
        return look_up(table, shifted(lanes_at(codes, 0, v), k % 4 * 8 + k / 4 * 4) & 15);
    const uvec pair = (uvec)lanes_at(codes, k / 2, v);
    return (vec)(k % 2 ? pair & 0xffff0000 : pair << 16);
}

/* Adds a group's integer sum. */
IRR_INLINE vec add_group(vec total, ivec sum, const float *facts, vec scale, vec zero) {
    return vec_fma(vec_fma(zero, vec_splat(facts[1]), vec_from_int(sum)), scale * facts[0], total);
}

/* ---- One row ---- */

/* The high halves of the bytes are multiplied where they lie, in a sum of their own that is 16 times too
 * large. */
IRR_INLINE void stream_integers(const char *codes, const irr_codes kind, const char *slot, int64_t units,
                                const parameters *at, vec total[2]) {
    ivec low[2] = {{0}}, high[2] = {{0}};
    for (const char *a = slot; units--; a += 2 * IRR_DEPTH_UNIT, codes += unit_bytes(kind)) {
        const ivec pairs[] = {ivec_broadcast(a), ivec_broadcast(a + 4), ivec_broadcast(a + 8),
                              ivec_broadcast(a + 12)};
        prefetch_unit(codes, kind);
        IRR_UNROLL
        for (int v = 0; v < 2; v++) {
            const ivec first = lanes_at(codes, 0, v),
                       second = kind == IRR_CODES_U4 ? first : lanes_at(codes, 1, v);
            const int low_mask = kind == IRR_CODES_U4 ? NIBBLES : LOW_BYTES,
                      high_mask = kind == IRR_CODES_U4 ? NIBBLES << 4 : LOW_BYTES;
            low[v] = ivec_add_pairs(low[v], first & low_mask, pairs[0]);
            high[v] = ivec_add_pairs(high[v], second & high_mask, pairs[2]);
            low[v] = ivec_add_pairs(low[v], shifted(first, 8) & low_mask, pairs[1]);
            high[v] = ivec_add_pairs(high[v], shifted(second, 8) & high_mask, pairs[3]);
        }
    }
    IRR_UNROLL
    for (int v = 0; v < 2; v++)
        total[v] = add_group(total[v], low[v] + (kind == IRR_CODES_U4 ? high[v] >> 4 : high[v]),
                             slot_facts(slot, IRR_SLOT_WORDS), at->scale[v], at->zero[v]);
}

IRR_INLINE void stream_floats(const char *codes, const irr_codes kind, const float *table, const float *a,
                              int64_t units, const parameters *at, vec total[2]) {
    vec sums[2][2] = {{{0}}};
    for (; units--; a += IRR_DEPTH_UNIT, codes += unit_bytes(kind)) {
        prefetch_unit(codes, kind);
        IRR_UNROLL
        for (int i = 0; i < 2 * IRR_DEPTH_UNIT; i++) {
            vec *sum = &sums[i % 2][i / 2 % 2];
            *sum = vec_fma(widen(codes, kind, table, i / 2, i % 2), vec_splat(a[i / 2]), *sum);
        }
    }
    IRR_UNROLL
    for (int v = 0; v < 2; v++)
        total[v] = vec_fma(sums[v][0] + sums[v][1], at->scale[v], total[v]);
}

IRR_INLINE void stream_panel(const irr_compressed *weights, const irr_codes kind, int64_t panel,
                             const char *slot, int64_t slot_stride, float *sums) {
    const char *codes = weights->codes + panel * weights->panel_bytes;
    vec total[2] = {{0}};
    for (int64_t span = panel * weights->spans, k = 0; k < weights->depth; span++) {
        const parameters at = parameters_at(weights, span);
        for (const int64_t past = k + weights->span; k < past; k += weights->group, slot += slot_stride) {
            const int64_t units = least(weights->group, past - k) / IRR_DEPTH_UNIT;
            if (kind == IRR_CODES_U8 || kind == IRR_CODES_U4)
                stream_integers(codes, kind, slot, units, &at, total);
            else
                stream_floats(codes, kind, weights->table, (const float *)slot, units, &at, total);
            codes += units * unit_bytes(kind);
        }
    }
    memcpy(sums, total, sizeof total);
}

static void stream(const irr_compressed *weights, int64_t panel, int64_t panels, const irr_slots *slots,
                   int64_t row, float *sums) {
    const int64_t size = irr_slot_bytes(slots->kind), stride = slots->rows * size;
    const char *slot = slots->data + row * size;
    for (; panels--; panel++, sums += PANEL) {
        if (weights->kind == IRR_CODES_U8)
            stream_panel(weights, IRR_CODES_U8, panel, slot, stride, sums);
        else if (weights->kind == IRR_CODES_U4)
            stream_panel(weights, IRR_CODES_U4, panel, slot, stride, sums);
        else if (weights->kind == IRR_CODES_TABLE)
            stream_panel(weights, IRR_CODES_TABLE, panel, slot, stride, sums);
        else if (weights->kind == IRR_CODES_BF16)
            stream_panel(weights, IRR_CODES_BF16, panel, slot, stride, sums);
        else
            stream_panel(weights, IRR_CODES_F16, panel, slot, stride, sums);
    }
}

/* ---- Many rows ---- */

/* One group of a panel, in the form that its slots meet. */
typedef struct expanded {
    parameters at;
    ivec steps[IRR_MOST_GROUP][2];
    int64_t count;
} expanded;

IRR_INLINE void expand_integers(const char *codes, const irr_codes kind, const bool to_bytes, int64_t units,
                                expanded *group) {
    const int per_half = to_bytes ? 1 : 2,
              mask = kind == IRR_CODES_U4 ? (to_bytes ? 0x0f0f0f0f : NIBBLES) : (to_bytes ? -1 : LOW_BYTES);
    ivec(*step)[2] = group->steps;
    for (int64_t unit = 0; unit < units; unit++, codes += unit_bytes(kind), step += 2 * (int64_t)per_half) {
        prefetch_unit(codes, kind);
        IRR_UNROLL
        for (int i = 0; i < 4 * per_half; i++) {
            const int v = i % 2, half = i / 2 / per_half, within = i / 2 % per_half;
            step[i / 2][v] = kind == IRR_CODES_U4
                                 ? shifted(lanes_at(codes, 0, v), 4 * half + 8 * within) & mask
                                 : shifted(lanes_at(codes, half, v), 8 * within) & mask;
        }
    }
    group->count = step - group->steps;
    for (int v = 0; to_bytes && v < 2; v++)
        group->at.zero[v] -= (float)QUADS_CENTRE;
}

IRR_INLINE void expand_floats(const char *codes, const irr_codes kind, const float *table, int64_t units,
                              expanded *group) {
    for (int64_t unit = 0; unit < units; unit++, codes += unit_bytes(kind)) {
        prefetch_unit(codes, kind);
        IRR_UNROLL
        for (int i = 0; i < 2 * IRR_DEPTH_UNIT; i++)
            group->steps[unit * IRR_DEPTH_UNIT + i / 2][i % 2] =
                (ivec)widen(codes, kind, table, i / 2, i % 2);
    }
    group->count = units * IRR_DEPTH_UNIT;
}

IRR_INLINE ivec larger(ivec a, ivec b) {
    return (ivec)vec_select(a > b, (vec)a, (vec)b);
}

/* Floats become pairs of words, or unsigned bytes, in place. Magnitudes compare as integers, so that NaN
 * reaches the scale. */
IRR_INLINE void round_weights(expanded *group, const bool to_bytes) {
    const int64_t count = group->count;
    const float range = to_bytes ? INT8_MAX : WEIGHT_RANGE, centre = to_bytes ? 128 : 0;
    const vec magic = vec_splat(0x1.8p23F + centre); /* leaves the nearest integer in the low bits */
    for (int v = 0; v < 2; v++) {
        ivec tops[4] = {{0}};
        for (int64_t k = 0; k < count; k += 4) {
            IRR_UNROLL
            for (int i = 0; i < 4; i++)
                tops[i] = larger(tops[i], group->steps[k + i][v] & INT32_MAX);
        }
        const vec top = (vec)larger(larger(tops[0], tops[1]), larger(tops[2], tops[3]));
        const vec factor = vec_select(top > 1e-30F, range / top, vec_zero());
        for (int64_t k = 0; k < count; k += 4) {
            uvec rounded[4];
            IRR_UNROLL
            for (int i = 0; i < 4; i++)
                rounded[i] = (uvec)vec_fma((vec)group->steps[k + i][v], factor, magic);
            const uvec even = (rounded[0] & 0xffff) | rounded[2] << 16,
                       odd = (rounded[1] & 0xffff) | rounded[3] << 16;
            if (to_bytes) {
                group->steps[k / 4][v] = (ivec)(even | odd << 8);
            } else {
                group->steps[k / 2][v] = (ivec)even;
                group->steps[k / 2 + 1][v] = (ivec)odd;
            }
        }
        group->at.scale[v] *= top * (1 / range);
        group->at.zero[v] = vec_splat(to_bytes ? centre - QUADS_CENTRE : 0);
    }
    group->count /= to_bytes ? 4 : 2;
}

static void expand(const irr_compressed *weights, const char *codes, int64_t units, irr_slot_kind kind,
                   expanded *group) {
    if (weights->kind == IRR_CODES_U8 && kind == IRR_SLOT_BYTES)
        expand_integers(codes, IRR_CODES_U8, true, units, group);
    else if (weights->kind == IRR_CODES_U8)
        expand_integers(codes, IRR_CODES_U8, false, units, group);
    else if (weights->kind == IRR_CODES_U4 && kind == IRR_SLOT_BYTES)
        expand_integers(codes, IRR_CODES_U4, true, units, group);
    else if (weights->kind == IRR_CODES_U4)
        expand_integers(codes, IRR_CODES_U4, false, units, group);
    else if (weights->kind == IRR_CODES_TABLE)
        expand_floats(codes, IRR_CODES_TABLE, weights->table, units, group);
    else if (weights->kind == IRR_CODES_BF16)
        expand_floats(codes, IRR_CODES_BF16, NULL, units, group);
    else
        expand_floats(codes, IRR_CODES_F16, NULL, units, group);
    if (weights->kind > IRR_CODES_U4 && kind == IRR_SLOT_WORDS)
        round_weights(group, false);
    else if (weights->kind > IRR_CODES_U4 && QUADS == QUADS_EXACT && kind == IRR_SLOT_BYTES)
        round_weights(group, true);
}

#if !QUADS
#define ivec_add_quads ivec_add_pairs /* no slots are bytes */
#endif

IRR_INLINE ivec add_products(ivec sum, ivec weights, ivec activations, const irr_slot_kind kind) {
    if (kind == IRR_SLOT_BYTES)
        return ivec_add_quads(sum, weights, activations);
    return ivec_add_pairs(sum, weights, activations);
}

IRR_INLINE void multiply_tile(const expanded *group, const char *slots, const irr_slot_kind kind,
                              const int rows, float *sums) {
    const int64_t size = irr_slot_bytes(kind);
    ivec whole[TILE_ROWS * 2];
    vec real[TILE_ROWS * 2];
    IRR_UNROLL
    for (int i = 0; i < rows * 2; i++) {
        whole[i] = (ivec){0};
        real[i] = vec_zero();
    }
    const ivec(*step)[2] = group->steps, (*past)[2] = step + group->count;
    const char *a = slots;
    do {
        const ivec right[] = {(*step)[0], (*step)[1]};
        IRR_UNROLL
        for (int i = 0; i < rows * 2; i++) {
            const ivec left = ivec_broadcast(a + i / 2 * size);
            if (kind == IRR_SLOT_FLOATS)
                real[i] = vec_accumulate(real[i], (vec)left, (vec)right[i % 2]);
            else
                whole[i] = add_products(whole[i], right[i % 2], left, kind);
        }
        a += sizeof(int32_t);
    } while (++step < past);
    const parameters at = group->at;
    IRR_UNROLL
    for (int64_t i = 0; i < (int64_t)rows * 2; i++) {
        const vec before = vec_load(sums + i * VEC_LANES);
        vec_store(sums + i * VEC_LANES,
                  kind == IRR_SLOT_FLOATS
                      ? vec_fma(real[i], at.scale[i % 2], before)
                      : add_group(before, whole[i], slot_facts(slots + i / 2 * size, kind), at.scale[i % 2],
                                  at.zero[i % 2]));
    }
}

IRR_INLINE void multiply_group(const expanded *group, const char *slots, const irr_slot_kind kind,
                               int64_t rows, float *sums) {
    int64_t row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        multiply_tile(group, slots + row * irr_slot_bytes(kind), kind, TILE_ROWS, sums + row * PANEL);
    for (; row < rows; row += ROW_UNIT)
        multiply_tile(group, slots + row * irr_slot_bytes(kind), kind, ROW_UNIT, sums + row * PANEL);
}

static void multiply(const irr_compressed *weights, int64_t panel, const irr_slots *slots, int64_t row,
                     int64_t rows, float *sums) {
    const int64_t size = irr_slot_bytes(slots->kind);
    const char *codes = weights->codes + panel * weights->panel_bytes, *slot = slots->data + row * size;
    expanded group;
    memset(sums, 0, (size_t)rows * PANEL * sizeof *sums);
    for (int64_t k = 0; k < weights->depth; k += weights->group, slot += slots->rows * size) {
        const int64_t units = least(weights->group, weights->depth - k) / IRR_DEPTH_UNIT;
        group.at = parameters_at(weights, panel * weights->spans + k / weights->span);
        expand(weights, codes, units, slots->kind, &group);
        codes += units * unit_bytes(weights->kind);
        if (slots->kind == IRR_SLOT_FLOATS)
            multiply_group(&group, slot, IRR_SLOT_FLOATS, rows, sums);
        else if (QUADS && slots->kind == IRR_SLOT_BYTES)
            multiply_group(&group, slot, IRR_SLOT_BYTES, rows, sums);
        else
            multiply_group(&group, slot, IRR_SLOT_WORDS, rows, sums);
    }
}

const irr_compressed_kernels IRR_DOT_KERNELS(irr_compressed_kernels) = {
    .panel = PANEL,
    .row_unit = ROW_UNIT,
    .byte_codes = QUADS == QUADS_EXACT ? ~0 : (QUADS == QUADS_SATURATE) << IRR_CODES_U4,
    .fill = fill,
    .stream = stream,
    .multiply = multiply};
