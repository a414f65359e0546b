/* The steps of the recurrent layers. The input's share of the gates is one product for all steps; the state's
 * share is a product per step. The reference and the tuned path differ in how they multiply and activate. */
#include "layers/product/linear.h"
#include "layers/sequence/recurrent.h"
#include <math.h>
#include <string.h>

/* The weights of one direction. A GRU's candidate gate needs the other gates' results, so it comes apart. */
typedef enum weights { INPUT_WEIGHTS, STATE_WEIGHTS, CANDIDATE_WEIGHTS, WEIGHT_KINDS } weights;

/* Rows of one of the weight tensors, and how many vectors they multiply at a time. */
typedef struct weight_rows {
    int port;
    int64_t offset, count, depth, vectors;
} weight_rows;

typedef struct pass pass;

/* One direction of one call. Rows of `from_input` and `from_state` have all gates. */
struct pass {
    const irr_call *call;
    const irr_recurrence *self;
    void (*multiply)(const pass *pass, weights kind, const float *src, float *dst);
    void (*activate)(const pass *pass, const irr_activation *activation, float *x, int64_t count);
    int64_t direction;
    const float *bias, *peepholes; /* or NULL */
    float *from_input;             /* [batch, steps] rows */
    float *from_state;             /* [batch] rows */
    float *hidden, *cell;          /* [batch, hidden]; a GRU keeps its reset state in `cell` */
};

static weight_rows rows_of(const irr_recurrence *self, weights kind, int64_t direction) {
    const int64_t width = self->gates * self->hidden, hidden = self->hidden;
    const int64_t candidate = self->cell == IRR_CELL_GRU && !self->linear_before_reset ? hidden : 0;
    if (kind == INPUT_WEIGHTS)
        return (weight_rows){self->w_port, direction * width * self->input_size, width, self->input_size,
                             self->batch * self->steps};
    if (kind == STATE_WEIGHTS)
        return (weight_rows){self->r_port, direction * width * hidden, width - candidate, hidden,
                             self->batch};
    return (weight_rows){self->r_port, ((direction + 1) * width - candidate) * hidden, candidate, hidden,
                         self->batch};
}

int64_t irr_recurrence_work_bytes(const irr_recurrence *self) {
    const int64_t per_unit = irr_size_add(irr_size_mul(self->steps + 1, self->gates), 2);
    return irr_size_mul(per_unit, irr_size_mul(self->batch, self->hidden * (int64_t)sizeof(float)));
}

/* ---- One step of one item ---- */

static void add_product(float *restrict sum, const float *a, const float *b, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sum[i] += a[i] * b[i];
}

/* Clips, then applies the layer's activation number `which`. */
static void gate(const pass *pass, int which, float *x, int64_t count) {
    const float clip = pass->self->clip;
    if (clip > 0)
        pass->activate(pass, &(irr_activation){IRR_ACT_CLAMP, -clip, clip}, x, count);
    pass->activate(pass, &pass->self->activations[which], x, count);
}

static void rnn_step(const pass *pass, int64_t item, float *gates) {
    const int64_t size = pass->self->hidden;
    irr_add_multiple(gates, 1, pass->from_state + item * size, size);
    gate(pass, 0, gates, size);
    memcpy(pass->hidden + item * size, gates, (size_t)size * sizeof *gates);
}

static void lstm_step(const pass *pass, int64_t item, float *gates) {
    const irr_recurrence *self = pass->self;
    const int64_t size = self->hidden;
    float *hidden = pass->hidden + item * size, *cell = pass->cell + item * size;
    float *forget = gates + self->forget_gate * size, *input = gates + self->input_gate * size;
    float *candidate = gates + self->cell_gate * size, *output = gates + self->output_gate * size;
    irr_add_multiple(gates, 1, pass->from_state + item * 4 * size, 4 * size);
    if (pass->peepholes) {
        add_product(forget, pass->peepholes, cell, size);
        add_product(input, pass->peepholes + size, cell, size);
    }
    gate(pass, 0, forget, size);
    gate(pass, 0, input, size);
    gate(pass, 1, candidate, size);
    for (int64_t i = 0; i < size; i++)
        hidden[i] = cell[i] =
            forget[i] * cell[i] + (self->input_forget ? 1 - forget[i] : input[i]) * candidate[i];
    if (pass->peepholes)
        add_product(output, pass->peepholes + 2 * size, cell, size);
    gate(pass, 0, output, size);
    pass->activate(pass, &self->activations[2], hidden, size);
    for (int64_t i = 0; i < size; i++)
        hidden[i] *= output[i];
}

/* The gates are update, reset and candidate. */
static void gru_reset(const pass *pass, int64_t item, float *gates) {
    const int64_t size = pass->self->hidden;
    irr_add_multiple(gates, 1, pass->from_state + item * 3 * size, 2 * size);
    gate(pass, 0, gates, 2 * size);
    for (int64_t i = 0; i < size; i++)
        pass->cell[item * size + i] = gates[size + i] * pass->hidden[item * size + i];
}

