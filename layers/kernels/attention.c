#include "layers/kernels/attention.h"
#include "layers/kernels/vector/vector_math.h"
#include <assert.h>
#include <math.h>

enum { MOST_VECTORS = 4 };

IRR_INLINE vec weight_of(vec score, vec largest) {
    return vec_exp2((score - largest) * (float)M_LOG2E);
}

/* Where all scores are masked, their weights come out as zeros. */
IRR_INLINE vec finite_largest(vec largest) {
    return vec_select(largest == -INFINITY, vec_zero(), largest);
}

IRR_INLINE vec factor_of(vec total) {
    return vec_select(total == 0, total, 1 / total);
}

static void hide_later_keys(const irr_score_columns *columns) {
    for (int64_t key = columns->visible; key < columns->keys; key++)
        for (int64_t i = 0; i <= key - columns->visible; i += VEC_LANES) {
            float *at = columns->scores + key * columns->width + i;
            vec_store(at, vec_select(ivec_iota() <= (int32_t)(key - columns->visible - i),
                                     vec_splat(-INFINITY), vec_load(at)));
        }
}

IRR_INLINE void weigh_vectors(int vectors, const irr_score_columns *columns) {
    float *const first = columns->scores, *const end = first + columns->keys * vectors * VEC_LANES;
    vec largest[MOST_VECTORS], total[MOST_VECTORS];
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        largest[v] = vec_load(columns->factors + v * VEC_LANES);
    for (const float *row = first; row < end; row += (int64_t)vectors * VEC_LANES) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            largest[v] = vec_max(vec_load(row + v * VEC_LANES), largest[v]);
    }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        largest[v] = finite_largest(largest[v]);
        total[v] = weight_of(vec_load(columns->factors + v * VEC_LANES), largest[v]);
    }
    for (float *row = first; row < end; row += (int64_t)vectors * VEC_LANES) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const vec weight = weight_of(vec_load(row + v * VEC_LANES), largest[v]);
            vec_store(row + v * VEC_LANES, weight);
            total[v] += weight;
        }
    }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store(columns->factors + v * VEC_LANES, factor_of(total[v]));
}

static void weigh_columns(const irr_score_columns *columns) {
    assert(columns->width % VEC_LANES == 0 && columns->width <= (int64_t)MOST_VECTORS * VEC_LANES);
    assert(columns->keys - columns->visible < columns->width);
    hide_later_keys(columns);
    switch (columns->width / VEC_LANES) {
    case 1:
        weigh_vectors(1, columns);
        break;
    case 2:
        weigh_vectors(2, columns);
        break;
    case 3:
        weigh_vectors(3, columns);
        break;
    default:
        weigh_vectors(MOST_VECTORS, columns);
    }
}

static float weigh_row(float *scores, int64_t count, float sink) {
    for (int64_t i = count; i % VEC_LANES; i++)
        scores[i] = -INFINITY;
    vec largest = vec_splat(sink), total = vec_zero();
    for (int64_t i = 0; i < count; i += VEC_LANES)
        largest = vec_max(vec_load(scores + i), largest);
    largest = finite_largest(vec_splat(vec_largest(largest)));
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        const vec weight = weight_of(vec_load(scores + i), largest);
        vec_store(scores + i, weight);
        total += weight;
    }
    return factor_of(vec_sum(total) + weight_of(vec_splat(sink), largest))[0];
}

/* A vector of keys at a time; rows past the end repeat the last. */
static void score(const float *query, const irr_attention_rows *keys, float scale, float *scores) {
    for (int64_t first = 0; first < keys->count; first += VEC_LANES) {
        vec sums[VEC_LANES];
        for (int64_t i = 0; i < VEC_LANES; i++) {
            const float *key = keys->first + (first + i < keys->count ? first + i : first) * keys->stride;
            vec sum = vec_zero();
            for (int64_t k = 0; k < keys->length; k += VEC_LANES)
                sum = vec_fma(vec_load_upto(query + k, keys->length - k),
                              vec_load_upto(key + k, keys->length - k), sum);
            sums[i] = sum;
        }
        vec_store(scores + first, vec_fold(sums) * scale);
    }
}

IRR_INLINE void mix_vectors(int vectors, int64_t lanes, const float *weights,
                            const irr_attention_rows *values, int64_t first, float factor, float *dst) {
    vec sums[MOST_VECTORS] = {{0}};
    const float *row = values->first + first;
    for (int64_t i = 0; i < values->count; i++, row += values->stride) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = vec_fma(vec_splat(weights[i]), vec_load_upto(row + v * VEC_LANES, lanes), sums[v]);
    }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_upto(dst + first + v * VEC_LANES, sums[v] * factor, lanes);
}

static void mix(const float *weights, const irr_attention_rows *values, float factor, float *dst) {
    const int64_t span = (int64_t)MOST_VECTORS * VEC_LANES;
    int64_t first = 0;
    for (; first + span <= values->length; first += span)
        mix_vectors(MOST_VECTORS, VEC_LANES, weights, values, first, factor, dst);
    for (; first < values->length; first += VEC_LANES)
        mix_vectors(1, values->length - first, weights, values, first, factor, dst);
}

const irr_attention_kernels IRR_KERNELS(irr_attention_kernels) = {weigh_columns, weigh_row, score, mix};
