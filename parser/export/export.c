#include "parser/export/export.h"

#include "layers/registry.h"
#include "parser/common/idioms.h"
#include "parser/export/port_shapes.h"
#include "runtime/graph/metadata.h"

#include <stdlib.h>
#include <string.h>

typedef struct exporter {
    irr_emitter emitter;
    irr_value **copies; /* by the serial number of the original */
    bool top;           /* not a body */
} exporter;

static irr_status export_graph(const irr_network *network, const irr_graph *source, irr_region *region,
                               irr_graph **result);

/* Tensor names and metadata. */
static irr_status copy_names(irr_value *copy, const irr_value *value) {
    copy->metadata = value->metadata;
    for (int i = 0; i < value->name_count; i++)
        IRR_TRY(irr_value_add_name(copy, value->names[i]));
    return IRR_OK;
}

static bool openvino_has(const irr_node *node) {
    if (!node->op)
        return node->opset != IRR_LATEST_OPSET && !strchr(node->type, ' ');
    return node->op == &irr_op_constant ||
           (node->op == irr_find_op(node->type) && !strstr(node->type, "MeshIndexing") &&
            !strstr(node->type, "RegionRestricted") && !irr_node_is(node, "DctChannelSelect"));
}

/* Crossed centres are the usual ones only where both axes have the same ratio. */
static irr_status check_uncrossed(const irr_network *network, const irr_node *node) {
    const irr_value *from = node->in[0], *to = node->out[0];
    bool crossed = false;
    float factor = 0;
    IRR_TRY(irr_attr_bool(node, "crossed", &crossed));
    IRR_TRY(irr_attr_float(node, "factor", &factor));
    bool whole_factor = factor >= 1 && factor < 1e6F && factor == (float)(int)factor;
    bool same_ratio = !network->reshaped && from->rank == 4 && to->rank == 4 && from->dims[2] > 0 &&
                      to->dims[2] * from->dims[3] == to->dims[3] * from->dims[2];
    if (crossed && !whole_factor && !same_ratio)
        return irr_fail(IRR_ERROR_UNSUPPORTED,
                        "up to IR v5, linear Resample with unequal ratios centres each axis "
                        "by the other's ratio, which no layer of OpenVINO does");
    return IRR_OK;
}

/* OpenVINO's CPU plugin ignores `antialias` in 4D. Its Pillow mode has the same filter, except on an axis
 * that grows while the other shrinks. */
static irr_status antialiased_mode(const irr_node *node, const char **mode) {
    const irr_value *from = node->in[0], *to = node->out[0];
    bool grows = false, shrinks = false;
    for (int axis = 2; axis < 4 && from->rank == 4 && to->rank == 4; axis++) {
        grows |= to->dims[axis] > from->dims[axis];
        shrinks |= to->dims[axis] < from->dims[axis];
    }
    if (grows && shrinks)
        return irr_fail(
            IRR_ERROR_UNSUPPORTED,
            "OpenVINO cannot antialias a 4D Resample that shrinks one axis and enlarges the other");
    *mode = "bilinear_pillow";
    return IRR_OK;
}

static irr_status resample_sizes(irr_emitter *emitter, const irr_node *node, irr_value *input, int rank,
                                 irr_value **sizes) {
    int axes = rank - 2;
    int64_t fixed[3] = {0}, ratio[3][2] = {0}, to[3], from[3];
    float factor = 0;
    IRR_TRY(irr_attr_int_array(node, "sizes", axes, 1, INT32_MAX, fixed));
    IRR_TRY(irr_attr_int_array(node, "ratio", 2 * axes, 1, INT32_MAX, (int64_t *)ratio));
    IRR_TRY(irr_attr_float(node, "factor", &factor));
    *sizes = fixed[0] ? irr_emit_ints(emitter, axes, fixed) : irr_emit_dims(emitter, input, 2, rank);
    if (!fixed[0] && ratio[0][0]) {
        for (int i = 0; i < axes; i++)
            to[i] = ratio[i][0], from[i] = ratio[i][1];
        *sizes = irr_emit_scaled_dims(emitter, *sizes, axes, to, from);
    } else if (!fixed[0]) {
        irr_value *real = irr_emit_as(emitter, *sizes, IRR_F32);
        real = irr_emit_binary(emitter, "Multiply", real, irr_emit_scalar(emitter, IRR_F32, factor));
        *sizes = irr_emit_as(emitter, irr_emit(emitter, "Ceiling", IRR_VALUES(real), NULL), IRR_I64);
    }
    return emitter->status;
}

