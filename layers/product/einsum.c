/* The shape rule and the plain loop of Einsum. rewrites/einsum.c turns its products into MatMul. */
#include "layers/product/einsum.h"
#include <string.h>

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

uint64_t irr_einsum_label_set(const irr_einsum_term *term) {
    uint64_t set = 0;
    for (int axis = 0; axis < term->rank; axis++)
        set |= UINT64_C(1) << term->labels[axis];
    return set;
}

/* Reads letters up to a comma, an arrow or the end. *ellipsis is the position of "..." among them, or -1. */
static irr_status read_term(const char **text, irr_einsum_term *term, int *ellipsis) {
    *ellipsis = -1;
    const char *next = *text;
    for (; *next && *next != ',' && *next != '-'; next++) {
        const char *letter = strchr(letters, *next);
        if (letter) {
            IRR_REQUIRE(term->rank < IRR_MAX_RANK, "a term of the equation has more than %d axes",
                        IRR_MAX_RANK);
            term->labels[term->rank++] = (uint8_t)(letter - letters);
        } else if (*next != ' ') {
            IRR_REQUIRE(strncmp(next, "...", 3) == 0 && *ellipsis < 0, "the equation goes wrong at \"%s\"",
                        next);
            *ellipsis = term->rank;
            next += 2;
        }
    }
    *text = next;
    return IRR_OK;
}

static irr_status expand_ellipsis(irr_einsum_term *term, int position, int axes) {
    IRR_REQUIRE(term->rank + axes <= IRR_MAX_RANK, "the result has more than %d axes", IRR_MAX_RANK);
    memmove(term->labels + position + axes, term->labels + position, (size_t)(term->rank - position));
    for (int i = 0; i < axes; i++)
        term->labels[position + i] = (uint8_t)(IRR_EINSUM_LETTERS + axes - 1 - i);
    term->rank += axes;
    return IRR_OK;
}

/* Reads one input's term, and counts how often each label occurs. */
static irr_status read_input(const irr_node *node, int port, const char **text, int *occurrences) {
    irr_einsum *self = node->params;
    irr_einsum_term *term = &self->inputs[port];
    const irr_value *value = node->in[port];
    int ellipsis;
    IRR_REQUIRE(value->type == node->in[0]->type && value->type != IRR_BOOL, "input %d is %s", port,
                irr_type_name(value->type));
    IRR_TRY(read_term(text, term, &ellipsis));
    if (ellipsis >= 0 && term->rank < value->rank)
        IRR_TRY(expand_ellipsis(term, ellipsis, value->rank - term->rank));
    IRR_REQUIRE(term->rank == value->rank, "the equation has %d axes for input %d, which is %s", term->rank,
                port, IRR_SHAPE_TEXT(value));
    for (int axis = 0; axis < term->rank; axis++) {
        int64_t *size = &self->sizes[term->labels[axis]];
        IRR_REQUIRE(*size == 1 || value->dims[axis] == 1 || value->dims[axis] == *size,
                    "axis %d of input %d is %lld, and the same label is %lld elsewhere", axis, port,
                    (long long)value->dims[axis], (long long)*size);
        *size = *size == 1 ? value->dims[axis] : *size;
        occurrences[term->labels[axis]]++;
    }
    return IRR_OK;
}

/* Without an arrow, the result has the ellipsis and then the letters that occur once, in order. */
static irr_status read_output(const char *text, const int *occurrences, irr_einsum_term *term) {
    int ellipsis = 0, ellipsis_axes = 0;
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        IRR_TRY(read_term(&text, term, &ellipsis));
    } else {
        for (int label = 0; label < IRR_EINSUM_LETTERS; label++) {
            if (occurrences[label] != 1)
                continue;
            IRR_REQUIRE(term->rank < IRR_MAX_RANK, "the result has more than %d axes", IRR_MAX_RANK);
            term->labels[term->rank++] = (uint8_t)label;
        }
    }
    IRR_REQUIRE(!*text, "the equation goes on with \"%s\" after its last input", text);
    for (int axis = 0; axis < term->rank; axis++)
        IRR_REQUIRE(occurrences[term->labels[axis]] &&
                        !memchr(term->labels, term->labels[axis], (size_t)axis),
                    "the result's label '%c' is repeated, or in no input", letters[term->labels[axis]]);
    while (ellipsis_axes < IRR_MAX_RANK && occurrences[IRR_EINSUM_LETTERS + ellipsis_axes])
        ellipsis_axes++;
    return ellipsis < 0 ? IRR_OK : expand_ellipsis(term, ellipsis, ellipsis_axes);
}

