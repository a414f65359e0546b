/* Legacy layers that reshape, cut, join or rearrange a tensor. */
#include "parser/legacy/rules.h"

#include <inttypes.h>
#include <string.h>

static irr_value *fail_shapes(irr_lowering *lowering) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    irr_emit_fail(lowering->emitter, "it cannot turn %s into %s", irr_dims_text(from->rank, from->dims).text,
                  irr_dims_text(to->rank, to->dims).text);
    return NULL;
}

static irr_value *reshape_to_port(irr_lowering *lowering) {
    if (irr_tensor_count(lowering->from) != irr_tensor_count(lowering->to))
        return fail_shapes(lowering);
    int64_t target[IRR_MAX_RANK];
    irr_reshape_target(lowering->from, lowering->to, target);
    return irr_emit_reshape(lowering->emitter, lowering->in[0], lowering->to->rank, target);
}

static bool gives_port_dims(const irr_lowering *lowering, int rank, const int64_t *target) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    int inferred = 0;
    for (int i = 0; i < rank && rank == to->rank; i++) {
        inferred += target[i] == -1;
        if (target[i] != -1 && (target[i] == 0 && i < from->rank ? from->dims[i] : target[i]) != to->dims[i])
            return false;
    }
    return rank == to->rank && inferred <= 1 && irr_tensor_count(from) == irr_tensor_count(to);
}

static irr_value *lower_reshape(irr_lowering *lowering) {
    int64_t known[IRR_MAX_RANK], *target = known;
    int rank;
    if (lowering->input_count == 1)
        rank = irr_legacy_ints(lowering, "dim", &target);
    else if (!irr_known_ints(lowering->in[1], known, &rank)) {
        irr_value *shape = irr_legacy_indices(lowering, 1);
        return irr_emit(lowering->emitter, "Reshape", IRR_VALUES(lowering->in[0], shape),
                        "special_zero=true");
    }
    if (!rank || !gives_port_dims(lowering, rank, target))
        return reshape_to_port(lowering);
    /* Converters wrote the batch as a number, and Inference Engine changed it along with the input's. */
    if (rank > 1 && lowering->from->rank > 0 && target[0] == lowering->from->dims[0])
        target[0] = 0;
    return irr_emit_reshape(lowering->emitter, lowering->in[0], rank, target);
}

static irr_value *lower_flatten(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    const irr_tensor *from = lowering->from, *to = lowering->to;
    if (from->rank == 0 || to->rank == 0 || to->rank > from->rank)
        return reshape_to_port(lowering);
    /* The default of `axis` changed between releases, so the output's rank decides. */
    int past = irr_legacy_axis(lowering, "end_axis", -1, from->rank) + 1;
    int axis = past - 1 - (from->rank - to->rank);
    int64_t target[IRR_MAX_RANK] = {0};
    for (int i = axis; axis >= 0 && i < to->rank; i++)
        target[i] = i == axis ? -1 : from->dims[past + i - axis - 1];
    if (axis < 0 || !gives_port_dims(lowering, to->rank, target))
        return reshape_to_port(lowering);
    if (past == from->rank)
        return irr_emit_reshape(emitter, lowering->in[0], to->rank, target);
    irr_value *head = irr_emit_ints(emitter, axis + 1, target);
    irr_value *tail = irr_emit_dims(emitter, lowering->in[0], past, from->rank);
    irr_value *shape = irr_emit(emitter, "Concat", IRR_VALUES(head, tail), "axis=0");
    return irr_emit(emitter, "Reshape", IRR_VALUES(lowering->in[0], shape), "special_zero=true");
}

/* Squeeze and Unsqueeze. A scalar was declared as [1], which only a reshape reproduces. */
static irr_value *lower_squeeze(irr_lowering *lowering) {
    int64_t change = lowering->to->rank - lowering->from->rank;
    change *= strcmp(lowering->rule->modern, "Squeeze") ? 1 : -1;
    if (lowering->input_count == 1 || irr_tensor_count(irr_legacy_input(lowering, 1)) != change)
        return reshape_to_port(lowering);
    lowering->in[1] = irr_legacy_indices(lowering, 1);
    return irr_legacy_direct(lowering);
}

