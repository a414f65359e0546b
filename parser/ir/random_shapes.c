#include "parser/ir/random_shapes.h"
#include "layers/registry.h"

#include "parser/common/idioms.h"
#include "parser/ir/random_origins.h"

#include <math.h>
#include <string.h>

typedef struct recovery {
    irr_emitter emitter;
    irr_node *node;
    const irr_value *from, *to; /* input 0 and output 0 */
    unsigned unknown_ports;     /* bit k: input k depends on a constant without data */
    bool undecided;             /* the declared dims leave the shape open */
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

static void give_up(recovery *r) {
    r->undecided = true;
}

static int64_t known_size(recovery *r, int64_t size) {
    r->undecided |= size == IRR_DYNAMIC;
    return size;
}

static int dynamic_from(const irr_value *value, int first) {
    return irr_count_dynamic(value, first, value->rank);
}

/* A layer is there to change something. If a static axis shows that, the dynamic ones from `first` on are
 * taken to stay; `shown` is how many axes have to show it. */
static void expect_changes(recovery *r, int first, int shown) {
    int changes = r->from->rank != r->to->rank;
    for (int i = 0; r->from->rank == r->to->rank && i < r->to->rank; i++) {
        changes += r->from->dims[i] != r->to->dims[i];
        r->undecided |= r->from->dims[i] != IRR_DYNAMIC && r->to->dims[i] == IRR_DYNAMIC;
    }
    r->undecided |= changes < shown && dynamic_from(r->to, first) > 0;
}

/* For layers that change several axes at once, but hardly ever the batch. */
static void expect_static_beside_batch(recovery *r) {
    expect_changes(r, 0, 1);
    r->undecided |= dynamic_from(r->from, 1) > 0;
}

static int64_t static_product(const irr_value *value) {
    int64_t product = 1;
    for (int i = 0; i < value->rank; i++)
        product = irr_size_mul(product, irr_max(value->dims[i], 1));
    return product;
}

/* The declared dims of the output, where the dynamic ones are read from `size`. */
static void replace_dims(recovery *r, int port, irr_value *size) {
    if (!dynamic_from(r->to, 0)) {
        replace_ints(r, port, r->to->rank, r->to->dims);
        return;
    }
    irr_value *parts[IRR_MAX_RANK];
    for (int i = 0; i < r->to->rank; i++)
        parts[i] = r->to->dims[i] == IRR_DYNAMIC ? size : irr_emit_ints(&r->emitter, 1, &r->to->dims[i]);
    if (size)
        replace(r, port, irr_emit(&r->emitter, "Concat", r->to->rank, parts, "axis=0"));
    r->undecided |= !size;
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
    return known_size(r, r->to->dims[index]);
}

/* One dynamic dim follows from the others. Any further ones must be copies of the input's first. */
static void recover_reshape(recovery *r) {
    int kept = 0;
    while (kept < r->from->rank && dynamic_from(r->to, kept) > 1 && r->from->dims[kept] == r->to->dims[kept])
        kept++;
    bool same_rest = static_product(r->from) == static_product(r->to);
    r->undecided = dynamic_from(r->to, kept) > 1 || (dynamic_from(r->to, 0) > 1 && !same_rest);
    int64_t target[IRR_MAX_RANK];
    irr_tensor from = irr_value_tensor(r->from), to = irr_value_tensor(r->to);
    irr_reshape_target(&from, &to, target);
    if (dynamic_from(r->to, 0) == 1 && to.dims[0] == IRR_DYNAMIC && (dynamic_from(r->from, 1) || !same_rest))
        memcpy(target, to.dims, sizeof target); /* axis 0 is not the input's */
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
        /* Of dynamic neighbours any might be the one, except the batch. */
        r->undecided |= !kept && longer->rank > shorter->rank && i > 1 && k > 1 &&
                        shorter->dims[k - 1] == IRR_DYNAMIC && longer->dims[i] == IRR_DYNAMIC;
        k += kept || longer->rank == shorter->rank;
    }
    r->undecided |= longer->rank > shorter->rank && count != longer->rank - shorter->rank;
    replace_ints(r, 1, count, axes);
}