static irr_status infer(irr_node *node) {
    irr_einsum *self = node->params;
    int occurrences[IRR_EINSUM_LABELS] = {0};
    IRR_TRY(irr_attr_require(node, "equation"));
    IRR_ALLOCATED(self->inputs = IRR_NEW(node->graph->region, irr_einsum_term, node->input_count));
    for (int label = 0; label < IRR_EINSUM_LABELS; label++)
        self->sizes[label] = 1;
    const char *text = irr_attr_text(node, "equation");
    for (int port = 0; port < node->input_count; port++) {
        IRR_REQUIRE(port == 0 || *text == ',', "the equation has %d terms for %d inputs", port,
                    node->input_count);
        text += port > 0;
        IRR_TRY(read_input(node, port, &text, occurrences));
    }
    IRR_TRY(read_output(text, occurrences, &self->output));
    int64_t dims[IRR_MAX_RANK];
    for (int axis = 0; axis < self->output.rank; axis++)
        dims[axis] = self->sizes[self->output.labels[axis]];
    return irr_value_set(node->out[0], node->in[0]->type, self->output.rank, dims);
}

/* Moves `at`, a position per label, on through these labels, the last fastest. False once it has wrapped. */
static bool advance(int64_t *at, const int64_t *sizes, const uint8_t *labels, int count) {
    while (count--) {
        if (++at[labels[count]] < sizes[labels[count]])
            return true;
        at[labels[count]] = 0;
    }
    return false;
}

static int64_t element_at(const irr_value *value, const irr_einsum_term *term, const int64_t *at) {
    int64_t index = 0;
    for (int axis = 0; axis < term->rank; axis++)
        index = index * value->dims[axis] + (value->dims[axis] == 1 ? 0 : at[term->labels[axis]]);
    return index;
}

/* Only the sum of the output's kind is kept. Integers wrap. */
typedef struct total {
    double real;
    uint64_t integer;
} total;

static void add_term(const irr_call *call, const int64_t *at, total *sum) {
    const irr_node *node = call->node;
    const irr_einsum *self = node->params;
    total product = {1, 1};
    for (int port = 0; port < node->input_count; port++) {
        const int64_t index = element_at(node->in[port], &self->inputs[port], at);
        if (node->in[port]->type == IRR_F32)
            product.real *= ((const float *)call->in[port])[index];
        else
            product.integer *= (uint64_t)irr_load_integer(node->in[port]->type, call->in[port], index);
    }
    sum->real += product.real;
    sum->integer += product.integer;
}

static irr_status reference(const irr_call *call) {
    const irr_einsum *self = call->node->params;
    const irr_value *result = call->node->out[0];
    const uint64_t kept = irr_einsum_label_set(&self->output);
    uint8_t summed[IRR_EINSUM_LABELS];
    int summed_count = 0;
    int64_t terms = 1, at[IRR_EINSUM_LABELS] = {0};
    for (int label = 0; label < IRR_EINSUM_LABELS; label++) {
        if (self->sizes[label] != 1 && !(kept >> label & 1)) {
            summed[summed_count++] = (uint8_t)label;
            terms = irr_size_mul(terms, self->sizes[label]);
        }
    }
    /* Small inputs can ask for any number of terms; no tensor within the limits holds more than this. */
    IRR_TRY(
        irr_check_limit(call->node->graph->context->options, IRR_OPTION_MAX_MEMORY, terms, "terms in a sum"));
    for (int64_t index = 0, count = irr_count(result); index < count; index++) {
        total sum = {0};
        for (bool more = terms > 0; more; more = advance(at, self->sizes, summed, summed_count))
            add_term(call, at, &sum);
        if (result->type == IRR_F32)
            ((float *)call->out[0])[index] = (float)sum.real;
        else
            irr_store_integer(result->type, call->out[0], index, (int64_t)sum.integer);
        advance(at, self->sizes, self->output.labels, self->output.rank);
    }
    return IRR_OK;
}

const irr_op irr_einsum_ops[] = {
    {.type = "Einsum",
     .min_inputs = 1,
     .max_inputs = IRR_MANY,
     .params_size = sizeof(irr_einsum),
     .infer = infer,
     .reference = reference},
    {0},
};
