/* RNN, GRU and LSTM. */
#include "parser/onnx/lowering/terms.h"

#include <stdio.h>

enum { DATA, WEIGHTS, RECURRENCE, BIAS, LENGTHS, HIDDEN, CELL, PEEPHOLES };

/* Also the number of activations. */
typedef enum cell_kind { RNN = 1, GRU, LSTM } cell_kind;

typedef struct activations {
    char text[64];
} activations;

/* Both directions must have the same. */
static activations read_activations(onnx_call *c, cell_kind kind) {
    static const char *const usual[] = {[RNN] = "tanh", [GRU] = "sigmoid,tanh", [LSTM] = "sigmoid,tanh,tanh"};
    const irr_onnx_attribute *given = irr_onnx_attribute_of(c, "activations", IRR_ONNX_TEXTS);
    activations result;
    char *text = result.text;
    snprintf(text, sizeof result.text, "%s", given && given->count ? given->text : usual[kind]);
    for (char *letter = text; *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    const size_t half = strlen(text) / 2;
    if (given && given->count == 2 * (int)kind && text[half] == ',' && !strncmp(text, text + half + 1, half))
        text[half] = '\0';
    int known = 0;
    const char *next = text;
    while (!strncmp(next, "tanh", 4) || !strncmp(next, "relu", 4) || !strncmp(next, "sigmoid", 7)) {
        next += *next == 's' ? 7 : 4;
        next += *next == ',';
        known++;
    }
    if (*next || known != (int)kind)
        irr_onnx_refuse(c, "activations %s", text);
    return result;
}

/* Axis 1 holds `count` equal parts, which `order` lists anew. */
static term reordered(onnx_call *c, term x, int count, const int *order) {
    term first = split(c, x, 1, count), parts[4];
    for (int i = 0; i < count; i++)
        parts[i] = sibling(first, order[i]);
    return ranked(concat(c, 1, count, parts), x->rank);
}

/* ONNX has an LSTM's gates in the order iofc, and the layer in fico. */
static term gates(onnx_call *c, cell_kind kind, term x) {
    return kind == LSTM ? reordered(c, x, 4, (const int[]){2, 0, 3, 1}) : x;
}

/* ONNX has a bias for each of the two products. Only a GRU that resets last needs them apart. */
static term summed_bias(onnx_call *c, cell_kind kind, int64_t directions, int64_t hidden, bool resets_last) {
    const int64_t width = hidden * (kind == LSTM ? 4 : kind == GRU ? 3 : 1);
    term both = c->in[BIAS] ? c->in[BIAS] : expand(c, real(c, 0), LIST(c, directions, 2 * width));
    term first = split(c, both, 1, 2), second = sibling(first, 1), sum = add(c, first, second);
    if (!resets_last)
        return gates(c, kind, sum);
    return concat(c, 1,
                  IRR_VALUES(slice(c, sum, 1, 0, 2 * hidden), slice(c, first, 1, 2 * hidden, END),
                             slice(c, second, 1, 2 * hidden, END)));
}

static int64_t hidden_size(onnx_call *c) {
    term r = c->in[RECURRENCE];
    return !irr_onnx_int(c, "hidden_size", 0) && r->rank == 3 && r->dims[2] > 0 && r->dims[2] <= END
               ? r->dims[2]
               : irr_onnx_size(c, "hidden_size");
}

static void recur(onnx_call *c, cell_kind kind) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    const int direction = irr_onnx_choice(c, "direction", "forward|reverse|bidirectional");
    const bool batch_first = irr_onnx_int(c, "layout", 0),
               resets_last = kind == GRU && irr_onnx_int(c, "linear_before_reset", 0);
    const int64_t hidden = hidden_size(c), ways = direction == 2 ? 2 : 1;
    const int states = kind == LSTM ? 2 : 1;
    if (irr_onnx_int(c, "input_forget", 0))
        irr_onnx_refuse(c, "input_forget");
    term *in = c->in, swap = LIST(c, 1, 0, 2), x = batch_first ? in[DATA] : transpose(c, in[DATA], swap),
         batch = dim(c, x, 0);
    term inputs[8] = {x};
    int count = 1;
    for (int port = HIDDEN; port < HIDDEN + states; port++)
        inputs[count++] = !in[port]     ? expand(c, real(c, 0), JOIN(c, batch, LIST(c, ways, hidden)))
                          : batch_first ? in[port]
                                        : transpose(c, in[port], swap);
    inputs[count++] = in[LENGTHS] ? in[LENGTHS] : expand(c, dim(c, x, 1), batch);
    inputs[count++] = gates(c, kind, in[WEIGHTS]);
    inputs[count++] = gates(c, kind, in[RECURRENCE]);
    inputs[count++] = summed_bias(c, kind, ways, hidden, resets_last);
    if (!is_zero(in[PEEPHOLES]))
        inputs[count++] = reordered(c, in[PEEPHOLES], 3, (const int[]){2, 0, 1});
    term y =
        irr_onnx_layer(c, 1 + states, c->rule->layer, count, inputs,
                       "hidden_size=%d direction=%s activations=%s activations_alpha= activations_beta= %s",
                       (int)hidden, directions[direction], read_activations(c, kind).text,
                       kind != GRU   ? ""
                       : resets_last ? "linear_before_reset=true"
                                     : "linear_before_reset=false");
    with_real(c, y, "clip", irr_onnx_real(c, "clip", 0));
    c->out[0] = transpose(c, y, batch_first ? LIST(c, 0, 2, 1, 3) : LIST(c, 2, 1, 0, 3));
    for (int port = 1; port <= states; port++)
        c->out[port] = batch_first ? ranked(sibling(y, port), 3) : transpose(c, sibling(y, port), swap);
}

static void rnn(onnx_call *c) {
    recur(c, RNN);
}

static void gru(onnx_call *c) {
    recur(c, GRU);
}

static void lstm(onnx_call *c) {
    recur(c, LSTM);
}

/* None of the activations that are accepted has a parameter. */
#define UNUSED .ignored = " activation_alpha activation_beta output_sequence "

const irr_onnx_rule irr_onnx_recurrent_rules[] = {
    RULE("RNN", rnn, 3, 6, .layer = "RNNSequence-5", UNUSED),
    RULE("GRU", gru, 3, 6, .layer = "GRUSequence-5", UNUSED),
    RULE("LSTM", lstm, 3, 8, .layer = "LSTMSequence-5", UNUSED),
    {0},
};
