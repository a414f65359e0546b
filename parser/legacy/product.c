/* Legacy matrix products, recurrent layers and state. */
#include "parser/legacy/rules.h"

#include <string.h>

static irr_value *lower_fully_connected(irr_lowering *lowering) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    IRR_LEGACY_REQUIRE(lowering, from->rank >= 2 && to->rank >= 2 && from->dims[0] == to->dims[0],
                       "its input and output must have a batch, and the same one");
    /* Late releases also apply it to each row of a sequence. */
    bool by_row = from->rank == 3 && to->rank == 3 && from->dims[1] == to->dims[1];
    int axis = by_row ? 2 : 1;
    int64_t dims[] = {irr_dims_product(to->dims, axis, to->rank),
                      irr_dims_product(from->dims, axis, from->rank)};
    irr_value *inputs[] = {lowering->in[0], irr_legacy_weights(lowering, "weights", 1, 2, dims)};
    if (from->rank > axis + 1)
        inputs[0] = irr_emit_reshape(lowering->emitter, inputs[0], IRR_INTS(0, -1));
    irr_value *value = irr_emit(lowering->emitter, "MatMul", 2, inputs, "transpose_a=false transpose_b=true");
    return irr_legacy_add_bias(lowering, irr_legacy_fit(lowering, value, axis + 1), 2, axis);
}

static irr_value *scaled(irr_lowering *lowering, irr_value *value, const char *key) {
    float factor = irr_legacy_float(lowering, key, 1);
    return factor == 1 ? value
                       : irr_emit_binary(lowering->emitter, "Multiply", value,
                                         irr_emit_scalar(lowering->emitter, IRR_F32, factor));
}

static irr_value *lower_gemm(irr_lowering *lowering) {
    irr_value *value = irr_emit(lowering->emitter, "MatMul", 2, lowering->in, NULL);
    value =
        scaled(lowering, irr_legacy_copy(lowering, value, "transpose_a=false transpose_b=false"), "alpha");
    if (lowering->input_count == 3)
        value = irr_emit_binary(lowering->emitter, "Add", value, scaled(lowering, lowering->in[2], "beta"));
    return value;
}

static irr_value *zeros(irr_lowering *lowering, irr_type type, irr_value *shape) {
    irr_value *zero = irr_emit_scalar(lowering->emitter, type, 0);
    return irr_emit(lowering->emitter, "Broadcast-3", IRR_VALUES(zero, shape), "mode=numpy");
}

/* Legacy gates are in today's order: f, i, c, o and z, r, h. */
typedef struct cell {
    int gates, states;
    int64_t hidden;
    const char *attributes;
    int64_t directions; /* of a sequence; 0 for a cell */
} cell;

static cell read_cell(irr_lowering *lowering) {
    int64_t hidden = irr_legacy_int(
        lowering, "hidden_size", lowering->to->dims[irr_max(lowering->to->rank - 1, 0)], 1, IRR_LEGACY_MAX);
    if (!strncmp(lowering->rule->modern, "LSTM", 4))
        return (cell){4, 2, hidden, "activations=sigmoid,tanh,tanh", 0};
    if (!strncmp(lowering->rule->modern, "GRU", 3))
        return (cell){3, 1, hidden, "activations=sigmoid,tanh linear_before_reset=0", 0};
    return (cell){1, 1, hidden, "activations=tanh", 0};
}