/* Dynamic axes keep their order, unless nothing would move then. */
static void recover_order(recovery *r) {
    int64_t order[IRR_MAX_RANK] = {0};
    bool used[IRR_MAX_RANK] = {0};
    for (int i = 0; i < r->to->rank; i++) {
        int axis = 0;
        while (axis < r->from->rank - 1 && (used[axis] || r->from->dims[axis] != r->to->dims[i]))
            axis++;
        used[order[i] = axis] = true;
    }
    int dynamic[IRR_MAX_RANK], count = 0;
    for (int i = 0; irr_same_shape(r->from, r->to) && i < r->to->rank; i++)
        if (r->to->dims[i] == IRR_DYNAMIC)
            dynamic[count++] = i;
    if (count == 2)
        order[dynamic[0]] = dynamic[1], order[dynamic[1]] = dynamic[0];
    r->undecided = count > 2;
    replace_ints(r, 1, r->to->rank, order);
}

static void recover_pads(recovery *r) {
    int64_t begin[IRR_MAX_RANK], end[IRR_MAX_RANK];
    expect_static_beside_batch(r);
    for (int i = 0; i < r->from->rank; i++) {
        begin[i] = (r->to->dims[i] - r->from->dims[i]) / 2;
        end[i] = r->to->dims[i] - r->from->dims[i] - begin[i];
    }
    replace_ints(r, 1, r->from->rank, begin);
    replace_ints(r, 2, r->from->rank, end);
}

static void recover_repeats(recovery *r) {
    int64_t repeats[IRR_MAX_RANK];
    expect_static_beside_batch(r);
    r->undecided |= r->from->rank != r->to->rank && dynamic_from(r->to, 0) > dynamic_from(r->from, 0);
    for (int i = 0, k = r->from->rank - r->to->rank; i < r->to->rank; i++, k++)
        repeats[i] = irr_max(r->to->dims[i] / (k >= 0 ? irr_max(r->from->dims[k], 1) : 1), 1);
    replace_ints(r, 1, r->to->rank, repeats);
}

static void recover_broadcast(recovery *r) {
    int64_t dims[IRR_MAX_RANK];
    bool input_decides = true; /* all dynamic dims */
    for (int i = 0, k = r->from->rank - r->to->rank; i < r->to->rank; i++, k++) {
        dims[i] = r->to->dims[i] == IRR_DYNAMIC ? 1 : r->to->dims[i];
        input_decides &= r->to->dims[i] != IRR_DYNAMIC || (k >= 0 && r->from->dims[k] == IRR_DYNAMIC);
    }
    if (!input_decides)
        replace_dims(r, 1, irr_emit_only_dynamic_dim(&r->emitter, r->node, 1));
    else
        replace_ints(r, 1, r->to->rank, dims);
    const char *mode = irr_attr_text(r->node, "mode");
    if (mode && !strcasecmp(mode, "explicit"))
        give_up(r);
    else if (r->node->input_count == 2 && dynamic_from(r->from, 0))
        set_attribute(r, "mode", "bidirectional");
}

static void recover_random_shape(recovery *r) {
    replace_dims(r, 0, irr_emit_only_dynamic_dim(&r->emitter, r->node, 0));
}

