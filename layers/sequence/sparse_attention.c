/* SparseAttention: each query attends to the blocks of keys that are listed for it and, if causal, to the
 * block that is still open at its position. */
#include "layers/kernels/listed_attention.h"
#include "layers/product/product.h"
#include "layers/sequence/key_blocks.h"

#include <math.h>

enum { QUERY, KEY, VALUE, BLOCKS, BLOCK_COUNTS, LENGTHS, SCALE, SINKS };

typedef struct sparse_params {
    int64_t key_block, query_block;
    bool causal;
} sparse_params;

static irr_status check_operands(const irr_node *node, const sparse_params *p) {
    const int64_t *q = node->in[QUERY]->dims, *k = node->in[KEY]->dims, *lists = node->in[BLOCKS]->dims;
    for (int port = QUERY; port <= VALUE; port++)
        IRR_TRY(irr_require_floats(node->in[port], 4, "each of query, key and value"));
    IRR_TRY(irr_expect_shape(node, KEY, 4, (int64_t[]){q[0], k[1], k[2], q[3]}));
    IRR_TRY(irr_expect_shape(node, VALUE, 4, (int64_t[]){q[0], k[1], k[2], node->in[VALUE]->dims[3]}));
    for (int port = BLOCKS; port <= BLOCK_COUNTS; port++) {
        IRR_TRY(irr_expect_integer(node, port));
        IRR_TRY(irr_expect_shape(node, port, port == BLOCKS ? 4 : 3,
                                 (int64_t[]){q[0], lists[1], irr_ceil_div(q[2], p->query_block), lists[3]}));
    }
    IRR_REQUIRE(k[1] && lists[1] && q[1] % k[1] == 0 && q[1] % lists[1] == 0,
                "the heads of the keys and of the lists of blocks must divide those of the query");
    for (int port = SCALE; port < node->input_count; port++) {
        IRR_TRY(irr_expect_float(node, port));
        IRR_TRY(port == SCALE ? irr_expect_one_element(node, port) : irr_expect_shape(node, port, 1, &q[1]));
    }
    return node->input_count > LENGTHS ? irr_expect_key_lengths(node, LENGTHS) : IRR_OK;
}

static irr_status infer_sparse(irr_node *node) {
    sparse_params *p = node->params;
    const int64_t *q = node->in[QUERY]->dims, keys = node->in[KEY]->dims[2];
    *p = (sparse_params){.query_block = 1, .causal = true};
    IRR_TRY(irr_attr_key_block(node, &p->key_block));
    IRR_TRY(irr_attr_int_array(node, "query_block_size", 1, 1, INT32_MAX, &p->query_block));
    IRR_TRY(irr_attr_bool(node, "causal", &p->causal));
    IRR_TRY(check_operands(node, p));
    node->scratch_bytes =
        irr_size_mul(keys + 4, sizeof(int64_t) + IRR_LISTED_QUERIES * sizeof(float) + sizeof(bool));
    return irr_value_set(node->out[0], IRR_F32, 4, (int64_t[]){q[0], q[1], q[2], node->in[VALUE]->dims[3]});
}

/* The tokens that one query attends to. */
typedef struct token_list {
    int64_t *tokens, count;
    bool *listed;    /* by block, so that one that is named twice counts once */
    int64_t visible; /* tokens from this one on are left out */
} token_list;

static void add_block(token_list *list, int64_t block, int64_t size) {
    if (block < 0 || block >= irr_ceil_div(list->visible, size) || list->listed[block])
        return;
    list->listed[block] = true;
    for (int64_t token = block * size; token < irr_min((block + 1) * size, list->visible); token++)
        list->tokens[list->count++] = token;
}

static void list_tokens(const irr_call *call, int64_t row, token_list *list) {
    const sparse_params *p = call->node->params;
    const int64_t room = call->node->in[BLOCKS]->dims[3];
    memset(list->listed, 0, (size_t)irr_ceil_div(list->visible, p->key_block));
    for (int64_t i = 0; i < irr_min(irr_index_at(call, BLOCK_COUNTS, row, 0), room); i++)
        add_block(list, irr_index_at(call, BLOCKS, row * room + i, 0), p->key_block);
    if (p->causal)
        add_block(list, list->visible / p->key_block, p->key_block);
}

/* A query with nothing to attend to gives zeros. */
static void attend_plainly(const irr_listed_attention *job, int query) {
    float top = job->sinks[query], *scores = job->scores;
    for (int64_t i = 0; i < job->count; i++) {
        irr_product_row(job->queries[query], 1, job->keys + job->tokens[i] * job->depth,
                        &(irr_matrices){.row = 1}, job->depth, 1, &scores[i]);
        scores[i] *= job->scale;
        top = scores[i] > top ? scores[i] : top;
    }
    double sum = expf(job->sinks[query] - top);
    for (int64_t i = 0; i < job->count; i++)
        sum += scores[i] = expf(scores[i] - top);
    memset(job->dst[query], 0, (size_t)job->width * sizeof(float));
    for (int64_t i = 0; i < job->count; i++)
        irr_add_multiple(job->dst[query], scores[i] / (float)sum, job->values + job->tokens[i] * job->width,
                         job->width);
}