static irr_value *lower_permute(irr_lowering *lowering) {
    const irr_tensor *from = lowering->from;
    int64_t *given, order[IRR_MAX_RANK];
    int count = irr_legacy_ints(lowering, "order", &given);
    IRR_LEGACY_REQUIRE(lowering, count > 0 && count <= from->rank, "'order' does not suit %d axes",
                       from->rank);
    for (int i = 0; i < from->rank; i++) {
        order[i] = i < count ? given[i] : i;
        if (order[i] < 0 || order[i] >= from->rank || from->dims[order[i]] != lowering->to->dims[i])
            return fail_shapes(lowering);
    }
    irr_value *axes = irr_emit_ints(lowering->emitter, from->rank, order);
    return irr_emit(lowering->emitter, "Transpose", IRR_VALUES(lowering->in[0], axes), NULL);
}

static irr_value *lower_concat(irr_lowering *lowering) {
    for (int i = 0; i < lowering->input_count; i++)
        lowering->in[i] =
            irr_emit_as(lowering->emitter, lowering->in[i], irr_type_computed(lowering->to->type));
    return irr_legacy_direct(lowering);
}

static irr_value *lower_split(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    int count = lowering->output_count;
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank > 0, "its input is a scalar");
    int axis = irr_legacy_axis(lowering, "axis", 1, lowering->from->rank);
    int64_t *lengths = irr_emit_alloc(emitter, count, sizeof *lengths), total = 0;
    bool equal = true;
    for (int i = 0; lengths && i < count; i++) {
        total += lengths[i] = lowering->layer->outputs[i].tensor.dims[axis];
        equal &= lengths[i] == lengths[0];
    }
    IRR_LEGACY_REQUIRE(lowering, total == lowering->from->dims[axis],
                       "its outputs add up to %" PRId64 " along axis %d, not %" PRId64, total, axis,
                       lowering->from->dims[axis]);
    irr_value *inputs[] = {lowering->in[0], irr_emit_scalar(emitter, IRR_I64, axis), NULL};
    inputs[2] = equal ? NULL : irr_emit_ints(emitter, count, lengths);
    irr_value *first = equal ? irr_emit_outputs(emitter, count, "Split", 2, inputs, "num_splits=%d", count)
                             : irr_emit_outputs(emitter, count, "VariadicSplit", 3, inputs, NULL);
    for (int i = 1; i < count; i++)
        lowering->out[i] = irr_sibling(first, i);
    return first;
}

static irr_value *lower_tile(irr_lowering *lowering) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    int64_t repeats[IRR_MAX_RANK];
    for (int i = 0; i < from->rank; i++) {
        repeats[i] = from->dims[i] ? to->dims[i] / from->dims[i] : 1;
        if (to->rank != from->rank || repeats[i] * from->dims[i] != to->dims[i])
            return fail_shapes(lowering);
    }
    irr_value *counts = irr_emit_ints(lowering->emitter, from->rank, repeats);
    return irr_emit(lowering->emitter, "Tile", IRR_VALUES(lowering->in[0], counts), NULL);
}

/* Where the crop starts on each axis, and which axes the file lists. */
static irr_status read_crop_offsets(irr_lowering *lowering, int64_t *offsets, bool *listed) {
    int rank = lowering->from->rank, axis;
    const irr_xml *parent = irr_xml_child(lowering->data, "crop") ? lowering->data : lowering->layer->xml;
    irr_node attributes = lowering->attributes;
    const irr_xml *element = irr_xml_child(parent, "crop");
    for (element = element ? element : lowering->data; element;
         element = irr_xml_find(element->next, "crop")) {
        attributes.attribute_count = element->attribute_count;
        attributes.attributes = element->attributes;
        int64_t *axes, *starts;
        int axis_count, start_count;
        IRR_TRY(irr_attr_ints(&attributes, "axis", &axes, &axis_count));
        IRR_TRY(irr_attr_ints(&attributes, irr_xml_text(element, "offset") ? "offset" : "crop_begin", &starts,
                              &start_count));
        IRR_REQUIRE(axis_count == start_count, "it has %d offsets for %d axes", start_count, axis_count);
        for (int i = 0; i < axis_count; i++) {
            IRR_TRY(irr_normalize_axis(axes[i], rank, &axis));
            offsets[axis] = starts[i];
            listed[axis] = true;
        }
    }
    return IRR_OK;
}

