#include "layers/kernels/listed_attention.h"
#include "layers/kernels/vector/vector_math.h"

#include <math.h>

/* A vector of scores is those of all queries for each of TOKENS tokens. */
enum { QUERIES = IRR_LISTED_QUERIES, TOKENS = VEC_LANES / QUERIES, MOST_VECTORS = VEC_REGISTERS / 8 };

IRR_INLINE void add_products(const irr_listed_attention *job, const float *const keys[TOKENS], int64_t k,
                             int64_t lanes, vec sums[VEC_LANES]) {
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        sums[i] = vec_fma(vec_load_upto(job->queries[i % QUERIES] + k, lanes),
                          vec_load_upto(keys[i / QUERIES] + k, lanes), sums[i]);
}

/* Lanes past the last token are -infinity. */
IRR_INLINE vec score(const irr_listed_attention *job, int64_t first) {
    const int64_t left = job->count - first;
    const float *keys[TOKENS];
    vec sums[VEC_LANES];
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        sums[i] = vec_zero();
    IRR_UNROLL
    for (int i = 0; i < TOKENS; i++)
        keys[i] = job->keys + job->tokens[first + (i < left ? i : 0)] * job->depth;
    int64_t k = 0;
    for (; k + VEC_LANES <= job->depth; k += VEC_LANES)
        add_products(job, keys, k, VEC_LANES, sums);
    if (k < job->depth)
        add_products(job, keys, k, job->depth % VEC_LANES, sums);
    return vec_select(ivec_iota() < (int32_t)(left < TOKENS ? left * QUERIES : VEC_LANES),
                      vec_fold(sums) * job->scale, vec_splat(-INFINITY));
}

IRR_INLINE vec weight_of(vec scores, vec largest) {
    return vec_exp2((scores - largest) * (float)M_LOG2E);
}

/* Leaves e^(score - the query's largest), and returns 1 over each query's sum of them. */
static vec weigh(const irr_listed_attention *job) {
    const vec sinks = vec_permute(vec_load_upto(job->sinks, QUERIES), ivec_iota() % QUERIES);
    vec largest = sinks, total = vec_zero();
    for (int64_t i = 0; i < job->count; i += TOKENS) {
        const vec scores = score(job, i);
        vec_store(job->scores + i * QUERIES, scores);
        largest = vec_max(scores, largest);
    }
    for (int step = QUERIES; step < VEC_LANES; step *= 2)
        largest = vec_max(largest, vec_permute(largest, ivec_iota() ^ step));
    largest = vec_select(largest == -INFINITY, vec_zero(), largest);
    for (int64_t i = 0; i < job->count; i += TOKENS) {
        const vec weights = weight_of(vec_load(job->scores + i * QUERIES), largest);
        vec_store(job->scores + i * QUERIES, weights);
        total += weights;
    }
    for (int step = QUERIES; step < VEC_LANES; step *= 2)
        total += vec_permute(total, ivec_iota() ^ step);
    total += weight_of(sinks, largest);
    return vec_select(total == 0, total, 1 / total);
}

IRR_INLINE void mix(const irr_listed_attention *job, int vectors, int64_t first, int64_t lanes, vec factors) {
    vec sums[QUERIES * MOST_VECTORS];
    IRR_UNROLL
    for (int i = 0; i < QUERIES * vectors; i++)
        sums[i] = vec_zero();
    for (int64_t t = 0; t < job->count; t++) {
        const float *row = job->values + job->tokens[t] * job->width + first,
                    *weights = job->scores + t * QUERIES;
        IRR_UNROLL
        for (int64_t i = 0; i < (int64_t)QUERIES * vectors; i++)
            sums[i] = vec_fma(vec_splat(weights[i % QUERIES]),
                              vec_load_upto(row + i / QUERIES * VEC_LANES, lanes), sums[i]);
    }
    IRR_UNROLL
    for (int64_t i = 0; i < (int64_t)QUERIES * vectors; i++)
        vec_store_upto(job->dst[i % QUERIES] + first + i / QUERIES * VEC_LANES,
                       sums[i] * factors[i % QUERIES], lanes);
}

static void attend(const irr_listed_attention *job) {
    const int64_t span = (int64_t)MOST_VECTORS * VEC_LANES;
    const vec factors = weigh(job);
    int64_t first = 0;
    for (; first + span <= job->width; first += span)
        mix(job, MOST_VECTORS, first, VEC_LANES, factors);
    for (; first < job->width; first += VEC_LANES)
        mix(job, 1, first, job->width - first, factors);
}

const irr_listed_attention_kernels IRR_KERNELS(irr_listed_attention_kernels) = {attend};