/* Sets W, R and B, with the directions of a sequence first. Each row of the blob has W's part, then R's. */
static void read_cell_weights(irr_lowering *lowering, const cell *kind, irr_value **weights) {
    const bool sequence = kind->directions > 0;
    int64_t width = lowering->from->dims[lowering->from->rank - 1];
    int64_t dims[] = {kind->directions, kind->gates * kind->hidden, width + kind->hidden};
    irr_value *joined = irr_legacy_weights(lowering, "weights", IRR_MANY, 2 + sequence, dims + !sequence);
    weights[0] = irr_emit_slice(lowering->emitter, joined, 1 + sequence, 0, width);
    weights[1] = irr_emit_slice(lowering->emitter, joined, 1 + sequence, width, dims[2]);
    if (kind->gates == 3 && irr_legacy_bool(lowering, "linear_before_reset", false))
        dims[1] += kind->hidden;
    weights[2] =
        irr_legacy_find_blob(lowering->layer, "biases")
            ? irr_legacy_weights(lowering, "biases", IRR_MANY, 1 + sequence, dims + !sequence)
            : zeros(lowering, IRR_F32, irr_emit_ints(lowering->emitter, 1 + sequence, dims + !sequence));
}

static irr_value *recur(irr_lowering *lowering, const cell *kind, int output_count, int count,
                        irr_value **inputs) {
    irr_value *value = irr_emit_outputs(lowering->emitter, output_count, lowering->rule->modern, count,
                                        inputs, "hidden_size=%d", (int)kind->hidden);
    irr_legacy_copy(lowering, value,
                    "clip=0 activations_alpha|activation_alpha activations_beta|activation_beta");
    return irr_legacy_copy(lowering, value, kind->attributes);
}

static irr_value *lower_cell(irr_lowering *lowering) {
    cell kind = read_cell(lowering);
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank == 2, "its input must have 2 axes");
    irr_value *inputs[6];
    memcpy(inputs, lowering->in, (size_t)lowering->input_count * sizeof(irr_value *));
    read_cell_weights(lowering, &kind, inputs + lowering->input_count);
    irr_value *value = recur(lowering, &kind, kind.states, lowering->input_count + 3, inputs);
    if (lowering->output_count == 2)
        lowering->out[1] = irr_sibling(value, 1);
    return value;
}

static irr_value *transposed(irr_lowering *lowering, irr_value *value, int rank, const int64_t *order) {
    return irr_emit(lowering->emitter, "Transpose",
                    IRR_VALUES(value, irr_emit_ints(lowering->emitter, rank, order)), NULL);
}

/* Today's tensors have the directions as axis 1. Legacy ones have them first if there are two, and otherwise
 * not at all. `one_way` is Squeeze or Unsqueeze. */
static irr_value *move_directions(irr_lowering *lowering, const cell *kind, const char *one_way,
                                  irr_value *value, int rank) {
    if (kind->directions == 2)
        return transposed(lowering, value, rank, (int64_t[]){1, 0, 2, 3});
    return irr_emit(lowering->emitter, one_way, IRR_VALUES(value, irr_emit_axes(lowering->emitter, 1, 2)),
                    NULL);
}

/* Sets the states and the lengths, which the layer may both lack, after `inputs[0]`. */
static void read_sequence_start(irr_lowering *lowering, const cell *kind, irr_value **inputs) {
    irr_emitter *emitter = lowering->emitter;
    int given = lowering->input_count;
    bool has_lengths = given > 1 && irr_legacy_input(lowering, given - 1)->rank == 1;
    irr_value *batch = irr_emit_dims(emitter, inputs[0], 0, 1);
    for (int i = 1; i <= kind->states; i++) {
        if (i < given - has_lengths) {
            inputs[i] = move_directions(lowering, kind, "Unsqueeze", lowering->in[i], 3);
            continue;
        }
        irr_value *rest = irr_emit_ints(emitter, IRR_INTS(kind->directions, kind->hidden));
        inputs[i] = zeros(lowering, IRR_F32, irr_emit(emitter, "Concat", IRR_VALUES(batch, rest), "axis=0"));
    }
    irr_value *steps = has_lengths ? NULL : irr_emit_dims(emitter, inputs[0], 1, 2);
    inputs[kind->states + 1] = has_lengths
                                   ? irr_legacy_indices(lowering, given - 1)
                                   : irr_emit(emitter, "Broadcast-3", IRR_VALUES(steps, batch), "mode=numpy");
}