static void gru_step(const pass *pass, int64_t item, float *gates) {
    const int64_t size = pass->self->hidden;
    float *hidden = pass->hidden + item * size, *candidate = gates + 2 * size;
    float *from_state = pass->from_state + (item * 3 + 2) * size;
    if (pass->self->linear_before_reset) {
        if (pass->bias)
            irr_add_multiple(from_state, 1, pass->bias + 3 * size, size);
        add_product(candidate, gates + size, from_state, size);
    } else {
        irr_add_multiple(candidate, 1, from_state, size);
    }
    gate(pass, 1, candidate, size);
    for (int64_t i = 0; i < size; i++)
        hidden[i] = (1 - gates[i]) * candidate[i] + gates[i] * hidden[i];
}

/* ---- Sequences ---- */

static int64_t length_of(const irr_call *call, int64_t item) {
    const int port = ((const irr_recurrence *)call->node->params)->lengths_port;
    return port < 0 ? 1 : irr_load_integer(call->node->in[port]->type, call->in[port], item);
}

/* The position of an item's sequence that this step visits; negative once the sequence has ended. */
static int64_t position_at(const pass *pass, int64_t item, int64_t step) {
    const int64_t left = length_of(pass->call, item) - 1 - step;
    return left < 0 || pass->self->reverse || pass->direction == 1 ? left : step;
}

static void advance_items(const pass *pass, int64_t step,
                          void (*advance)(const struct pass *, int64_t, float *)) {
    const irr_recurrence *self = pass->self;
    for (int64_t item = 0; item < self->batch; item++) {
        const int64_t position = position_at(pass, item, step);
        if (position >= 0)
            advance(pass, item,
                    pass->from_input + (item * self->steps + position) * self->gates * self->hidden);
    }
}

static void run_step(const pass *pass, int64_t step) {
    const irr_recurrence *self = pass->self;
    pass->multiply(pass, STATE_WEIGHTS, pass->hidden, pass->from_state);
    if (self->cell == IRR_CELL_GRU) {
        advance_items(pass, step, gru_reset);
        if (!self->linear_before_reset)
            pass->multiply(pass, CANDIDATE_WEIGHTS, pass->cell, pass->from_state + 2 * self->hidden);
    }
    advance_items(pass, step,
                  self->cell == IRR_CELL_GRU    ? gru_step
                  : self->cell == IRR_CELL_LSTM ? lstm_step
                                                : rnn_step);
    for (int64_t item = 0; self->sequence && item < self->batch; item++) {
        const int64_t position = position_at(pass, item, step);
        float *sequence = (float *)pass->call->out[0] +
                          (item * self->directions + pass->direction) * self->steps * self->hidden;
        if (position >= 0)
            memcpy(sequence + position * self->hidden, pass->hidden + item * self->hidden,
                   (size_t)self->hidden * sizeof(float));
        else
            memset(sequence + step * self->hidden, 0, (size_t)self->hidden * sizeof(float));
    }
}

static void copy_rows(float *dst, int64_t dst_stride, const float *src, int64_t src_stride,
                      const irr_recurrence *self) {
    for (int64_t item = 0; item < self->batch; item++)
        memcpy(dst + item * dst_stride, src + item * src_stride, (size_t)self->hidden * sizeof *dst);
}

/* An item of length 0 ends with states of zeros, whatever it started with. */
static void deliver_state(const pass *pass, int port, const float *state) {
    const irr_recurrence *self = pass->self;
    const size_t bytes = (size_t)self->hidden * sizeof *state;
    for (int64_t item = 0; item < self->batch; item++) {
        float *dst =
            (float *)pass->call->out[port] + (item * self->directions + pass->direction) * self->hidden;
        if (length_of(pass->call, item))
            memcpy(dst, state + item * self->hidden, bytes);
        else
            memset(dst, 0, bytes);
    }
}

static void run_direction(const pass *pass) {
    const irr_recurrence *self = pass->self;
    const irr_call *call = pass->call;
    const int64_t width = self->gates * self->hidden, stride = self->directions * self->hidden;
    const int64_t offset = pass->direction * self->hidden;
    const bool has_cell = self->cell == IRR_CELL_LSTM;
    copy_rows(pass->hidden, self->hidden, (const float *)call->in[1] + offset, stride, self);
    copy_rows(pass->cell, self->hidden, (const float *)call->in[1 + has_cell] + offset, stride, self);
    pass->multiply(pass, INPUT_WEIGHTS, call->in[0], pass->from_input);
    for (int64_t row = 0; pass->bias && row < self->batch * self->steps; row++)
        irr_add_multiple(pass->from_input + row * width, 1, pass->bias, width);
    for (int64_t step = 0; step < self->steps; step++)
        run_step(pass, step);
    deliver_state(pass, self->sequence, pass->hidden);
    if (has_cell)
        deliver_state(pass, self->sequence + 1, pass->cell);
}

static const float *optional_row(const irr_call *call, int port, int64_t offset) {
    return port < 0 ? NULL : (const float *)call->in[port] + offset;
}

