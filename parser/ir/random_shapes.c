#include "parser/ir/random_shapes.h"
#include "layers/registry.h"

#include "parser/common/idioms.h"

#include <math.h>
#include <string.h>

typedef struct recovery {
    irr_emitter emitter;
    irr_node *node;
    const irr_value *from, *to; /* input 0 and output 0 */
} recovery;

static void replace(recovery *r, int port, irr_value *value) {
    if (value && port < r->node->input_count)
        irr_node_set_input(r->node, port, value);
}

static void replace_ints(recovery *r, int port, int count, const int64_t *values) {
    replace(r, port, irr_emit_ints(&r->emitter, count, values));
}

static void replace_scalar(recovery *r, int port, int64_t value) {
    replace(r, port, irr_emit_scalar(&r->emitter, IRR_I64, (double)value));
}

static void set_attribute(recovery *r, const char *key, const char *text) {
    irr_emit_attribute(&r->emitter, r->node->out[0], key, text);
}

/* The declared length of a vector input, in [1, limit]. */
static int length_of(const recovery *r, int port, int limit) {
    const irr_value *value = r->node->in[port];
    return (int)irr_min(value->rank == 1 ? irr_max(value->dims[0], 1) : 1, limit);
}

static int first_change(const irr_value *from, const irr_value *to) {
    int axis = 0;
    while (axis < from->rank - 1 && from->dims[axis] == to->dims[axis])
        axis++;
    return axis;
}

/* The size of output 0 along the axis in the attribute "axis". */
static int64_t size_along_axis(recovery *r) {
    int64_t axis = -1;
    int index = 0;
    if (irr_emit_check(&r->emitter, irr_attr_int(r->node, "axis", &axis)))
        irr_emit_check(&r->emitter, irr_normalize_axis(axis, r->to->rank, &index));
    return r->to->dims[index];
}

static void recover_reshape(recovery *r) {
    int64_t target[IRR_MAX_RANK];
    irr_tensor from = irr_value_tensor(r->from), to = irr_value_tensor(r->to);
    irr_reshape_target(&from, &to, target);
    replace_ints(r, 1, to.rank, target);
    set_attribute(r, "special_zero", "true");
}

/* The axes that one of the two shapes lacks, or that a reduction shrinks. */
static void recover_axes(recovery *r) {
    const irr_value *longer = r->from->rank >= r->to->rank ? r->from : r->to;
    const irr_value *shorter = longer == r->from ? r->to : r->from;
    int64_t axes[IRR_MAX_RANK];
    int count = 0;
    for (int i = 0, k = 0; i < longer->rank; i++) {
        bool kept = k < shorter->rank && longer->dims[i] == shorter->dims[k];
        if (!kept)
            axes[count++] = i;
        k += kept || longer->rank == shorter->rank;
    }
    replace_ints(r, 1, count, axes);
}

static void recover_order(recovery *r) {
    int64_t order[IRR_MAX_RANK] = {0};
    bool used[IRR_MAX_RANK] = {0};
    for (int i = 0; i < r->to->rank; i++) {
        int axis = 0;
        while (axis < r->from->rank - 1 && (used[axis] || r->from->dims[axis] != r->to->dims[i]))
            axis++;
        used[order[i] = axis] = true;
    }
    replace_ints(r, 1, r->to->rank, order);
}

static void recover_pads(recovery *r) {
    int64_t begin[IRR_MAX_RANK], end[IRR_MAX_RANK];
    for (int i = 0; i < r->from->rank; i++) {
        begin[i] = (r->to->dims[i] - r->from->dims[i]) / 2;
        end[i] = r->to->dims[i] - r->from->dims[i] - begin[i];
    }
    replace_ints(r, 1, r->from->rank, begin);
    replace_ints(r, 2, r->from->rank, end);
}

static void recover_repeats(recovery *r) {
    int64_t repeats[IRR_MAX_RANK];
    for (int i = 0, k = r->from->rank - r->to->rank; i < r->to->rank; i++, k++)
        repeats[i] = irr_max(r->to->dims[i] / (k >= 0 ? irr_max(r->from->dims[k], 1) : 1), 1);
    replace_ints(r, 1, r->to->rank, repeats);
}

static void recover_broadcast(recovery *r) {
    int64_t dims[IRR_MAX_RANK];
    for (int i = 0; i < r->to->rank; i++)
        dims[i] = r->to->dims[i] == IRR_DYNAMIC ? 1 : r->to->dims[i];
    replace_ints(r, 1, r->to->rank, dims);
}

/* The last input is the spatial size. */
static void recover_size(recovery *r) {
    replace_ints(r, r->node->input_count - 1, (int)irr_max(r->to->rank - 2, 0), r->to->dims + 2);
}