static irr_value *lower_crop(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    const irr_tensor *from = lowering->from, *to = lowering->to;
    const irr_tensor *like = lowering->input_count > 1 ? irr_legacy_input(lowering, 1) : NULL;
    int64_t offsets[IRR_MAX_RANK] = {0}, starts[IRR_MAX_RANK], axes[IRR_MAX_RANK], steps[IRR_MAX_RANK];
    bool listed[IRR_MAX_RANK] = {0}, trims = irr_legacy_key(lowering, "crop_end");
    irr_value *stops[IRR_MAX_RANK];
    int count = 0;
    irr_emit_check(emitter, read_crop_offsets(lowering, offsets, listed));
    for (int i = 0; i < from->rank; i++) {
        if (to->rank != from->rank || offsets[i] < 0 || offsets[i] > from->dims[i] - to->dims[i])
            return fail_shapes(lowering);
        int64_t behind = from->dims[i] - to->dims[i] - offsets[i];
        if (from->dims[i] == to->dims[i] && (!listed[i] || i == 0))
            continue;
        if (like && like->rank == to->rank && like->dims[i] == to->dims[i]) {
            irr_value *size = irr_emit_dims(emitter, lowering->in[1], i, i + 1);
            stops[count] = irr_emit_binary(emitter, "Add", size, irr_emit_ints(emitter, 1, &offsets[i]));
        } else if (trims)
            stops[count] = irr_emit_ints(emitter, IRR_INTS(behind ? -behind : IRR_LEGACY_MAX));
        else
            stops[count] = irr_emit_ints(emitter, IRR_INTS(offsets[i] + to->dims[i]));
        starts[count] = offsets[i], axes[count] = i, steps[count++] = 1;
    }
    if (!count)
        return lowering->in[0];
    irr_value *inputs[5] = {lowering->in[0], irr_emit_ints(emitter, count, starts)};
    inputs[2] = irr_emit(emitter, "Concat", count, stops, "axis=0");
    inputs[3] = irr_emit_ints(emitter, count, steps);
    inputs[4] = irr_emit_ints(emitter, count, axes);
    return irr_emit(emitter, "Slice-8", 5, inputs, NULL);
}

static irr_value *lower_pad(irr_lowering *lowering) {
    static const char *const keys[] = {"pads_begin", "pads_end"}, *const modes[] = {"constant", "edge",
                                                                                    "reflect", "symmetric"};
    irr_value *inputs[4] = {lowering->in[0]};
    for (int i = 0; i < 2; i++) {
        int64_t *pads;
        int count = irr_legacy_ints(lowering, keys[i], &pads);
        IRR_LEGACY_REQUIRE(lowering, count == lowering->from->rank, "'%s' needs a number for each axis",
                           keys[i]);
        inputs[1 + i] = irr_emit_ints(lowering->emitter, count, pads);
    }
    int mode = irr_legacy_choice(lowering, "pad_mode", "constant|edge|reflect|symmetric");
    if (mode == 0)
        inputs[3] =
            irr_emit_scalar(lowering->emitter, inputs[0]->type, irr_legacy_float(lowering, "pad_value", 0));
    return irr_emit(lowering->emitter, "Pad-1", mode ? 3 : 4, inputs, "pad_mode=%s", modes[mode]);
}

/* All inputs but the first are integers. */
static irr_value *lower_with_integers(irr_lowering *lowering) {
    for (int i = 1; i < lowering->input_count; i++)
        lowering->in[i] = irr_emit_as(lowering->emitter, lowering->in[i], IRR_I64);
    return irr_legacy_direct(lowering);
}

