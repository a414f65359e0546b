/* Shape inference of one node: the checks around its shape rule, and which outputs are constant. */
#include "runtime/graph/infer.h"
#include "runtime/graph/constant.h"

irr_status irr_normalize_axis(int64_t axis, int rank, int *result) {
    IRR_REQUIRE(axis >= -rank && axis < rank, "axis %lld is out of range for rank %d", (long long)axis, rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return IRR_OK;
}

irr_status irr_check_static(const irr_options *options, irr_type type, int rank, const int64_t *dims) {
    IRR_REQUIRE(rank >= 0, "an output has no shape");
    IRR_TRY(irr_check_limit(options, IRR_OPTION_MAX_RANK, rank, "rank"));
    int64_t bits = irr_type_bits(type);
    for (int i = 0; i < rank; i++) {
        IRR_REQUIRE(dims[i] >= 0, "shape %s has a negative dimension", irr_dims_text(rank, dims).text);
        IRR_TRY(irr_check_limit(options, IRR_OPTION_MAX_DIMENSION, dims[i], "dimension"));
        bits = irr_size_mul(bits, irr_max(dims[i], 1)); /* so that the strides of an empty tensor fit too */
    }
    return irr_check_limit(options, IRR_OPTION_MAX_MEMORY, bits < IRR_TOO_LARGE ? bits / 8 : bits,
                           "bytes of a tensor");
}

irr_status irr_insert_convert(irr_node *before, irr_value *value, irr_type type, irr_value **converted) {
    irr_graph *graph = value->producer->graph;
    irr_node *node;
    IRR_TRY(
        irr_graph_add(graph, before, graph->context->dialect->convert, value->label, 1, &value, 1, &node));
    IRR_TRY(irr_attr_set(node, "destination_type", irr_type_name(type)));
    IRR_TRY(irr_attr_set(node, "exact", "1"));
    *converted = node->out[0];
    return irr_node_infer(node);
}

static irr_status check_count(const char *what, int count, int least, int most) {
    if (count >= least && count <= most)
        return IRR_OK;
    if (least == most || most == IRR_MANY)
        return irr_fail(IRR_ERROR_INVALID, "it has %d %s, but needs %s%d", count, what,
                        least == most ? "" : "at least ", least);
    return irr_fail(IRR_ERROR_INVALID, "it has %d %s, but needs %d to %d", count, what, least, most);
}

static irr_status widen_inputs(irr_node *node) {
    if (node->op->flags & (IRR_OP_READS_STORAGE | IRR_OP_READS_SHAPES))
        return IRR_OK;
    for (int i = 0; i < node->input_count; i++) {
        irr_value *value = node->in[i];
        if (value->type != irr_type_computed(value->type)) {
            IRR_TRY(irr_insert_convert(node, value, irr_type_computed(value->type), &value));
            irr_node_set_input(node, i, value);
        }
    }
    return IRR_OK;
}

static bool foldable(const irr_node *node) {
    if (!node->input_count || node->body_count ||
        node->op->flags & (IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME | IRR_OP_RANDOM))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!node->in[i]->constant)
            return false;
    return true;
}

/* A weight may never be widened. If it is, the budget refuses it then. */
static bool fits_compressed(const irr_value *value) {
    return value->type == IRR_F32 && irr_check_static(value->producer->graph->context->options, IRR_U4,
                                                      value->rank, value->dims) == IRR_OK;
}

/* The node lets go of its inputs, so that asking for a tensor's shape does not stand in the way of fusion. */
static irr_status become_constant(irr_node *node) {
    IRR_TRY(irr_constant_fold(node));
    while (node->input_count)
        irr_node_set_input(node, --node->input_count, NULL);
    node->op = &irr_op_constant;
    node->type = irr_op_constant.type;
    for (int i = 0; i < node->output_count; i++) {
        irr_value *value = node->out[i];
        value->constant = value->pinned = value->made_by_planner = true;
    }
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    const irr_op *op = node->op;
    if (!op)
        return irr_fail(IRR_ERROR_UNSUPPORTED, "this layer type is not supported");
    IRR_TRY(check_count("inputs", node->input_count, op->min_inputs, op->max_inputs));
    const int least_outputs = (int)irr_max(op->min_outputs, 1);
    IRR_TRY(check_count("outputs", node->output_count, op->min_outputs < 0 ? 0 : least_outputs,
                        (int)irr_max(op->max_outputs, least_outputs)));
    for (int i = 0; i < node->input_count; i++) /* no rule may see bytes that have not been read */
        if (node->in[i]->producer->op == &irr_op_constant)
            irr_constant_defer(node->in[i]);
    IRR_TRY(widen_inputs(node));
    IRR_ALLOCATED(node->params = irr_region_alloc(node->graph->region, 1, op->params_size));
    node->scratch_bytes = node->work_bytes = 0;
    IRR_TRY(op->infer(node));
    for (int i = 0; i < node->output_count; i++) {
        const irr_value *value = node->out[i];
        if (!value->sized_at_run_time && !(foldable(node) && fits_compressed(value)))
            IRR_TRY(irr_check_static(node->graph->context->options, value->type, value->rank, value->dims));
    }
    if (op->flags & IRR_OP_READS_SHAPES)
        return become_constant(node);
    const bool constant = foldable(node);
    for (int i = 0; constant && i < node->output_count; i++)
        node->out[i]->constant = true;
    return IRR_OK;
}

irr_status irr_node_infer(irr_node *node) {
    return irr_node_blame(node, infer(node));
}
