/* Weighted sums and means of bags of rows of a table. The layers differ in how they say which bag an index is
 * in. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/picking.h"
#include "layers/kernels/long_sum.h"
#include "layers/kernels/sampling.h"

enum { TABLE, INDICES, GROUPING, BAG_COUNT };
enum { PACKED, BY_OFFSETS, BY_SEGMENTS };

typedef struct embedding_params {
    int fallback_port, weight_port; /* 0 if absent */
    int averages;
} embedding_params;

/* Of one element of a bag. Integers wrap. */
typedef union total {
    double real;
    uint64_t whole;
} total;

static irr_status count_bags(irr_node *node, int64_t *bags) {
    const irr_value *indices = node->in[INDICES];
    const int kind = node->op->code, rank = kind == PACKED ? 2 : 1;
    IRR_TRY(irr_expect_integer(node, INDICES));
    IRR_TRY(irr_expect_rank(node, INDICES, rank, rank));
    *bags = indices->dims[0];
    if (kind == PACKED)
        return IRR_OK;
    IRR_TRY(irr_expect_integer(node, GROUPING));
    IRR_TRY(irr_expect_rank(node, GROUPING, 1, 1));
    *bags = node->in[GROUPING]->dims[0];
    if (kind == BY_OFFSETS)
        return IRR_OK;
    IRR_TRY(irr_expect_shape(node, GROUPING, 1, indices->dims));
    return irr_constant_int(node->in[BAG_COUNT], bags);
}

static irr_status infer_embedding(irr_node *node) {
    embedding_params *params = node->params;
    const irr_value *table = node->in[TABLE];
    const int last = node->op->max_inputs - 1;
    int64_t dims[IRR_MAX_RANK];
    IRR_TRY(irr_expect_rank(node, TABLE, 1, IRR_MAX_RANK));
    IRR_TRY(irr_attr_choice(node, "reduction", "sum|mean", &params->averages));
    if (node->op->code != PACKED && node->input_count >= last) {
        params->fallback_port = last - 1;
        IRR_TRY(irr_expect_one_element(node, params->fallback_port));
    }
    if (node->input_count > last) {
        params->weight_port = last;
        IRR_TRY(irr_expect_shape(node, last, node->in[INDICES]->rank, node->in[INDICES]->dims));
    }
    node->table_rows = table->dims[0];
    node->row_inputs = 1U << INDICES | (params->fallback_port ? 1U << params->fallback_port : 0);
    node->scratch_bytes = irr_size_mul(irr_dims_product(table->dims, 1, table->rank), sizeof(total));
    memcpy(dims, table->dims, sizeof dims);
    IRR_TRY(count_bags(node, &dims[0]));
    return irr_value_set(node->out[0], table->type, table->rank, dims);
}

/* The position of a bag's first index; for the bag after the last, the number of indices. */
static int64_t bag_start(const irr_call *call, int64_t bag) {
    const irr_node *node = call->node;
    const int64_t count = irr_count(node->in[INDICES]);
    if (node->op->code == PACKED)
        return bag * node->in[INDICES]->dims[1];
    if (node->op->code == BY_OFFSETS)
        return bag < node->out[0]->dims[0] ? irr_index_at(call, GROUPING, bag, 0) : count;
    return irr_first_index_from(call, GROUPING, count, bag);
}

/* Adds a row of the table, times the weight of index number `at` unless that is negative. */
static void add_row(const irr_call *call, total *totals, int64_t length, int64_t row, int64_t at) {
    const irr_node *node = call->node;
    const int port = at < 0 ? 0 : ((const embedding_params *)node->params)->weight_port;
    const irr_type type = node->in[TABLE]->type;
    if (type == IRR_F32) {
        const double weight = port ? irr_load_real(node->in[port]->type, call->in[port], at) : 1;
        for (int64_t i = 0; i < length; i++)
            totals[i].real += weight * ((const float *)call->in[TABLE])[row * length + i];
        return;
    }
    const uint64_t weight = port ? irr_load_integer(node->in[port]->type, call->in[port], at) : 1;
    for (int64_t i = 0; i < length; i++)
        totals[i].whole += weight * (uint64_t)irr_integer_at(type, call->in[TABLE], row * length + i);
}

static void store_bag(const irr_call *call, const total *totals, int64_t length, int64_t bag,
                      int64_t divisor) {
    const irr_type type = call->node->out[0]->type;
    const double share = 1 / (double)divisor;
    for (int64_t i = 0; i < length; i++)
        if (type == IRR_F32)
            ((float *)call->out[0])[bag * length + i] = (float)(totals[i].real * share);
        else
            irr_store_integer(type, call->out[0], bag * length + i,
                              irr_integer_mean(type, (int64_t)totals[i].whole, divisor));
}

/* The row that stands for an empty bag; -1 for zeros. */
static int64_t fallback_row(const irr_call *call) {
    const int port = ((const embedding_params *)call->node->params)->fallback_port;
    return port ? irr_index_at(call, port, 0, 0) : -1;
}

