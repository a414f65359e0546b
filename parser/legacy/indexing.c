/* Legacy layers that take or give indices. */
#include "parser/legacy/rules.h"

/* A negative index does not count from the end: like one that is too large, it gives zeros. */
static irr_value *gather_indices(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_value *indices = irr_legacy_indices(lowering, 1);
    int64_t known[IRR_MAX_RANK];
    int count;
    bool harmless = irr_known_ints(lowering->in[1], known, &count);
    while (harmless && count)
        harmless = known[--count] >= 0;
    if (harmless || !indices)
        return indices;
    irr_value *inputs[] = {
        irr_emit_binary(emitter, "Less", indices, irr_emit_scalar(emitter, indices->type, 0)), NULL, indices};
    irr_emit_retype(inputs[0], IRR_BOOL);
    inputs[1] = irr_emit_scalar(emitter, indices->type, IRR_LEGACY_MAX);
    return irr_emit_retype(irr_emit(emitter, "Select", 3, inputs, "auto_broadcast=numpy"), indices->type);
}

static irr_value *lower_gather(irr_lowering *lowering) {
    irr_value *inputs[] = {lowering->in[0], gather_indices(lowering), NULL};
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank > 0, "its input is a scalar");
    inputs[2] = irr_emit_scalar(lowering->emitter, IRR_I64,
                                irr_legacy_axis(lowering, "axis", 0, lowering->from->rank));
    int rank = lowering->from->rank - 1 + irr_legacy_input(lowering, 1)->rank;
    if (rank == lowering->to->rank + 1 && irr_tensor_count(irr_legacy_input(lowering, 1)) == 1) {
        rank = lowering->from->rank - 1; /* a scalar index that is declared as [1] */
        inputs[1] = irr_emit_reshape(lowering->emitter, inputs[1], 0, NULL);
    }
    return irr_legacy_fit(lowering, irr_emit(lowering->emitter, "Gather-8", 3, inputs, "batch_dims=0"), rank);
}

static irr_value *lower_scatter(irr_lowering *lowering) {
    irr_value *inputs[4] = {lowering->in[0], irr_legacy_indices(lowering, 1)};
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank > 0, "its input is a scalar");
    inputs[2] = irr_emit_as(lowering->emitter, lowering->in[2], inputs[0]->type);
    inputs[3] = lowering->input_count == 4
                    ? irr_legacy_indices(lowering, 3)
                    : irr_emit_scalar(lowering->emitter, IRR_I64,
                                      irr_legacy_axis(lowering, "axis", 0, lowering->from->rank));
    /* Until its axis became an input, ScatterUpdate worked element by element. */
    const char *type = lowering->input_count == 4 ? lowering->rule->modern : "ScatterElementsUpdate-3";
    return irr_emit(lowering->emitter, type, 4, inputs, NULL);
}

static irr_value *lower_one_hot(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_type type = irr_type_computed(lowering->to->type);
    irr_value *inputs[4] = {irr_legacy_indices(lowering, 0)};
    inputs[1] =
        irr_emit_scalar(emitter, IRR_I64, (double)irr_legacy_int(lowering, "depth", 0, 1, IRR_LEGACY_MAX));
    inputs[2] = irr_emit_scalar(emitter, type, irr_legacy_float(lowering, "on_value", 1));
    inputs[3] = irr_emit_scalar(emitter, type, irr_legacy_float(lowering, "off_value", 0));
    irr_value *value = irr_legacy_copy(lowering, irr_emit(emitter, "OneHot", 4, inputs, NULL), "axis=-1");
    return irr_legacy_fit(lowering, irr_emit_retype(value, type), lowering->from->rank + 1);
}

static irr_value *lower_range(irr_lowering *lowering) {
    irr_type type = irr_type_is_float(lowering->to->type) ? IRR_F32 : IRR_I32;
    for (int i = 0; i < 3; i++)
        lowering->in[i] = irr_legacy_scalar(lowering, i, type);
    return irr_emit(lowering->emitter, "Range-4", 3, lowering->in, "output_type=%s", irr_type_name(type));
}