static irr_value *lower_sequence(irr_lowering *lowering) {
    int direction = irr_legacy_choice(lowering, "direction", "forward|backward|reverse|bidirectional");
    cell kind = read_cell(lowering);
    kind.directions = direction == 3 ? 2 : 1;
    IRR_LEGACY_REQUIRE(lowering,
                       kind.directions == 1 || (lowering->to->rank == 4 && lowering->to->dims[0] == 2),
                       "its output must have 4 axes, of which the first is the two directions");
    bool time_first = irr_legacy_int(lowering, "axis", 1, 0, 1) == 0;
    IRR_LEGACY_REQUIRE(lowering, lowering->from->rank == 3, "its input must have 3 axes");
    irr_value *inputs[7] = {time_first ? transposed(lowering, lowering->in[0], IRR_INTS(1, 0, 2))
                                       : lowering->in[0]};
    read_sequence_start(lowering, &kind, inputs);
    read_cell_weights(lowering, &kind, inputs + kind.states + 2);
    irr_value *steps = recur(lowering, &kind, 1 + kind.states, kind.states + 5, inputs);
    irr_emit_attribute(lowering->emitter, steps, "direction",
                       direction == 3 ? "bidirectional"
                       : direction    ? "reverse"
                                      : "forward");
    for (int i = 1; i < lowering->output_count; i++)
        lowering->out[i] = move_directions(lowering, &kind, "Squeeze", irr_sibling(steps, i), 3);
    if (time_first && kind.directions == 2)
        return transposed(lowering, steps, IRR_INTS(1, 2, 0, 3));
    steps = move_directions(lowering, &kind, "Squeeze", steps, 4);
    return time_first ? transposed(lowering, steps, IRR_INTS(1, 0, 2)) : steps;
}

/* Two layers with one id: the one with an output gives what the one with an input got in the previous run. */
static irr_value *lower_memory(irr_lowering *lowering) {
    const irr_tensor *to = lowering->to;
    IRR_LEGACY_REQUIRE(lowering, lowering->input_count + lowering->output_count == 1,
                       "it must have either an input or an output");
    irr_value *input = lowering->input_count
                           ? lowering->in[0]
                           : zeros(lowering, IRR_F32, irr_emit_ints(lowering->emitter, to->rank, to->dims));
    irr_value *value = irr_emit(lowering->emitter, lowering->input_count ? "Assign-6" : "ReadValue-6",
                                IRR_VALUES(input), NULL);
    return irr_legacy_copy(lowering, value, "variable_id|id!");
}

const irr_legacy_rule irr_legacy_product_rules[] = {
    {.type = "FullyConnected", lower_fully_connected, 1, 3, IRR_LEGACY_FLOAT},
    {.type = "InnerProduct", lower_fully_connected, 1, 3, IRR_LEGACY_FLOAT},
    {.type = "GEMM", lower_gemm, 2, 3, IRR_LEGACY_FLOAT},
    {.type = "LSTMCell", lower_cell, 3, 3, IRR_LEGACY_FLOAT, "LSTMCell-4", .max_outputs = 2},
    {.type = "GRUCell", lower_cell, 2, 2, IRR_LEGACY_FLOAT, "GRUCell-3"},
    {.type = "RNNCell", lower_cell, 2, 2, IRR_LEGACY_FLOAT, "RNNCell-1"},
    {.type = "LSTMSequence", lower_sequence, 1, 4, IRR_LEGACY_FLOAT, "LSTMSequence-5", .max_outputs = 3},
    {.type = "GRUSequence", lower_sequence, 1, 3, IRR_LEGACY_FLOAT, "GRUSequence-5", .max_outputs = 2},
    {.type = "RNNSequence", lower_sequence, 1, 3, IRR_LEGACY_FLOAT, "RNNSequence-5", .max_outputs = 2},
    {.type = "Memory", lower_memory, 0, 1, IRR_LEGACY_FLOAT},
    {0},
};