/* The last input is the spatial size. */
static void recover_size(recovery *r) {
    r->undecided = dynamic_from(r->to, 2) > 0;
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

/* A table that is cut to the length of an input, such as that of positions. */
static bool recover_cut_to_length(recovery *r) {
    int axis = first_change(r->from, r->to);
    if (r->from->rank != r->to->rank || dynamic_from(r->from, 0) || dynamic_from(r->to, 0) != 1 ||
        r->to->dims[axis] != IRR_DYNAMIC || length_of(r, 1, IRR_MAX_RANK) != 1 ||
        r->node->in[1]->producer->op != &irr_op_constant || r->node->input_count < 5)
        return false;
    irr_value *length = irr_emit_only_dynamic_dim(&r->emitter, r->node, 2);
    if (!length)
        return false;
    replace_ints(r, 1, IRR_INTS(0));
    replace(r, 2, length);
    replace_ints(r, 3, IRR_INTS(1));
    replace_ints(r, 4, IRR_INTS(axis));
    return true;
}

static void recover_slice(recovery *r) {
    int64_t begin[IRR_MAX_RANK];
    if (recover_cut_to_length(r))
        return;
    expect_changes(r, 0, 1);
    expect_changes(r, 1, length_of(r, 1, IRR_MAX_RANK));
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
    unsigned whole = read_mask(r, "begin_mask") & read_mask(r, "end_mask");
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
        else {
            bool is_open = to_axis >= 0 && to_axis < r->to->rank && r->to->dims[to_axis] == IRR_DYNAMIC;
            r->undecided |= is_open && to_axis > 0 && !(whole >> i & 1);
            begin[i] = slice_start(r, from_axis++, to_axis++);
        }
    }
    expect_changes(r, 0, 1);
    set_slices(r, count, begin);
    set_attribute(r, "begin_mask", "0");
}

static void recover_split(recovery *r) {
    int axis = first_change(r->from, r->to), count = r->node->output_count;
    bool is_even = irr_node_is(r->node, "Split");
    if (irr_same_shape(r->from, r->to) && count > 1 && dynamic_from(r->to, 0)) {
        r->undecided = !is_even || dynamic_from(r->to, 0) > 1;
        for (axis = 0; r->to->dims[axis] != IRR_DYNAMIC;)
            axis++;
    }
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
    if (opset == 4 && !scaled && r->unknown_ports == 1U << 2) /* the scales are not read */
        return;
    for (int i = first; i < first + count; i++)
        scaled |= r->to->dims[i] == IRR_DYNAMIC;
    r->undecided = dynamic_from(r->to, 1) > 0 || (scaled && (opset < 4 || dynamic_from(r->from, 1) > 0));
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
    irr_value *length = NULL;
    if (r->to->dims[0] == IRR_DYNAMIC) {
        length = irr_emit_only_dynamic_dim(&r->emitter, r->node, 1);
        r->undecided = !length || r->from->producer->op != &irr_op_constant;
    }
    for (int i = 0; i < 3; i++)
        replace(r, i, irr_emit_scalar(&r->emitter, r->to->type, (double)numbers[i]));
    if (length)
        replace(
            r, 1,
            irr_emit_convert(&r->emitter, irr_emit_reshape(&r->emitter, length, 0, numbers), r->to->type));
}

static void recover_draws(recovery *r) {
    replace_scalar(r, 1, known_size(r, r->to->dims[1]));
}

/* A slice of a shape has been recovered by now. */
static void expect_computed_size(recovery *r) {
    r->undecided = r->from->producer->op == &irr_op_constant;
}

/* The first versions pad their list to a length that follows from the most boxes per class. */
static void expect_open_list(recovery *r) {
    r->undecided = !dynamic_from(r->to, 0);
}

/* Only outputs that are joined from all trips show their number. */
static void recover_trips(recovery *r) {
    for (int i = 0; r->node->body_count && i < r->node->bodies->output_count; i++) {
        const irr_port_map *map = &r->node->bodies->outputs[i];
        const irr_value *joined = map->sliced ? r->node->out[map->outer] : NULL;
        int axis = 0;
        if (!joined)
            continue;
        if (irr_normalize_axis(map->axis, joined->rank, &axis) != IRR_OK)
            give_up(r);
        else
            replace_scalar(r, 0, known_size(r, joined->dims[axis]) / irr_max(map->part_size, 1));
        replace(r, 1, irr_emit_scalar(&r->emitter, IRR_BOOL, 1));
    }
}