static irr_value *lower_gather_tree(irr_lowering *lowering) {
    irr_type type = lowering->in[0]->type;
    for (int i = 1; i < 3; i++)
        lowering->in[i] = irr_emit_as(lowering->emitter, lowering->in[i], type);
    lowering->in[3] = irr_legacy_scalar(lowering, 3, type);
    return irr_legacy_direct(lowering);
}

/* Returns the values; the indices are their sibling. */
static irr_value *top(irr_lowering *lowering, irr_value *value, int axis, int64_t count, bool smallest,
                      bool by_value) {
    irr_value *k = irr_emit_scalar(lowering->emitter, IRR_I64, (double)count);
    value = irr_emit_outputs(lowering->emitter, 2, "TopK-11", IRR_VALUES(value, k),
                             "axis=%d mode=%s sort=%s stable=true index_element_type=i32", axis,
                             smallest ? "min" : "max", by_value ? "value" : "index");
    irr_emit_retype(irr_sibling(value, 1), IRR_I32);
    return value;
}

/* With one output, its precision tells whether it has the values or the indices. */
static irr_value *lower_top_k(irr_lowering *lowering) {
    const irr_tensor *to = lowering->to;
    IRR_LEGACY_REQUIRE(lowering, to->rank > 0 && to->rank == lowering->from->rank, "it changes the rank");
    int axis = irr_legacy_axis(lowering, "axis", -1, to->rank);
    bool smallest = irr_legacy_choice(lowering, "mode", "max|min");
    irr_value *values = top(lowering, lowering->in[0], axis, to->dims[axis], smallest,
                            irr_legacy_choice(lowering, "sort", "index|value|none") == 1);
    if (lowering->output_count == 1)
        return irr_type_is_float(to->type) ? values : irr_sibling(values, 1);
    irr_legacy_integer_output(lowering, 1);
    lowering->out[1] = irr_sibling(values, 1);
    return values;
}

static irr_value *lower_arg_max(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    int rank = lowering->from->rank;
    int64_t count = irr_legacy_int(lowering, "top_k", 1, 1, IRR_LEGACY_MAX);
    bool with_values = irr_legacy_bool(lowering, "out_max_val", false);
    IRR_LEGACY_REQUIRE(lowering, rank > 0, "its input is a scalar");
    if (irr_legacy_key(lowering, "axis")) {
        int axis = irr_legacy_axis(lowering, "axis", 0, rank);
        irr_value *values = top(lowering, lowering->in[0], axis, count, false, true);
        return irr_legacy_fit(lowering, with_values ? values : irr_sibling(values, 1), rank);
    }
    irr_value *values =
        top(lowering, irr_emit_reshape(emitter, lowering->in[0], IRR_INTS(0, 1, -1)), 2, count, false, true);
    irr_value *indices = irr_emit_as(emitter, irr_sibling(values, 1), IRR_F32);
    return irr_legacy_fit(
        lowering, with_values ? irr_emit(emitter, "Concat", IRR_VALUES(indices, values), "axis=1") : indices,
        3);
}

const irr_legacy_rule irr_legacy_indexing_rules[] = {
    {.type = "Gather", lower_gather, 2, 2},
    {.type = "ScatterUpdate", lower_scatter, 3, 4, IRR_LEGACY_SAME_SHAPE, "ScatterUpdate-3"},
    {.type = "ScatterElementsUpdate", lower_scatter, 3, 4, IRR_LEGACY_SAME_SHAPE, "ScatterElementsUpdate-3"},
    {.type = "OneHot", lower_one_hot, 1, 1},
    {.type = "Range", lower_range, 3, 3},
    {.type = "GatherTree", lower_gather_tree, 4, 4, IRR_LEGACY_SAME_SHAPE, "GatherTree"},
    {.type = "TopK", lower_top_k, 1, 2, .max_outputs = 2},
    {.type = "ArgMax", lower_arg_max, 1, 1, IRR_LEGACY_FLOAT},
    {0},
};