/* The same sum of at least one row of floats, on the vector kernel. */
static void sum_piece(const irr_call *call, int64_t first, int64_t past, float *dst, int64_t length) {
    const irr_node *node = call->node;
    const irr_sampling_kernels *kernels = IRR_KERNELS_FOR(irr_sampling_kernels, irr_node_features(node));
    const int port = ((const embedding_params *)node->params)->weight_port;
    irr_taps taps;
    for (int64_t at = first; at < past; at += taps.count) {
        taps.count = (int)irr_min(IRR_LENGTH(taps.offsets), past - at);
        for (int t = 0; t < taps.count; t++) {
            taps.offsets[t] = irr_index_at(call, INDICES, at + t, node->table_rows) * length;
            taps.weights[t] = port ? ((const float *)call->in[port])[at + t] : 1;
        }
        kernels->sample(&taps, call->in[TABLE], at == first ? IRR_COMBINE_SET : IRR_COMBINE_ADD, dst, length);
    }
}

static void sum_floats(const irr_call *call, total *totals, int64_t length, int64_t bag, int64_t first,
                       int64_t past) {
    const int64_t divisor = ((const embedding_params *)call->node->params)->averages ? past - first : 1;
    float *dst = (float *)call->out[0] + bag * length;
    if (past - first <= IRR_SUM_PIECE) {
        const float share = 1 / (float)divisor;
        sum_piece(call, first, past, dst, length);
        for (int64_t i = 0; i < length && divisor > 1; i++)
            dst[i] *= share;
        return;
    }
    memset(totals, 0, (size_t)length * sizeof *totals);
    for (int64_t at = first; at < past; at += IRR_SUM_PIECE) {
        sum_piece(call, at, irr_min(at + IRR_SUM_PIECE, past), dst, length);
        for (int64_t i = 0; i < length; i++)
            totals[i].real += dst[i];
    }
    store_bag(call, totals, length, bag, divisor);
}

static void sum_bags(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const embedding_params *params = call->node->params;
    const irr_value *table = call->node->in[TABLE];
    const int64_t length = irr_dims_product(table->dims, 1, table->rank);
    const bool floats = table->type == IRR_F32 && call->node->in[params->weight_port]->type == IRR_F32;
    for (int64_t bag = begin, first = bag_start(call, bag), past; bag < end; bag++, first = past) {
        past = bag_start(call, bag + 1);
        if (floats && past > first) {
            sum_floats(call, scratch, length, bag, first, past);
            continue;
        }
        memset(scratch, 0, (size_t)length * sizeof(total));
        if (first == past && fallback_row(call) >= 0)
            add_row(call, scratch, length, fallback_row(call), -1);
        for (int64_t at = first; at < past; at++)
            add_row(call, scratch, length, irr_index_at(call, INDICES, at, table->dims[0]), at);
        store_bag(call, scratch, length, bag, params->averages ? irr_max(past - first, 1) : 1);
    }
}

static irr_status check_grouping(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t most = node->op->code == BY_OFFSETS ? irr_count(node->in[INDICES]) : INT64_MAX;
    for (int64_t at = 0, previous = 0; node->op->code != PACKED && at < node->in[GROUPING]->dims[0]; at++) {
        const int64_t next = irr_index_at(call, GROUPING, at, 0);
        IRR_REQUIRE(next >= previous && next <= most,
                    "the offsets or segments are not in order, or out of range");
        previous = next;
    }
    return IRR_OK;
}

static irr_status run_embedding(const irr_call *call) {
    const irr_value *table = call->node->in[TABLE], *y = call->node->out[0];
    IRR_TRY(irr_check_indices(call, INDICES, table->dims[0]));
    IRR_TRY(check_grouping(call));
    IRR_REQUIRE(fallback_row(call) >= -1 && fallback_row(call) < table->dims[0],
                "the default index is out of range");
    const double rows_per_bag = 1 + (double)irr_count(call->node->in[INDICES]) / (double)y->dims[0];
    irr_parallel(call, y->dims[0], rows_per_bag * (4 + (double)irr_dims_product(y->dims, 1, y->rank) / 4),
                 sum_bags, (void *)call);
    return IRR_OK;
}

#define EMBEDDING(name, fewest, most, kind)                                                                  \
    {                                                                                                        \
        .type = (name), .min_inputs = (fewest), .max_inputs = (most),                                        \
        .params_size = sizeof(embedding_params), .code = (kind), .infer = infer_embedding,                   \
        .reference = run_embedding                                                                           \
    }

const irr_op irr_embedding_ops[] = {
    EMBEDDING("EmbeddingBagPackedSum", 2, 3, PACKED),      EMBEDDING("EmbeddingBagPacked", 2, 3, PACKED),
    EMBEDDING("EmbeddingBagOffsetsSum", 3, 5, BY_OFFSETS), EMBEDDING("EmbeddingBagOffsets", 3, 5, BY_OFFSETS),
    EMBEDDING("EmbeddingSegmentsSum", 4, 6, BY_SEGMENTS),  {0},
};
