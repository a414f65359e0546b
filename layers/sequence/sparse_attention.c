/* SparseAttention: each query attends to the blocks of keys that are listed for it and, if causal, to the
 * block that is still open at its position. */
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
    node->scratch_bytes = keys * (int64_t)(sizeof(int64_t) + sizeof(float) + sizeof(bool));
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
static void attend(const irr_call *call, int64_t sequence, int64_t head, int64_t step, void *scratch) {
    const irr_node *node = call->node;
    const sparse_params *p = node->params;
    const int64_t *q = node->in[QUERY]->dims, *v = node->in[VALUE]->dims, *lists = node->in[BLOCKS]->dims;
    const int64_t length = node->input_count > LENGTHS ? irr_key_length(call, LENGTHS, sequence) : v[2];
    const int64_t query = (sequence * q[1] + head) * q[2] + step,
                  first_key = (sequence * v[1] + head / (q[1] / v[1]) + 1) * v[2] - length;
    float *scores = (float *)((int64_t *)scratch + v[2]), *dst = (float *)call->out[0] + query * v[3];
    token_list list = {scratch, 0, (bool *)(scores + v[2]),
                       p->causal ? irr_max(length - q[2] + step + 1, 0) : length};
    list_tokens(call, (sequence * lists[1] + head / (q[1] / lists[1])) * lists[2] + step / p->query_block,
                &list);

    const float scale = node->input_count > SCALE ? *(const float *)call->in[SCALE] : 1 / sqrtf((float)q[3]);
    const float sink = node->input_count > SINKS ? ((const float *)call->in[SINKS])[head] : -INFINITY;
    float top = sink;
    for (int64_t i = 0; i < list.count; i++) {
        irr_product_row((const float *)call->in[QUERY] + query * q[3], 1,
                        (const float *)call->in[KEY] + (first_key + list.tokens[i]) * q[3],
                        &(irr_matrices){.row = 1}, q[3], 1, &scores[i]);
        scores[i] *= scale;
        top = scores[i] > top ? scores[i] : top;
    }
    double sum = expf(sink - top);
    for (int64_t i = 0; i < list.count; i++)
        sum += scores[i] = expf(scores[i] - top);
    memset(dst, 0, (size_t)v[3] * sizeof *dst);
    for (int64_t i = 0; i < list.count; i++)
        irr_add_multiple(dst, scores[i] / (float)sum,
                         (const float *)call->in[VALUE] + (first_key + list.tokens[i]) * v[3], v[3]);
}

/* The heads of one token come in turn, since they tend to read the same keys. */
static void attend_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const int64_t *q = call->node->in[QUERY]->dims;
    for (int64_t i = begin; i < end; i++)
        attend(call, i / q[1] / q[2], i % q[1], i / q[1] % q[2], scratch);
}

static irr_status run_sparse(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t *q = node->in[QUERY]->dims, *v = node->in[VALUE]->dims;
    const double tokens = fmin((double)v[2], (double)(node->in[BLOCKS]->dims[3] + 1) *
                                                 (double)((const sparse_params *)node->params)->key_block);
    if (node->input_count > LENGTHS)
        IRR_TRY(irr_check_key_lengths(call, LENGTHS, v[2]));
    irr_parallel(call, q[0] * q[1] * q[2], tokens * (double)(q[3] + v[3] + 100) / 4, attend_range,
                 (void *)call);
    return IRR_OK;
}

const irr_op irr_sparse_attention_ops[] = {
    {.type = "SparseAttention",
     .min_inputs = 5,
     .max_inputs = 8,
     .params_size = sizeof(sparse_params),
     .infer = infer_sparse,
     .reference = run_sparse},
    {0},
};
