/* Attributes and shape rules of the recurrent layers; recurrent_steps.c runs them. */
#include "layers/sequence/recurrent.h"
#include <math.h>
#include <string.h>
#include <strings.h>

#define SEQUENCE 4 /* in op->code, beside the irr_cell */

static irr_status read_activations(const irr_node *node, irr_recurrence *self) {
    static const struct {
        const char *name;
        irr_activation activation;
    } known[] = {{"sigmoid", {IRR_ACT_SIGMOID, 0, 0}},
                 {"tanh", {IRR_ACT_TANH, 0, 0}},
                 {"relu", {IRR_ACT_CLAMP, 0, INFINITY}},
                 {"hardsigmoid", {IRR_ACT_HARD_SIGMOID, 0.2F, 0.5F}}};
    float *alphas, *betas;
    int alpha_count, beta_count;
    IRR_TRY(irr_attr_floats(node, "activations_alpha", &alphas, &alpha_count));
    IRR_TRY(irr_attr_floats(node, "activations_beta", &betas, &beta_count));
    const char *text = irr_attr_text(node, "activations");
    if (!text || !*text)
        text = self->cell == IRR_CELL_RNN ? "tanh" : "sigmoid,tanh,tanh";
    const char *next = text;
    for (int i = 0; i <= (int)self->cell; i++) {
        next += strspn(next, ", ");
        const size_t length = strcspn(next, ", ");
        int k = 0;
        while (k < IRR_LENGTH(known) &&
               (strlen(known[k].name) != length || strncasecmp(known[k].name, next, length) != 0))
            k++;
        IRR_REQUIRE(k < IRR_LENGTH(known),
                    "activations \"%s\" must list %d of sigmoid, tanh, relu and hardsigmoid", text,
                    (int)self->cell + 1);
        irr_activation *activation = &self->activations[i];
        *activation = known[k].activation;
        if (activation->kind == IRR_ACT_HARD_SIGMOID) {
            activation->alpha = i < alpha_count ? alphas[i] : activation->alpha;
            activation->beta = i < beta_count ? betas[i] : activation->beta;
        }
        next += length;
    }
    return IRR_OK;
}

static irr_status read_gate_order(const irr_node *node, irr_recurrence *self) {
    static const char orders[] = "fico|icof|ifco|ifoc|iofc";
    int choice = 0;
    IRR_TRY(irr_attr_choice(node, "weights_format", orders, &choice));
    const char *order = orders + (size_t)choice * sizeof "fico";
    self->forget_gate = (int)strcspn(order, "f");
    self->input_gate = (int)strcspn(order, "i");
    self->cell_gate = (int)strcspn(order, "c");
    self->output_gate = (int)strcspn(order, "o");
    return irr_attr_bool(node, "input_forget", &self->input_forget);
}

static irr_status read_attributes(const irr_node *node, irr_recurrence *self) {
    enum { FORWARD, REVERSE, BIDIRECTIONAL };
    int direction = FORWARD;
    if (self->sequence)
        IRR_TRY(irr_attr_choice(node, "direction", "forward|reverse|bidirectional", &direction));
    self->reverse = direction == REVERSE;
    self->directions = direction == BIDIRECTIONAL ? 2 : 1;
    IRR_TRY(irr_attr_require(node, "hidden_size"));
    IRR_TRY(irr_attr_int(node, "hidden_size", &self->hidden));
    IRR_REQUIRE(self->hidden > 0 && self->hidden <= INT32_MAX, "hidden_size is %lld",
                (long long)self->hidden);
    IRR_TRY(irr_attr_float(node, "clip", &self->clip));
    IRR_REQUIRE(self->clip >= 0, "clip is %g", self->clip);
    if (self->cell == IRR_CELL_GRU)
        IRR_TRY(irr_attr_bool(node, "linear_before_reset", &self->linear_before_reset));
    if (self->cell == IRR_CELL_LSTM)
        IRR_TRY(read_gate_order(node, self));
    self->gates = self->cell == IRR_CELL_LSTM ? 4 : self->cell == IRR_CELL_GRU ? 3 : 1;
    self->bias_size = (self->gates + self->linear_before_reset) * self->hidden;
    return read_activations(node, self);
}

/* X, H, C for an LSTM, the lengths for a sequence, W, R, and optionally B and the peepholes. */
static void number_ports(const irr_node *node, irr_recurrence *self) {
    int port = self->cell == IRR_CELL_LSTM ? 3 : 2;
    self->lengths_port = self->sequence ? port++ : -1;
    self->w_port = port++;
    self->r_port = port++;
    self->bias_port = port < node->input_count ? port++ : -1;
    self->peephole_port = port < node->input_count ? port : -1;
}

