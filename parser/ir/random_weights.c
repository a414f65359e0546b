#include "parser/ir/random_weights.h"

#include "layers/registry.h"
#include "parser/ir/random_shapes.h"

#include <math.h>
#include <string.h>

enum { MAX_HOPS = 8 };

typedef struct range {
    double low, high;
} range;

/* Whether a layer hands on the numbers of its input 0 more or less as they are. */
static bool passes_on(const irr_node *node) {
    static const char *const types[] = {"Convert", "Reshape",   "Transpose",   "Slice",
                                        "Squeeze", "Unsqueeze", "FakeQuantize"};
    for (int i = 0; i < IRR_LENGTH(types); i++)
        if (irr_node_is(node, types[i]))
            return true;
    return false;
}

/* The first layer that computes with a constant; NULL if there is none. */
static const irr_use *find_reader(const irr_value *value) {
    const irr_use *use = value->uses;
    for (int hops = 0; use && use->port == 0 && passes_on(use->node) && hops < MAX_HOPS; hops++)
        use = use->node->out[0]->uses;
    return use;
}

/* The constant that `value` is converted, shifted or reshaped from; NULL if there is none. */
static const irr_value *find_origin(const irr_value *value) {
    for (int hops = 0; hops < MAX_HOPS && value->producer->input_count > 0; hops++) {
        if (!passes_on(value->producer) && !irr_node_is(value->producer, "Subtract"))
            break;
        value = value->producer->in[0];
    }
    return value->producer->op == &irr_op_constant ? value : NULL;
}

/* How many products of `weights` one output of the layer sums; 0 if it sums none. */
static double fan_in(const irr_use *use, const irr_value *weights) {
    const irr_node *node = use->node;
    int rank = weights->rank, groups = !strncmp(node->type, "Group", 5);
    if (rank < 2 || !irr_count(weights))
        return 0;
    if (strstr(node->type, "ConvolutionBack") && rank > 1 + groups)
        return (double)weights->dims[groups] *
               sqrt((double)irr_dims_product(weights->dims, 2 + groups, rank));
    if (strstr(node->type, "Convolution"))
        return (double)irr_dims_product(weights->dims, 1 + groups, rank);
    if (irr_node_is(node, "MatMul")) {
        const char *flag = irr_attr_text(node, use->port ? "transpose_b" : "transpose_a");
        bool transposed = flag && strchr("tT1", *flag);
        return (double)weights->dims[rank - 1 - (use->port != transposed)];
    }
    return strstr(node->type, "Cell") || strstr(node->type, "Sequence") ? (double)weights->dims[rank - 1] : 0;
}

/* The scale of quantised weights brings them down to the size that float weights would have. */
static double decompression_scale(const irr_value *weights) {
    double spread = (double)(1 << irr_min(irr_type_bits(weights->type), 16)) / 2;
    return 1 / (spread *
                sqrt((double)irr_max(irr_dims_product(weights->dims, weights->rank > 1, weights->rank), 1)));
}

static range float_range(const irr_value *value, const irr_use *use) {
    const irr_node *node = use->node;
    double count = fan_in(use, value);
    if (count > 0)
        return (range){-sqrt(3 / count), sqrt(3 / count)};
    if (irr_node_is(node, "FakeQuantize")) {
        const char *levels = irr_attr_text(node, "levels");
        double limit = (levels && !strcmp(levels, "2") ? 1 : 4) * (use->port % 2 ? -1 : 1);
        return (range){limit, limit};
    }
    if (irr_node_is(node, "Power") && use->port == 1)
        return (range){2, 2};
    if (irr_node_is(node, "PReLU"))
        return (range){0.1, 0.3};
    const irr_value *other = node->input_count == 2 ? find_origin(node->in[!use->port]) : NULL;
    if (irr_node_is(node, "Multiply") && other && !irr_type_is_float(other->type))
        return (range){decompression_scale(other) / 2, decompression_scale(other)};
    /* A bias. What is added to a constant may be a variance, and a single number may be an epsilon. */
    if ((irr_node_is(node, "Add") || irr_node_is(node, "Subtract")) && !other)
        return (range){irr_count(value) == 1 ? 0.01 : -0.1, 0.1};
    return (range){0.5, 1};
}

/* Wide integers are indices or counts: 0 is safe as an index, and 1 as anything else. */
static range choose_range(const irr_value *value) {
    const irr_use *use = find_reader(value);
    if (!use)
        return (range){0.5, 1};
    if (irr_type_is_float(value->type))
        return float_range(value, use);
    const char *type = use->node->type;
    bool index =
        strstr(type, "Gather") || strstr(type, "Scatter") || strstr(type, "Indexing") || strstr(type, "Add");
    return (range){!index, !index};
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

static irr_status fill(irr_weights *weights, irr_value *value) {
    int64_t count = irr_count(value), bits = irr_type_bits(value->type);
    int64_t bytes = irr_ceil_div(irr_size_mul(count, bits), 8);
    void *data;
    IRR_TRY(irr_weights_allocate(weights, bytes, &data));
    value->data = data;
    const char *name = value->producer->name;
    uint64_t state = irr_hash((uint64_t)count, name, strlen(name));
    if (bits < 8 || (bits == 8 && irr_type_is_integer(value->type))) {
        for (int64_t i = 0; i < bytes; i++)
            ((uint8_t *)data)[i] = (uint8_t)next_random(&state);
        return IRR_OK;
    }
    range within = choose_range(value);
    for (int64_t i = 0; i < count; i++) {
        double fraction = (double)(next_random(&state) >> 40) / (1 << 24);
        irr_store_real(value->type, data, i, within.low + (within.high - within.low) * fraction);
    }
    return IRR_OK;
}

irr_status irr_invent_weights(irr_weights *weights, irr_graph *graph) {
    IRR_TRY(irr_recover_shapes(weights->network, graph));
    IRR_EACH_NODE (node, graph)
        if (node->op == &irr_op_constant && !node->out[0]->data)
            IRR_TRY(irr_node_blame(node, fill(weights, node->out[0])));
    return IRR_OK;
}