/* Slices take the last elements, which is right for the height and width in a shape. */
static void set_slices(recovery *r, int count, const int64_t *begin) {
    int64_t end[IRR_MAX_RANK], steps[IRR_MAX_RANK];
    for (int i = 0; i < count; i++)
        end[i] = INT32_MAX, steps[i] = 1;
    replace_ints(r, 1, count, begin);
    replace_ints(r, 2, count, end);
    replace_ints(r, 3, count, steps);
}

static int64_t slice_start(const recovery *r, int from_axis, int to_axis) {
    if (from_axis < 0 || from_axis >= r->from->rank || to_axis < 0 || to_axis >= r->to->rank)
        return 0;
    int64_t size = r->to->dims[to_axis];
    return size == r->from->dims[from_axis] || size == IRR_DYNAMIC ? 0 : size ? -size : INT32_MAX;
}

static void recover_slice(recovery *r) {
    int64_t begin[IRR_MAX_RANK];
    for (int i = 0; i < r->from->rank; i++)
        begin[i] = slice_start(r, i, i);
    set_slices(r, r->from->rank, begin);
    replace(r, 4, irr_emit_axes(&r->emitter, 0, r->from->rank));
}

static unsigned read_mask(recovery *r, const char *key) {
    int64_t *values;
    int count = 0;
    unsigned mask = 0;
    irr_emit_check(&r->emitter, irr_attr_ints(r->node, key, &values, &count));
    for (int i = 0; i < count && i < IRR_MAX_RANK && r->emitter.status == IRR_OK; i++)
        mask |= (unsigned)(values[i] != 0) << i;
    return mask;
}

static void recover_strided_slice(recovery *r) {
    unsigned added = read_mask(r, "new_axis_mask"), shrunk = read_mask(r, "shrink_axis_mask");
    unsigned ellipsis = read_mask(r, "ellipsis_mask");
    int count = length_of(r, 1, IRR_MAX_RANK), from_axis = 0, to_axis = 0;
    int64_t begin[IRR_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        if (ellipsis >> i & 1) {
            int span = r->from->rank - (count - 1 - __builtin_popcount(added));
            from_axis += span, to_axis += span;
        } else if (added >> i & 1)
            to_axis++;
        else if (shrunk >> i & 1)
            from_axis++;
        else
            begin[i] = slice_start(r, from_axis++, to_axis++);
    }
    set_slices(r, count, begin);
    set_attribute(r, "begin_mask", "0");
}

static void recover_split(recovery *r) {
    int axis = first_change(r->from, r->to), count = r->node->output_count;
    replace_scalar(r, 1, axis);
    int64_t *lengths = irr_emit_alloc(&r->emitter, count, sizeof *lengths);
    for (int i = 0; lengths && i < count; i++)
        lengths[i] = r->node->out[i]->dims[axis];
    replace_ints(r, 2, count, lengths);
}

static void recover_gather_axis(recovery *r) {
    const irr_value *indices = r->node->in[1];
    int count = (int)irr_max(indices->rank, 0);
    int axis = (int)irr_min(first_change(r->from, r->to), irr_max(r->to->rank - count, 0));
    /* The axis can keep its size, so it may lie before the first that changes. */
    for (int i = (int)irr_min(axis, r->from->rank - 1); i >= 0; i--)
        if (r->to->rank == r->from->rank - 1 + count &&
            !memcmp(r->to->dims + i, indices->dims, (size_t)count * sizeof(int64_t)) &&
            !memcmp(r->to->dims + i + count, r->from->dims + i + 1,
                    (size_t)(r->from->rank - i - 1) * sizeof(int64_t))) {
            axis = i;
            break;
        }
    replace_scalar(r, 2, axis);
}

/* The k of a TopK, or the depth of a OneHot. */
static void recover_count(recovery *r) {
    replace_scalar(r, 1, irr_max(size_along_axis(r), 1));
}

static irr_value *emit_scales(recovery *r, int first, int count) {
    float scales[IRR_MAX_RANK];
    for (int i = 0; i < count; i++) {
        double from = (double)r->from->dims[first + i], to = (double)r->to->dims[first + i];
        scales[i] = from > 0 && to > 0 ? (float)(to / from) : 1;
        if (from > 0 && scales[i] * from < to)
            scales[i] = nextafterf(scales[i], INFINITY);
    }
    return irr_emit_floats(&r->emitter, count, scales);
}

static void recover_interpolate(recovery *r) {
    int rank = r->from->rank, opset = r->node->opset, count = length_of(r, 1, rank);
    int first = (int)irr_clamp(first_change(r->from, r->to), 0, rank - count);
    const char *mode = irr_attr_text(r->node, "shape_calculation_mode");
    bool scaled = mode && !strcmp(mode, "scales");
    for (int i = first; i < first + count; i++)
        scaled |= r->to->dims[i] == IRR_DYNAMIC;
    replace_ints(r, 1, count, r->to->dims + first);
    if (opset < 4)
        return;
    if (opset < 11 || scaled)
        replace(r, opset < 11 ? 2 : 1, emit_scales(r, first, count));
    replace(r, opset < 11 ? 3 : 2, irr_emit_axes(&r->emitter, first, first + count));
    set_attribute(r, "shape_calculation_mode", scaled ? "scales" : "sizes");
}