static irr_status export_resample(exporter *state, const irr_node *node) {
    irr_emitter *emitter = &state->emitter;
    IRR_REQUIRE(node->input_count == 1 && node->output_count == 1, "it must have one input and one output");
    const irr_value *original = node->out[0];
    int rank = original->rank == IRR_DYNAMIC ? node->in[0]->rank : original->rank, type = 0;
    bool antialias = false;
    IRR_REQUIRE(rank == 4 || rank == 5, "its rank must be known, and 4 or 5");
    IRR_TRY(irr_attr_choice(node, "type", "caffe.ResampleParameter.NEAREST|caffe.ResampleParameter.LINEAR",
                            &type));
    IRR_TRY(irr_attr_bool(node, "antialias", &antialias));
    IRR_TRY(check_uncrossed(emitter->network, node));
    irr_value *input = state->copies[node->in[0]->serial], *sizes;
    IRR_TRY(resample_sizes(emitter, node, input, rank, &sizes));
    const char *mode = type ? "linear" : "nearest";
    if (type && antialias && rank == 4)
        IRR_TRY(antialiased_mode(node, &mode));
    irr_value *value =
        irr_emit_interpolate(emitter, input, sizes, rank, mode, "half_pixel", type && antialias);
    IRR_TRY(emitter->status);
    value->producer->name = node->name;
    state->copies[original->serial] = irr_emit_declare(value, IRR_F32, original->rank, original->dims);
    return copy_names(value, original);
}

/* Activations are computed in f32, whatever the file called them. */
static irr_status widen_type_attributes(irr_node *node) {
    static const char *const keys[] = {"destination_type", "output_type", "variable_type"};
    for (int i = 0; i < IRR_LENGTH(keys); i++) {
        const char *text = irr_attr_text(node, keys[i]);
        irr_type type;
        if (text && irr_type_parse(text, &type) && irr_type_is_float(type))
            IRR_TRY(irr_attr_set(node, keys[i], "f32"));
    }
    return IRR_OK;
}

/* The type to which a layer rounds its values, or f32. */
static irr_type rounded_type(const irr_node *node) {
    const char *text = irr_attr_text(node, "destination_type");
    irr_type type;
    return text && irr_type_parse(text, &type) && irr_type_is_float(type) &&
                   (type == IRR_BF16 || irr_type_is_narrow(type))
               ? type
               : IRR_F32;
}

/* The readers of a rounded tensor compute in f32, so OpenVINO needs a Convert back, unless they are that. */
static irr_status export_rounding(exporter *state, const irr_node *node, irr_value *rounded) {
    bool converted = true;
    for (const irr_use *use = node->out[0]->uses; use; use = use->next)
        converted &= irr_node_is(use->node, "Convert") || use->node->op == &irr_op_output;
    rounded->type = rounded_type(node);
    if (!converted)
        state->copies[node->out[0]->serial] = irr_emit_convert(&state->emitter, rounded, IRR_F32);
    return state->emitter.status;
}

static irr_status export_bodies(const irr_network *network, irr_node *node) {
    irr_region *region = node->graph->region;
    irr_body *bodies = irr_region_copy(region, node->bodies, node->body_count * (int64_t)sizeof(irr_body));
    IRR_ALLOCATED(node->bodies = bodies);
    for (int i = 0; i < node->body_count; i++)
        IRR_TRY(export_graph(network, bodies[i].graph, region, &bodies[i].graph));
    return IRR_OK;
}

static irr_status export_layer(exporter *state, const irr_node *node) {
    if (!openvino_has(node))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "OpenVINO has no equivalent of this layer");
    if (irr_node_is(node, "Resample"))
        return export_resample(state, node);
    if (strstr(node->type, "BackpropData") && node->input_count && node->in[0]->type == IRR_I16)
        return irr_fail(IRR_ERROR_UNSUPPORTED, "OpenVINO has no convolution from i16 to i32");
    irr_node *copy;
    IRR_TRY(irr_graph_copy_node(state->emitter.graph, node, state->copies, &copy));
    for (int i = 0; i < node->output_count; i++)
        IRR_TRY(copy_names(copy->out[i], node->out[i]));
    copy->annotations = node->annotations;
    if (!state->emitter.network->ir_version && irr_node_is(node, "Gather"))
        copy->opset = 8; /* ONNX has negative indices, which OpenVINO takes only from there on */
    if (rounded_type(node) != IRR_F32)
        return irr_node_is(node, "Convert") ? export_rounding(state, node, copy->out[0]) : IRR_OK;
    IRR_TRY(widen_type_attributes(copy));
    return copy->body_count ? export_bodies(state->emitter.network, copy) : IRR_OK;
}