/* `pass` comes with its call and its two functions. */
static irr_status run_directions(pass pass) {
    const irr_call *call = pass.call;
    const irr_recurrence *self = pass.self = call->node->params;
    for (int64_t item = 0; item < self->batch; item++)
        IRR_REQUIRE(length_of(call, item) >= 0 && length_of(call, item) <= self->steps,
                    "sequence length %lld is outside [0, %lld]", (long long)length_of(call, item),
                    (long long)self->steps);
    pass.from_input = call->work;
    pass.from_state = pass.from_input + self->batch * self->steps * self->gates * self->hidden;
    pass.hidden = pass.from_state + self->batch * self->gates * self->hidden;
    pass.cell = pass.hidden + self->batch * self->hidden;
    for (pass.direction = 0; pass.direction < self->directions; pass.direction++) {
        pass.bias = optional_row(call, self->bias_port, pass.direction * self->bias_size);
        pass.peepholes = optional_row(call, self->peephole_port, pass.direction * 3 * self->hidden);
        run_direction(&pass);
    }
    return IRR_OK;
}

/* ---- The reference ---- */

static void multiply_plainly(const pass *pass, weights kind, const float *src, float *dst) {
    const weight_rows rows = rows_of(pass->self, kind, pass->direction);
    const irr_matrices transposed = {.row = 1, .column = rows.depth};
    for (int64_t i = 0; i < rows.vectors; i++)
        irr_product_row(src + i * rows.depth, 1, (const float *)pass->call->in[rows.port] + rows.offset,
                        &transposed, rows.depth, rows.count,
                        dst + i * pass->self->gates * pass->self->hidden);
}

static float clamp(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}

static void activate_plainly(const pass *pass, const irr_activation *activation, float *x, int64_t count) {
    (void)pass;
    for (int64_t i = 0; i < count; i++) {
        if (activation->kind == IRR_ACT_SIGMOID)
            x[i] = 1 / (1 + expf(-x[i]));
        else if (activation->kind == IRR_ACT_TANH)
            x[i] = tanhf(x[i]);
        else if (activation->kind == IRR_ACT_CLAMP)
            x[i] = clamp(x[i], activation->alpha, activation->beta);
        else
            x[i] = clamp(activation->alpha * x[i] + activation->beta, 0, 1);
    }
}

irr_status irr_recurrence_reference(const irr_call *call) {
    return run_directions((pass){.call = call, .multiply = multiply_plainly, .activate = activate_plainly});
}

/* ---- Tuned: node->state is an irr_linear per direction and kind of weights ---- */

static irr_status prepare(irr_node *node) {
    const irr_recurrence *self = node->params;
    irr_linear *linears = node->state =
        IRR_NEW(node->graph->region, irr_linear, self->directions * WEIGHT_KINDS);
    IRR_ALLOCATED(linears);
    node->work_bytes = irr_recurrence_work_bytes(self);
    for (int64_t i = 0; i < self->directions * WEIGHT_KINDS; i++) {
        const weight_rows rows = rows_of(self, (weights)(i % WEIGHT_KINDS), i / WEIGHT_KINDS);
        if (rows.count == 0)
            continue;
        const irr_product product = {.rows = rows.vectors,
                                     .columns = rows.count,
                                     .depth = rows.depth,
                                     .a = {.row = rows.depth, .column = 1},
                                     .b = {.row = 1, .column = rows.depth},
                                     .c = {.row = self->gates * self->hidden, .column = 1}};
        irr_linear_plan(&linears[i], node, &product);
        IRR_TRY(irr_linear_pack_constant(&linears[i], node, node->in[rows.port], rows.offset));
    }
    return IRR_OK;
}

static void multiply_packed(const pass *pass, weights kind, const float *src, float *dst) {
    const irr_linear *linear =
        (const irr_linear *)pass->call->node->state + pass->direction * WEIGHT_KINDS + kind;
    irr_linear_run(
        linear, pass->call,
        &(irr_linear_operands){.a = src, .panels = linear->panels, .c = dst, .epilogue = &(irr_epilogue){0}});
}

static void activate_vectors(const pass *pass, const irr_activation *activation, float *x, int64_t count) {
    IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(pass->call->node))
        ->pixels(&(irr_epilogue){.activation = *activation},
                 &(irr_epilogue_rows){.src = x, .dst = x, .rows = 1, .length = count});
}

static irr_status run_packed(const irr_call *call) {
    return run_directions((pass){.call = call, .multiply = multiply_packed, .activate = activate_vectors});
}

void irr_recurrence_offer(const irr_node *node, irr_offers *offers) {
    /* By the port of W, which R follows. */
    static const irr_impl packed[] = {
        [2] = {.name = "packed", .prepare = prepare, .run = run_packed, .packed_inputs = 3U << 2},
        [3] = {.name = "packed", .prepare = prepare, .run = run_packed, .packed_inputs = 3U << 3},
        [4] = {.name = "packed", .prepare = prepare, .run = run_packed, .packed_inputs = 3U << 4}};
    const irr_recurrence *self = node->params;
    if (node->in[self->w_port]->constant && node->in[self->r_port]->constant)
        irr_offer_add(offers,
                      (irr_offer){.impl = &packed[self->w_port], .cost = node->flops / irr_node_lanes(node)});
}
