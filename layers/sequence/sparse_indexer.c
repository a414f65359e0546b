/* SparseAttentionIndexer: lists, for each query, the complete blocks of keys before it that score best. A
 * score is the weighted sum, over a group of heads, of the positive part of query times block key. */
#include "layers/common/ranking.h"
#include "layers/kernels/attention.h"
#include "layers/product/product.h"
#include "layers/sequence/key_blocks.h"

enum { QUERY, BLOCK_KEYS, LENGTHS, WEIGHTS };
enum { BLOCKS, BLOCK_COUNTS };

typedef struct indexer_params {
    int64_t key_block;
} indexer_params;

static irr_status infer_indexer(irr_node *node) {
    indexer_params *p = node->params;
    const int64_t *q = node->in[QUERY]->dims, blocks = node->in[BLOCK_KEYS]->dims[1];
    int64_t budget = 0, lists = 1;
    IRR_TRY(irr_attr_key_block(node, &p->key_block));
    IRR_TRY(irr_attr_require(node, "token_budget"));
    IRR_TRY(irr_attr_int_array(node, "token_budget", 1, 1, INT32_MAX, &budget));
    IRR_TRY(irr_attr_int_array(node, "num_selection_heads", 1, 1, INT32_MAX, &lists));
    IRR_TRY(irr_require_floats(node->in[QUERY], 4, "the query"));
    IRR_REQUIRE(q[1] % lists == 0, "num_selection_heads must divide the heads of the query");
    IRR_TRY(irr_expect_float(node, BLOCK_KEYS));
    IRR_TRY(irr_expect_shape(node, BLOCK_KEYS, 3, (int64_t[]){q[0], blocks, q[3]}));
    IRR_TRY(irr_expect_key_lengths(node, LENGTHS));
    if (node->input_count > WEIGHTS) {
        IRR_TRY(irr_expect_float(node, WEIGHTS));
        IRR_TRY(irr_expect_shape(node, WEIGHTS, 3, (int64_t[]){q[0], q[2], q[1]}));
    }
    node->scratch_bytes = (blocks + IRR_ATTENTION_WIDTH) * (int64_t)(sizeof(int64_t) + 2 * sizeof(float));
    const int64_t dims[] = {q[0], lists, q[2], budget / p->key_block};
    IRR_TRY(irr_value_set(node->out[BLOCKS], IRR_I32, 4, dims));
    return irr_value_set(node->out[BLOCK_COUNTS], IRR_I32, 3, dims);
}

static bool is_worse(const void *scores, int64_t a, int64_t b) {
    const float x = ((const float *)scores)[a], y = ((const float *)scores)[b];
    return x < y || (x == y && a > b);
}

typedef struct indexer_job {
    const irr_call *call;
    const irr_attention_kernels *kernels; /* NULL for the plain loop */
} indexer_job;

static void score_blocks(const indexer_job *job, int64_t row, int64_t visible, float *scores,
                         float *products) {
    const irr_call *call = job->call;
    const int64_t *q = call->node->in[QUERY]->dims, lists = call->node->out[BLOCKS]->dims[1],
                  heads = q[1] / lists;
    const int64_t sequence = row / q[2] / lists, first_head = row / q[2] % lists * heads, step = row % q[2];
    const float *keys =
        (const float *)call->in[BLOCK_KEYS] + sequence * call->node->in[BLOCK_KEYS]->dims[1] * q[3];
    memset(scores, 0, (size_t)visible * sizeof *scores);
    for (int64_t head = first_head; head < first_head + heads; head++) {
        const float weight = call->node->input_count > WEIGHTS
                                 ? ((const float *)call->in[WEIGHTS])[(sequence * q[2] + step) * q[1] + head]
                                 : 1;
        const float *query = (const float *)call->in[QUERY] + ((sequence * q[1] + head) * q[2] + step) * q[3];
        if (job->kernels)
            job->kernels->score(query, &(irr_attention_rows){keys, q[3], visible, q[3]}, 1, products);
        else
            irr_product_row(query, 1, keys, &(irr_matrices){.row = 1, .column = q[3]}, q[3], visible,
                            products);
        for (int64_t block = 0; block < visible; block++)
            scores[block] += weight * (products[block] > 0 ? products[block] : 0);
    }
}

/* A list is best first, and filled up with -1. */
static void select_blocks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const indexer_job *job = argument;
    const irr_call *call = job->call;
    const int64_t *dims = call->node->out[BLOCKS]->dims, blocks = call->node->in[BLOCK_KEYS]->dims[1];
    int64_t *best = scratch;
    float *scores = (float *)(best + blocks);
    for (int64_t row = begin; row < end; row++) {
        const int64_t tokens =
            irr_key_length(call, LENGTHS, row / dims[2] / dims[1]) - dims[2] + row % dims[2] + 1;
        const int64_t visible =
            irr_clamp(tokens / ((const indexer_params *)call->node->params)->key_block, 0, blocks);
        const int64_t count = irr_min(visible, dims[3]);
        score_blocks(job, row, visible, scores, scores + blocks);
        for (int64_t i = 0; i < count; i++)
            best[i] = i;
        irr_heap_make(best, count, is_worse, scores);
        for (int64_t block = count; count && block < visible; block++)
            if (is_worse(scores, best[0], block)) {
                best[0] = block;
                irr_heap_sink(best, count, is_worse, scores);
            }
        irr_heap_sort(best, count, is_worse, scores);
        for (int64_t i = 0; i < dims[3]; i++)
            ((int32_t *)call->out[BLOCKS])[row * dims[3] + i] = i < count ? (int32_t)best[i] : -1;
        ((int32_t *)call->out[BLOCK_COUNTS])[row] = (int32_t)count;
    }
}

static double list_cycles(const irr_node *node) {
    const double keys = (double)node->in[BLOCK_KEYS]->dims[1],
                 heads = (double)node->in[QUERY]->dims[1] / (double)node->out[BLOCKS]->dims[1];
    return irr_cycles(
        node, (irr_work){.vector_steps =
                             keys * heads * ((double)node->in[QUERY]->dims[3] / irr_node_lanes(node) + 2),
                         .scalar_steps = 4 * keys});
}

static irr_status run_with(const irr_call *call, const irr_attention_kernels *kernels) {
    IRR_TRY(irr_check_key_lengths(call, LENGTHS, INT32_MAX));
    irr_parallel(call, irr_count(call->node->out[BLOCK_COUNTS]), list_cycles(call->node), select_blocks,
                 &(indexer_job){call, kernels});
    return IRR_OK;
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, NULL);
}

static irr_status run_vectors(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_attention_kernels, irr_node_features(call->node)));
}

static void offer_indexer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "single-queries", .run = run_vectors};
    irr_offer_add(
        offers,
        (irr_offer){.impl = &impl, .cost = (double)irr_count(node->out[BLOCK_COUNTS]) * list_cycles(node)});
}

const irr_op irr_sparse_indexer_ops[] = {
    {.type = "SparseAttentionIndexer",
     .min_inputs = 3,
     .max_inputs = 4,
     .min_outputs = 2,
     .max_outputs = 2,
     .params_size = sizeof(indexer_params),
     .infer = infer_indexer,
     .reference = run_reference,
     .offer = offer_indexer},
    {0},
};
