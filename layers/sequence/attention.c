/* The shape rule and the plain loop of attention. A query whose keys are all masked gives zeros. */
#include "layers/sequence/attention.h"
#include "layers/product/strided.h"
#include <math.h>
#include <string.h>

/* The size of the axis `from_end` places before the end; 1 where the rank is too low to have it. */
static int64_t trailing(const irr_value *value, int from_end) {
    return value->rank < from_end ? 1 : value->dims[value->rank - from_end];
}

static bool spreads_over(const irr_value *value, int64_t rows, int64_t columns) {
    return (trailing(value, 2) == 1 || trailing(value, 2) == rows) &&
           (trailing(value, 1) == 1 || trailing(value, 1) == columns);
}

static irr_status check_inputs(const irr_node *node, const irr_attention *self, const irr_value *const *in) {
    for (int port = 0; port < node->input_count; port++)
        IRR_REQUIRE(in[port]->type == (self->coded && port <= IRR_ATTENTION_KEY ? IRR_U8 : IRR_F32) ||
                        (port == IRR_ATTENTION_MASK && in[port]->type == IRR_BOOL),
                    "input %d is %s", port, irr_type_name(in[port]->type));
    IRR_REQUIRE(in[0]->rank >= 2 && in[1]->rank >= 2 && in[2]->rank >= 2 &&
                    trailing(in[IRR_ATTENTION_KEY], 1) == self->depth &&
                    trailing(in[IRR_ATTENTION_VALUE], 2) == self->keys,
                "query %s, key %s and value %s do not fit together", IRR_SHAPE_TEXT(in[0]),
                IRR_SHAPE_TEXT(in[1]), IRR_SHAPE_TEXT(in[2]));
    IRR_REQUIRE(!self->masked || spreads_over(in[IRR_ATTENTION_MASK], self->queries, self->keys),
                "the mask %s does not broadcast to %lld queries and %lld keys",
                IRR_SHAPE_TEXT(in[IRR_ATTENTION_MASK]), (long long)self->queries, (long long)self->keys);
    IRR_REQUIRE(node->input_count <= IRR_ATTENTION_SCALE || irr_count(in[IRR_ATTENTION_SCALE]) == 1,
                "the scale has shape %s, not one element", IRR_SHAPE_TEXT(in[IRR_ATTENTION_SCALE]));
    IRR_REQUIRE(node->input_count <= IRR_ATTENTION_SINK ||
                    spreads_over(in[IRR_ATTENTION_SINK], self->queries, 1),
                "the sink %s is not one value per query", IRR_SHAPE_TEXT(in[IRR_ATTENTION_SINK]));
    return IRR_OK;
}

static bool has_matrices(const irr_attention *self, int port) {
    return port != IRR_ATTENTION_SCALE && (port != IRR_ATTENTION_MASK || self->masked);
}

/* A constant 0 stands in for no mask where a scale follows. */
static irr_status read_masked(const irr_node *node, irr_attention *self) {
    self->masked = !self->causal && node->input_count > IRR_ATTENTION_MASK;
    irr_value *mask = self->masked ? node->in[IRR_ATTENTION_MASK] : NULL;
    if (mask && mask->constant && mask->rank == 0 && mask->type == IRR_F32) {
        float bias;
        IRR_TRY(irr_constant_float(mask, &bias));
        self->masked = bias != 0;
    }
    return IRR_OK;
}

static irr_status read_codes(const irr_node *node, irr_attention *self) {
    float *facts;
    int count;
    IRR_TRY(irr_attr_floats(node, IRR_CODES_ATTRIBUTE, &facts, &count));
    self->coded = count == 2;
    self->code_scale = self->coded ? facts[0] : 1;
    self->query_zero = self->coded ? facts[1] : 0;
    return IRR_OK;
}

static irr_status set_output(irr_node *node, int rank, const int64_t *dims) {
    irr_attention *self = node->params;
    irr_strided view;
    IRR_TRY(irr_value_set(node->out[0], IRR_F32, rank, dims));
    IRR_TRY(irr_strided_read(node, IRR_STRIDED_OUTPUT, node->out[0], &view));
    self->out = irr_matrices_strided(&self->batch, rank, dims, view.strides);
    int64_t *written;
    IRR_TRY(irr_attr_ints(node, IRR_OUTPUT_SHAPE_ATTRIBUTE, &written, &rank));
    return rank ? irr_value_set(node->out[0], IRR_F32, rank, written) : IRR_OK;
}