/* A 1 in a legacy begin or end mask means that the bound counts, which is the reverse of today. */
static irr_value *lower_strided_slice(irr_lowering *lowering) {
    static const char *const keys[] = {"begin_mask", "end_mask"};
    irr_value *value = lower_with_integers(lowering);
    for (int i = 0; i < 2; i++) {
        int64_t *mask;
        int count = irr_legacy_ints(lowering, keys[i], &mask);
        IRR_LEGACY_REQUIRE(lowering, count <= IRR_MAX_RANK, "'%s' is too long", keys[i]);
        for (int k = 0; k < count; k++)
            mask[k] = !mask[k];
        irr_emit_attribute(lowering->emitter, value, keys[i], count ? irr_list_text(count, mask).text : "0");
    }
    bool maybe_scalar = lowering->to->rank == 1 && lowering->to->dims[0] == 1;
    return maybe_scalar && irr_legacy_key(lowering, "shrink_axis_mask") ? irr_legacy_fit(lowering, value, 0)
                                                                        : value;
}

static irr_value *lower_shape(irr_lowering *lowering) {
    return irr_emit_retype(irr_legacy_direct(lowering), IRR_I64);
}

static irr_value *lower_fill(irr_lowering *lowering) {
    irr_value *number = irr_legacy_scalar(lowering, 1, irr_type_computed(lowering->to->type));
    irr_value *shape = irr_legacy_indices(lowering, 0);
    return irr_emit(lowering->emitter, "Broadcast-3", IRR_VALUES(number, shape), "mode=numpy");
}

const irr_legacy_rule irr_legacy_shape_rules[] = {
    {.type = "Concat", lower_concat, 1, IRR_MANY, 0, "Concat", "axis=1"},
    {.type = "Reshape", lower_reshape, 1, 2},
    {.type = "Flatten", lower_flatten, 1, 2},
    {.type = "Permute", lower_permute, 1, 1},
    {.type = "Squeeze", lower_squeeze, 1, 2, 0, "Squeeze"},
    {.type = "Unsqueeze", lower_squeeze, 1, 2, 0, "Unsqueeze"},
    {.type = "Split", lower_split, 1, 1, .max_outputs = IRR_MANY},
    {.type = "Slice", lower_split, 1, 1, .max_outputs = IRR_MANY},
    {.type = "Tile", lower_tile, 1, 1},
    {.type = "Crop", lower_crop, 1, 2},
    {.type = "Pad", lower_pad, 1, 1},
    {.type = "StridedSlice",
     lower_strided_slice,
     3,
     4,
     0,
     "StridedSlice",
     "new_axis_mask shrink_axis_mask ellipsis_mask"},
    {.type = "Shape", lower_shape, 1, 1, 0, "ShapeOf-3", "output_type=i64"},
    {.type = "ShapeOf", lower_shape, 1, 1, 0, "ShapeOf-3", "output_type=i64"},
    {.type = "Fill", lower_fill, 2, 2},
    {.type = "Broadcast", lower_with_integers, 2, 2, 0, "Broadcast-3", "mode=numpy"},
    {.type = "Expand", lower_with_integers, 2, 2, 0, "Broadcast-3", "mode=bidirectional"},
    {.type = "SpaceToBatch", lower_with_integers, 4, 4, 0, "SpaceToBatch-2"},
    {.type = "BatchToSpace", lower_with_integers, 4, 4, 0, "BatchToSpace-2"},
    {.type = "ReverseSequence",
     lower_with_integers,
     2,
     2,
     IRR_LEGACY_SAME_SHAPE,
     "ReverseSequence",
     "seq_axis=1 batch_axis=0"},
    {.type = "ShuffleChannels",
     irr_legacy_direct,
     1,
     1,
     IRR_LEGACY_SAME_SHAPE,
     "ShuffleChannels-3",
     "axis=1 group=1"},
    {.type = "DepthToSpace", irr_legacy_direct, 1, 1, 0, "DepthToSpace", "block_size=1 mode=blocks_first"},
    {.type = "SpaceToDepth", irr_legacy_direct, 1, 1, 0, "SpaceToDepth", "block_size=1 mode=blocks_first"},
    {0},
};