/* A single axis is the channels, except in the layer normalisation that MVN spells. */
static void recover_normalized_axes(recovery *r) {
    int rank = r->from->rank, count = length_of(r, 1, rank);
    int first = count == 1 && !irr_node_is(r->node, "MVN") ? rank > 1 : rank - count;
    replace(r, 1, irr_emit_axes(&r->emitter, first, first + count));
}

static void recover_range(recovery *r) {
    const int64_t numbers[] = {0, irr_max(r->to->dims[0], 1), 1};
    for (int i = 0; i < 3; i++)
        replace(r, i, irr_emit_scalar(&r->emitter, r->to->type, (double)numbers[i]));
}

static void recover_lengths(recovery *r) {
    int64_t batch = irr_clamp(r->from->dims[0], 1, 1 << 16);
    int64_t *lengths = irr_emit_alloc(&r->emitter, batch, sizeof *lengths);
    for (int i = 0; lengths && i < batch; i++)
        lengths[i] = irr_max(r->from->dims[1], 1);
    replace_ints(r, irr_node_is(r->node, "LSTMSequence") ? 3 : 2, (int)batch, lengths);
}

static const struct rule {
    const char *type; /* a "*" at its end stands for any text */
    int first_port, last_port;
    void (*recover)(recovery *r);
} rules[] = {
    {"Reshape", 1, 1, recover_reshape},
    {"Squeeze", 1, 1, recover_axes},
    {"Unsqueeze", 1, 1, recover_axes},
    {"Reduce*", 1, 1, recover_axes},
    {"Transpose", 1, 1, recover_order},
    {"Pad", 1, 2, recover_pads},
    {"Tile", 1, 1, recover_repeats},
    {"Broadcast", 1, 1, recover_broadcast},
    {"Adaptive*", 1, 1, recover_size},
    {"ConvolutionBackpropData", 2, 2, recover_size},
    {"GroupConvolutionBackpropData", 2, 2, recover_size},
    {"Slice", 1, 4, recover_slice},
    {"StridedSlice", 1, 3, recover_strided_slice},
    {"Split", 1, 1, recover_split},
    {"VariadicSplit", 1, 2, recover_split},
    {"Gather", 2, 2, recover_gather_axis},
    {"TopK", 1, 1, recover_count},
    {"OneHot", 1, 1, recover_count},
    {"Interpolate", 1, 3, recover_interpolate},
    {"MVN", 1, 1, recover_normalized_axes},
    {"NormalizeL2", 1, 1, recover_normalized_axes},
    {"LRN", 1, 1, recover_normalized_axes},
    {"Range", 0, 2, recover_range},
    {"LSTMSequence", 3, 3, recover_lengths},
    {"GRUSequence", 2, 2, recover_lengths},
    {"RNNSequence", 2, 2, recover_lengths},
};

static const struct rule *find_rule(const irr_node *node) {
    for (int i = 0; i < IRR_LENGTH(rules); i++) {
        size_t length = strcspn(rules[i].type, "*");
        if (!strncmp(node->type, rules[i].type, length + !rules[i].type[length]))
            return &rules[i];
    }
    return NULL;
}

/* `unknown` says by serial number whether a value's contents depend on a constant without data. The
 * replacements are numbered from `count` on. */
static bool reads_unknown(const irr_node *node, int first_port, int last_port, const bool *unknown,
                          int count) {
    for (int i = first_port; i <= last_port && i < node->input_count; i++)
        if (node->in[i]->serial < count && unknown[node->in[i]->serial])
            return true;
    return false;
}

irr_status irr_recover_shapes(const irr_network *network, irr_graph *graph) {
    int count = graph->value_count;
    bool *unknown = IRR_NEW(graph->region, bool, count);
    IRR_ALLOCATED(unknown);
    IRR_EACH_NODE (node, graph) {
        /* Recovery gives a layer the right shape, but its contents stay unknown. */
        bool depends = node->op == &irr_op_constant ? !node->out[0]->data
                                                    : !irr_node_is(node, "ShapeOf") &&
                                                          reads_unknown(node, 0, IRR_MANY, unknown, count);
        for (int i = 0; i < node->output_count; i++)
            unknown[node->out[i]->serial] = depends;
        const struct rule *rule = find_rule(node);
        if (rule && reads_unknown(node, rule->first_port, rule->last_port, unknown, count) &&
            node->out[0]->rank != IRR_DYNAMIC && node->in[0]->rank != IRR_DYNAMIC) {
            recovery r = {irr_file_emitter(network, graph, node->name), node, node->in[0], node->out[0]};
            rule->recover(&r);
            IRR_TRY(irr_node_blame(node, r.emitter.status));
        }
    }
    irr_graph_sweep(graph);
    return IRR_OK;
}