static irr_status infer(irr_node *node) {
    irr_attention *self = node->params;
    irr_strided views[IRR_ATTENTION_PORTS];
    const irr_value *in[IRR_ATTENTION_PORTS];
    for (int port = 0; port < IRR_ATTENTION_PORTS; port++) {
        IRR_TRY(irr_strided_read(node, port, node->in[port < node->input_count ? port : 0], &views[port]));
        in[port] = &views[port].seen;
    }
    IRR_TRY(irr_attr_bool(node, "causal", &self->causal));
    IRR_TRY(read_masked(node, self));
    IRR_TRY(read_codes(node, self));
    self->queries = trailing(in[IRR_ATTENTION_QUERY], 2);
    self->depth = trailing(in[IRR_ATTENTION_QUERY], 1);
    self->keys = trailing(in[IRR_ATTENTION_KEY], 2);
    self->value_depth = trailing(in[IRR_ATTENTION_VALUE], 1);
    IRR_TRY(check_inputs(node, self, in));
    for (int port = 0; port < node->input_count; port++)
        IRR_REQUIRE(!has_matrices(self, port) || irr_batch_include(&self->batch, in[port]),
                    "the batch axes of input %d, %s, do not broadcast with the others", port,
                    IRR_SHAPE_TEXT(in[port]));
    for (int port = 0; port < node->input_count; port++)
        if (has_matrices(self, port))
            self->in[port] =
                irr_matrices_strided(&self->batch, in[port]->rank, in[port]->dims, views[port].strides);

    int64_t dims[IRR_MAX_RANK];
    const int rank = self->batch.rank + 2;
    memcpy(dims, self->batch.dims, sizeof dims);
    dims[rank - 2] = self->queries;
    dims[rank - 1] = self->value_depth;
    node->flops = 2.0 * (double)irr_dims_product(dims, 0, rank - 1) * (double)self->keys *
                  (double)(self->depth + self->value_depth);
    node->scratch_bytes = irr_size_mul(self->keys, sizeof(float));
    return set_output(node, rank, dims);
}

float irr_attention_scale(const irr_call *call) {
    const irr_attention *self = call->node->params;
    if (call->node->input_count > IRR_ATTENTION_SCALE)
        return *(const float *)call->in[IRR_ATTENTION_SCALE];
    return 1 / sqrtf((float)irr_max(self->depth, 1));
}

float irr_attention_sink(const irr_call *call, int64_t item, int64_t query) {
    if (call->node->input_count <= IRR_ATTENTION_SINK)
        return -INFINITY;
    const float *sink = call->in[IRR_ATTENTION_SINK];
    return sink[irr_attention_offset(call->node->params, IRR_ATTENTION_SINK, item, query)];
}

void irr_attention_mask(const irr_call *call, int64_t item, int64_t query, float *scores) {
    const irr_attention *self = call->node->params;
    const int64_t offset = irr_attention_offset(self, IRR_ATTENTION_MASK, item, query);
    const int64_t step = self->in[IRR_ATTENTION_MASK].column;
    if (call->node->in[IRR_ATTENTION_MASK]->type == IRR_BOOL) {
        const uint8_t *allowed = (const uint8_t *)call->in[IRR_ATTENTION_MASK] + offset;
        for (int64_t key = 0; key < self->keys; key++)
            scores[key] = allowed[key * step] ? scores[key] : -INFINITY;
    } else {
        const float *bias = (const float *)call->in[IRR_ATTENTION_MASK] + offset;
        for (int64_t key = 0; key < self->keys; key++)
            scores[key] += bias[key * step];
    }
}

static void softmax(float *scores, int64_t count, float sink) {
    float largest = sink;
    for (int64_t i = 0; i < count; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    largest = largest == -INFINITY ? 0 : largest;
    double total = expf(sink - largest);
    for (int64_t i = 0; i < count; i++)
        total += scores[i] = expf(scores[i] - largest);
    for (int64_t i = 0; total > 0 && i < count; i++)
        scores[i] /= (float)total;
}

static void reference_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_attention *self = call->node->params;
    const irr_matrices keys_as_columns = irr_matrices_transposed(self->in[IRR_ATTENTION_KEY]);
    const float *query = call->in[IRR_ATTENTION_QUERY], *key = call->in[IRR_ATTENTION_KEY];
    const float *value = call->in[IRR_ATTENTION_VALUE], scale = irr_attention_scale(call);
    float *scores = scratch;
    for (int64_t index = begin; index < end; index++) {
        const int64_t item = index / self->queries, row = index % self->queries;
        const int64_t visible = irr_attention_visible(self, row);
        irr_product_row(query + irr_attention_offset(self, IRR_ATTENTION_QUERY, item, row),
                        self->in[IRR_ATTENTION_QUERY].column,
                        key + irr_attention_offset(self, IRR_ATTENTION_KEY, item, 0), &keys_as_columns,
                        self->depth, visible, scores);
        for (int64_t i = 0; i < visible; i++)
            scores[i] *= scale;
        if (self->masked)
            irr_attention_mask(call, item, row, scores);
        softmax(scores, visible, irr_attention_sink(call, item, row));
        irr_product_row(scores, 1, value + irr_attention_offset(self, IRR_ATTENTION_VALUE, item, 0),
                        &self->in[IRR_ATTENTION_VALUE], visible, self->value_depth,
                        (float *)call->out[0] + irr_matrix_offset(&self->batch, &self->out, item) +
                            row * self->out.row);
    }
}

static irr_status reference(const irr_call *call) {
    const irr_attention *self = call->node->params;
    if (self->keys == 0)
        memset(call->out[0], 0, (size_t)irr_bytes(call->node->out[0]));
    else
        irr_parallel(call, irr_batch_count(&self->batch) * self->queries,
                     (double)self->keys * (double)(self->depth + self->value_depth), reference_rows,
                     (void *)call);
    return IRR_OK;
}

const irr_op irr_attention_ops[] = {
    {.type = "ScaledDotProductAttention",
     .min_inputs = IRR_ATTENTION_MASK,
     .max_inputs = IRR_ATTENTION_PORTS,
     .params_size = sizeof(irr_attention),
     .infer = infer,
     .reference = reference,
     .offer = irr_attention_offer},
    {0},
};