static void recover_lengths(recovery *r) {
    irr_value *batch = irr_emit_dims(&r->emitter, r->node->in[0], 0, 1);
    irr_value *steps = irr_emit_dims(&r->emitter, r->node->in[0], 1, 2);
    replace(r, irr_node_is(r->node, "LSTMSequence") ? 3 : 2,
            irr_emit(&r->emitter, "Tile", IRR_VALUES(steps, batch), NULL));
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
    {"RandomUniform", 0, 0, recover_random_shape},
    {"Multinomial", 1, 1, recover_draws},
    {"Loop", 0, 1, recover_trips},
    {"PriorBox*", 0, 0, expect_computed_size},
    {"NonMaxSuppression", 2, 2, expect_open_list},
    {"SpaceToBatch", 1, 3, give_up},
    {"BatchToSpace", 1, 3, give_up},
    {"Col2Im", 1, 2, give_up},
    {"Eye", 0, 1, give_up},
    {"EmbeddingSegmentsSum", 3, 3, give_up},
    {"DFT", 2, 2, give_up},
    {"IDFT", 2, 2, give_up},
    {"RDFT", 1, 2, give_up},
    {"IRDFT", 1, 2, give_up},
    {"STFT", 2, 3, give_up},
    {"ISTFT", 2, 4, give_up},
};

static const struct rule *find_rule(const irr_node *node) {
    for (int i = 0; i < IRR_LENGTH(rules); i++) {
        size_t length = strcspn(rules[i].type, "*");
        if (!strncmp(node->type, rules[i].type, length + !rules[i].type[length]))
            return &rules[i];
    }
    return NULL;
}

/* By serial number, a constant without data on which a value's contents depend. The replacements, which have
 * none, are numbered from `count` on. */
typedef struct dependence {
    const irr_node **constants;
    int count;
} dependence;

/* The first of these ports that has such a constant, or -1. */
static int find_unknown(const dependence *unknown, const irr_node *node, int first_port, int last_port) {
    for (int i = first_port; i <= last_port && i < node->input_count; i++)
        if (node->in[i]->serial < unknown->count && unknown->constants[node->in[i]->serial])
            return i;
    return -1;
}

static irr_status recover(const irr_network *network, const dependence *unknown, irr_node *node) {
    const struct rule *rule = find_rule(node);
    int port = rule ? find_unknown(unknown, node, rule->first_port, rule->last_port) : -1;
    if (port < 0)
        return IRR_OK;
    const irr_node *constant = unknown->constants[node->in[port]->serial];
    recovery r = {
        irr_file_emitter(network, node->graph, node->name), node, node->in[0], node->out[0], 0, false};
    r.emitter.before = node;
    for (int i = rule->first_port; i <= rule->last_port; i++)
        r.unknown_ports |= (unsigned)(find_unknown(unknown, node, i, i) >= 0) << i;
    if (r.from->rank == IRR_DYNAMIC || r.to->rank == IRR_DYNAMIC)
        give_up(&r);
    else
        rule->recover(&r);
    IRR_TRY(r.emitter.status);
    return r.undecided ? irr_refuse_to_guess(node, port, constant) : IRR_OK;
}

irr_status irr_recover_shapes(const irr_network *network, irr_graph *graph) {
    dependence unknown = {IRR_NEW(graph->region, const irr_node *, graph->value_count), graph->value_count};
    IRR_ALLOCATED(unknown.constants);
    IRR_EACH_NODE (node, graph) {
        /* Recovery gives a layer the right shape, but its contents stay unknown. */
        int port = irr_node_is(node, "ShapeOf") ? -1 : find_unknown(&unknown, node, 0, IRR_MANY);
        const irr_node *constant = node->op == &irr_op_constant && !node->out[0]->data ? node
                                   : port >= 0 ? unknown.constants[node->in[port]->serial]
                                               : NULL;
        for (int i = 0; i < node->output_count; i++)
            unknown.constants[node->out[i]->serial] = constant;
        IRR_TRY(irr_node_blame(node, recover(network, &unknown, node)));
    }
    irr_graph_sweep(graph);
    return IRR_OK;
}