/* `dims` has the axis of the directions at `direction_axis`, which a cell's tensors lack. */
static irr_status check_input(const irr_node *node, int port, const char *role, int rank, const int64_t *dims,
                              int direction_axis) {
    if (port < 0)
        return IRR_OK;
    irr_value expected = {0};
    for (int axis = 0; axis < rank; axis++)
        if (axis != direction_axis || node->op->code & SEQUENCE)
            expected.dims[expected.rank++] = dims[axis];
    const irr_value *value = node->in[port];
    IRR_REQUIRE(value->type == IRR_F32 && irr_same_shape(value, &expected),
                "%s is %s %s and must be floats %s", role, irr_type_name(value->type), IRR_SHAPE_TEXT(value),
                IRR_SHAPE_TEXT(&expected));
    return IRR_OK;
}

static irr_status check_inputs(const irr_node *node, const irr_recurrence *self) {
    const int64_t count = self->directions, width = self->gates * self->hidden;
    const int64_t state[] = {self->batch, count, self->hidden};
    IRR_TRY(check_input(node, 1, "the hidden state", 3, state, 1));
    IRR_TRY(check_input(node, self->cell == IRR_CELL_LSTM ? 2 : -1, "the cell state", 3, state, 1));
    IRR_TRY(check_input(node, self->w_port, "W", 3, (int64_t[]){count, width, self->input_size}, 0));
    IRR_TRY(check_input(node, self->r_port, "R", 3, (int64_t[]){count, width, self->hidden}, 0));
    IRR_TRY(check_input(node, self->bias_port, "B", 2, (int64_t[]){count, self->bias_size}, 0));
    IRR_TRY(check_input(node, self->peephole_port, "P", 2, (int64_t[]){count, 3 * self->hidden}, 0));
    IRR_REQUIRE(!self->sequence || irr_count(node->in[self->lengths_port]) == self->batch,
                "the sequence lengths are %s for a batch of %lld",
                IRR_SHAPE_TEXT(node->in[self->lengths_port]), (long long)self->batch);
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    irr_recurrence *self = node->params;
    const irr_value *x = node->in[0];
    self->cell = (irr_cell)(node->op->code & ~SEQUENCE);
    self->sequence = node->op->code & SEQUENCE;
    IRR_TRY(read_attributes(node, self));
    number_ports(node, self);
    IRR_REQUIRE(x->type == IRR_F32 && x->rank == 2 + self->sequence,
                "X is %s %s and must be floats of rank %d", irr_type_name(x->type), IRR_SHAPE_TEXT(x),
                2 + self->sequence);
    self->batch = x->dims[0];
    self->steps = self->sequence ? x->dims[1] : 1;
    self->input_size = x->dims[x->rank - 1];
    IRR_TRY(check_inputs(node, self));

    node->flops = 2.0 * (double)self->batch * (double)self->steps *
                  ((double)irr_count(node->in[self->w_port]) + (double)irr_count(node->in[self->r_port]));
    node->work_bytes = irr_recurrence_work_bytes(self);
    if (self->sequence)
        IRR_TRY(irr_value_set(node->out[0], IRR_F32, 4,
                              (int64_t[]){self->batch, self->directions, self->steps, self->hidden}));
    for (int port = self->sequence; port < node->output_count; port++)
        IRR_TRY(irr_value_set(node->out[port], IRR_F32, node->in[1]->rank, node->in[1]->dims));
    return IRR_OK;
}

#define RECURRENT(name, kind, inputs, optional_inputs, outputs)                                              \
    {                                                                                                        \
        .type = (name), .code = (kind), .min_inputs = (inputs), .max_inputs = (inputs) + (optional_inputs),  \
        .min_outputs = (outputs), .max_outputs = (outputs), .params_size = sizeof(irr_recurrence),           \
        .infer = infer, .reference = irr_recurrence_reference, .offer = irr_recurrence_offer                 \
    }

const irr_op irr_recurrent_ops[] = {
    RECURRENT("RNNCell", IRR_CELL_RNN, 4, 1, 1),
    RECURRENT("GRUCell", IRR_CELL_GRU, 4, 1, 1),
    RECURRENT("LSTMCell", IRR_CELL_LSTM, 5, 2, 2),
    RECURRENT("RNNSequence", IRR_CELL_RNN | SEQUENCE, 5, 1, 2),
    RECURRENT("GRUSequence", IRR_CELL_GRU | SEQUENCE, 5, 1, 2),
    RECURRENT("LSTMSequence", IRR_CELL_LSTM | SEQUENCE, 6, 2, 3),
    {0},
};