/* How many heads in a row have the same keys and the same list. */
static int64_t heads_alike(const irr_node *node) {
    const int64_t heads = node->in[QUERY]->dims[1];
    int64_t a = heads / node->in[KEY]->dims[1], b = heads / node->in[BLOCKS]->dims[1];
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return irr_max(a, 1);
}

typedef struct sparse_job {
    const irr_call *call;
    int64_t heads;                               /* that are alike */
    const irr_listed_attention_kernels *kernels; /* NULL for the plain loop */
} sparse_job;

static void attend(const sparse_job *all, int64_t sequence, int64_t first_head, int64_t step, void *scratch) {
    const irr_call *call = all->call;
    const irr_node *node = call->node;
    const sparse_params *p = node->params;
    const int64_t *q = node->in[QUERY]->dims, *v = node->in[VALUE]->dims, *lists = node->in[BLOCKS]->dims;
    const int64_t length = node->input_count > LENGTHS ? irr_key_length(call, LENGTHS, sequence) : v[2];
    const int64_t first_key = (sequence * v[1] + first_head / (q[1] / v[1]) + 1) * v[2] - length;
    float *scores = (float *)((int64_t *)scratch + v[2]);
    token_list list = {scratch, 0, (bool *)(scores + IRR_LISTED_QUERIES * (v[2] + 4)),
                       p->causal ? irr_max(length - q[2] + step + 1, 0) : length};
    list_tokens(call,
                (sequence * lists[1] + first_head / (q[1] / lists[1])) * lists[2] + step / p->query_block,
                &list);
    irr_listed_attention job = {.keys = (const float *)call->in[KEY] + first_key * q[3],
                                .values = (const float *)call->in[VALUE] + first_key * v[3],
                                .depth = q[3],
                                .width = v[3],
                                .tokens = list.tokens,
                                .count = list.count,
                                .scale = node->input_count > SCALE ? *(const float *)call->in[SCALE]
                                                                   : 1 / sqrtf((float)q[3]),
                                .scores = scores};
    for (int64_t done = 0; done < all->heads; done += IRR_LISTED_QUERIES) {
        for (int i = 0; i < IRR_LISTED_QUERIES; i++) {
            const int64_t head = first_head + irr_min(done + i, all->heads - 1),
                          row = (sequence * q[1] + head) * q[2] + step;
            job.queries[i] = (const float *)call->in[QUERY] + row * q[3];
            job.sinks[i] = node->input_count > SINKS ? ((const float *)call->in[SINKS])[head] : -INFINITY;
            job.dst[i] = (float *)call->out[0] + row * v[3];
            if (!all->kernels && done + i < all->heads)
                attend_plainly(&job, i);
        }
        if (all->kernels)
            all->kernels->attend(&job);
    }
}

static void attend_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const sparse_job *all = argument;
    const int64_t *q = all->call->node->in[QUERY]->dims, groups = q[1] / all->heads;
    for (int64_t i = begin; i < end; i++)
        attend(all, i / q[2] / groups, i / q[2] % groups * all->heads, i % q[2], scratch);
}

static double query_cycles(const irr_node *node) {
    const int64_t *v = node->in[VALUE]->dims, block = ((const sparse_params *)node->params)->key_block;
    const double tokens = (double)irr_min(v[2], irr_size_mul(node->in[BLOCKS]->dims[3] + 1, block));
    return irr_cycles(node, (irr_work){.multiply_adds = tokens * (double)(node->in[QUERY]->dims[3] + v[3]) /
                                                        irr_node_lanes(node),
                                       .vector_steps = 4 * tokens});
}

static irr_status run_with(const irr_call *call, const irr_listed_attention_kernels *kernels) {
    const irr_node *node = call->node;
    const int64_t heads = heads_alike(node);
    if (node->input_count > LENGTHS)
        IRR_TRY(irr_check_key_lengths(call, LENGTHS, node->in[VALUE]->dims[2]));
    irr_parallel(call, irr_dims_product(node->in[QUERY]->dims, 0, 3) / heads,
                 (double)heads * query_cycles(node), attend_range, &(sparse_job){call, heads, kernels});
    return IRR_OK;
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, NULL);
}

static irr_status run_vectors(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_listed_attention_kernels, irr_node_features(call->node)));
}

static void offer_sparse(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "listed-attention", .run = run_vectors};
    const double queries = (double)irr_dims_product(node->in[QUERY]->dims, 0, 3);
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = queries * query_cycles(node)});
}

const irr_op irr_sparse_attention_ops[] = {
    {.type = "SparseAttention",
     .min_inputs = 5,
     .max_inputs = 8,
     .params_size = sizeof(sparse_params),
     .infer = infer_sparse,
     .reference = run_reference,
     .offer = offer_sparse},
    {0},
};
