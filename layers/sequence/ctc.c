/* Greedy CTC decoding: the best class of each step, without blanks and repeats, filled up with -1. */
#include "layers/common/operands.h"

typedef struct ctc_params {
    int64_t sequences, steps, classes;
    int64_t sequence_stride, step_stride; /* of the scores */
    bool merge_repeated;
} ctc_params;

static int64_t best_class(const float *scores, int64_t classes) {
    int64_t best = 0;
    float highest = scores[0];
    for (int64_t c = 1; c < classes; c++)
        if (scores[c] > highest) {
            highest = scores[c];
            best = c;
        }
    return best;
}

/* Writes one sequence of output 0, and returns how many classes it has. */
static int64_t decode(const irr_call *call, int64_t sequence, int64_t length, int64_t blank) {
    const ctc_params *p = call->node->params;
    const irr_type type = call->node->out[0]->type;
    const float *scores = (const float *)call->in[0] + sequence * p->sequence_stride;
    int64_t count = 0, previous = -1;
    for (int64_t step = 0; step < length; step++) {
        const int64_t best = best_class(scores + step * p->step_stride, p->classes);
        if (best != blank && !(p->merge_repeated && best == previous))
            irr_store_integer(type, call->out[0], sequence * p->steps + count++, best);
        previous = best;
    }
    for (int64_t step = count; step < p->steps; step++)
        irr_store_integer(type, call->out[0], sequence * p->steps + step, -1);
    return count;
}

static irr_status check_scores(const irr_node *node) {
    IRR_TRY(irr_require_floats(node->in[0], 3, "the scores"));
    IRR_REQUIRE(node->in[0]->dims[2] > 0, "the scores %s have no classes", IRR_SHAPE_TEXT(node->in[0]));
    return IRR_OK;
}

static irr_status infer_masked(irr_node *node) {
    const irr_value *mask = node->in[1];
    const int64_t *dims = node->in[0]->dims;
    ctc_params *p = node->params;
    IRR_TRY(check_scores(node));
    IRR_REQUIRE(mask->rank == 2 && mask->dims[0] == dims[0] && mask->dims[1] == dims[1],
                "the mask %s does not suit the scores %s", IRR_SHAPE_TEXT(mask), IRR_SHAPE_TEXT(node->in[0]));
    *p = (ctc_params){dims[1], dims[0], dims[2], dims[2], irr_size_mul(dims[1], dims[2]), true};
    IRR_TRY(irr_attr_bool(node, "ctc_merge_repeated", &p->merge_repeated));
    return irr_value_set(node->out[0], IRR_F32, 4, (int64_t[]){p->sequences, p->steps, 1, 1});
}

static irr_status decode_masked(const irr_call *call) {
    const ctc_params *p = call->node->params;
    for (int64_t sequence = 0; sequence < p->sequences; sequence++) {
        int64_t length = 0;
        while (length < p->steps &&
               irr_load_real(call->node->in[1]->type, call->in[1], length * p->sequences + sequence) != 0)
            length++;
        decode(call, sequence, length, p->classes - 1);
    }
    return IRR_OK;
}

static irr_status infer_with_lengths(irr_node *node) {
    static const char *const type_keys[] = {"classes_index_type", "sequence_length_type"};
    const irr_value *lengths = node->in[1];
    const int64_t *dims = node->in[0]->dims;
    ctc_params *p = node->params;
    IRR_TRY(check_scores(node));
    IRR_REQUIRE(irr_type_is_integer(lengths->type) && lengths->rank == 1 && lengths->dims[0] == dims[0],
                "the lengths must be one integer for each sequence");
    IRR_REQUIRE(node->input_count < 3 ||
                    (irr_type_is_integer(node->in[2]->type) && irr_count(node->in[2]) == 1),
                "the blank index must be one integer");
    *p = (ctc_params){dims[0], dims[1], dims[2], irr_size_mul(dims[1], dims[2]), dims[2], true};
    for (int port = 0; port < IRR_LENGTH(type_keys) && port < node->output_count; port++) {
        irr_type type;
        IRR_TRY(irr_attr_index_type(node, type_keys[port], IRR_I32, &type));
        IRR_TRY(irr_value_set(node->out[port], type, 2 - port, dims));
    }
    return irr_attr_bool(node, "merge_repeated", &p->merge_repeated);
}

static irr_status decode_with_lengths(const irr_call *call) {
    const irr_node *node = call->node;
    const ctc_params *p = node->params;
    const int64_t blank =
        node->input_count > 2 ? irr_load_integer(node->in[2]->type, call->in[2], 0) : p->classes - 1;
    for (int64_t sequence = 0; sequence < p->sequences; sequence++) {
        const int64_t length = irr_load_integer(node->in[1]->type, call->in[1], sequence);
        IRR_REQUIRE(length >= 0 && length <= p->steps, "the length %lld is outside 0 to %lld",
                    (long long)length, (long long)p->steps);
        const int64_t count = decode(call, sequence, length, blank);
        if (node->output_count > 1)
            irr_store_integer(node->out[1]->type, call->out[1], sequence, count);
    }
    return IRR_OK;
}

const irr_op irr_ctc_ops[] = {
    {.type = "CTCGreedyDecoder",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(ctc_params),
     .infer = infer_masked,
     .reference = decode_masked},
    {.type = "CTCGreedyDecoderSeqLen",
     .min_inputs = 2,
     .max_inputs = 3,
     .min_outputs = 1,
     .max_outputs = 2,
     .params_size = sizeof(ctc_params),
     .infer = infer_with_lengths,
     .reference = decode_with_lengths},
    {0},
};