static irr_status export_input(exporter *state, const irr_node *node) {
    const irr_value *original = node->out[0];
    irr_tensor tensor = irr_value_tensor(original);
    irr_value *value;
    IRR_TRY(irr_graph_add_input(state->emitter.graph, node->name, &tensor, &value));
    value->producer->annotations = node->annotations;
    IRR_TRY(copy_names(value, original));
    if (state->top && !value->name_count)
        IRR_TRY(irr_value_add_name(value, node->name));
    state->copies[original->serial] = irr_emit_as(&state->emitter, value, irr_type_computed(value->type));
    return state->emitter.status;
}

static irr_status export_output(exporter *state, const irr_node *node) {
    irr_emitter *emitter = &state->emitter;
    irr_value *value = state->copies[node->in[0]->serial];
    irr_type type = irr_type_computed(value->type);
    bool stored = type != value->type;
    IRR_TRY(irr_attr_type(node, "type", &type));
    const irr_annotations *own = node->annotations;
    const bool named_alike = value->name_count && !strcmp(value->names[0], node->name);
    const bool misnamed = state->top && value->name_count && !named_alike && !(own && own->name_count);
    if (stored || type != value->type || misnamed) {
        irr_value *source = value;
        value = irr_emit_convert(emitter, source, type);
        IRR_TRY(emitter->status);
        value->metadata = source->metadata;
        if (state->top && named_alike && source->producer->op != &irr_op_input) {
            IRR_TRY(copy_names(value, source)); /* the names move to the converted tensor */
            source->name_count = 0;
        }
    }
    if (state->top && !value->name_count && !(own && own->name_count))
        IRR_TRY(irr_value_add_name(value, node->name));
    const char *name =
        own ? own->layer_name : irr_region_format(emitter->graph->region, "%s/Result", node->name);
    IRR_ALLOCATED(name);
    IRR_TRY(irr_graph_add_output(emitter->graph, name, value));
    emitter->graph->last->annotations = node->annotations;
    return IRR_OK;
}

static int compare_names(const void *left, const void *right) {
    const irr_node *a = *(const irr_node *const *)left, *b = *(const irr_node *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->index - b->index;
}

/* Numbers the nodes too. */
static irr_status make_names_unique(irr_graph *graph) {
    irr_node **nodes = IRR_NEW(graph->region, irr_node *, graph->node_count);
    IRR_ALLOCATED(nodes);
    int count = 0;
    IRR_EACH_NODE (node, graph) {
        node->index = count;
        nodes[count++] = node;
    }
    qsort(nodes, (size_t)count, sizeof(irr_node *), compare_names);
    for (int i = count - 1; i > 0; i--)
        if (!strcmp(nodes[i]->name, nodes[i - 1]->name))
            IRR_ALLOCATED(nodes[i]->name =
                              irr_region_format(graph->region, "%s#%d", nodes[i]->name, nodes[i]->index));
    return IRR_OK;
}

static irr_status export_node(exporter *state, const irr_node *node,
                              irr_status (*export)(exporter *, const irr_node *)) {
    state->emitter.name = node->name;
    return irr_node_blame(node, export(state, node));
}

static irr_status export_graph(const irr_network *network, const irr_graph *source, irr_region *region,
                               irr_graph **result) {
    exporter state = {.emitter = irr_file_emitter(network, NULL, NULL),
                      .copies = IRR_NEW(region, irr_value *, source->value_count),
                      .top = source == network->graph};
    IRR_ALLOCATED(state.copies);
    IRR_TRY(irr_graph_create(region, &state.emitter.graph));
    for (int i = 0; i < source->input_count; i++)
        IRR_TRY(export_node(&state, source->inputs[i], export_input));
    IRR_EACH_NODE (node, source)
        if (node->op != &irr_op_input && node->op != &irr_op_output)
            IRR_TRY(export_node(&state, node, export_layer));
    for (int i = 0; i < source->output_count; i++)
        IRR_TRY(export_node(&state, source->outputs[i], export_output));
    *result = state.emitter.graph;
    irr_graph_sweep(*result);
    IRR_TRY(irr_infer_port_shapes(network, *result, network->reshaped && state.top));
    return make_names_unique(*result);
}

irr_status irr_export(const irr_network *network, irr_region *region, irr_graph **graph) {
    return export_graph(network, network->graph, region, graph);
}
