/* CTCLoss: the negative logarithm of the probability of all the paths that spell a text (Graves et al.,
 * 2006). */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/kernels/lines.h"

#include <math.h>

enum { LOGITS, STEPS, LABELS, LENGTHS, BLANK };

typedef struct loss_params {
    bool collapses_labels, merges_steps, unique_labels;
} loss_params;

static irr_status infer_loss(irr_node *node) {
    loss_params *params = node->params;
    const int64_t *dims = node->in[LOGITS]->dims;
    params->merges_steps = true;
    IRR_TRY(irr_attr_bool(node, "preprocess_collapse_repeated", &params->collapses_labels));
    IRR_TRY(irr_attr_bool(node, "ctc_merge_repeated", &params->merges_steps));
    IRR_TRY(irr_attr_bool(node, "unique", &params->unique_labels));
    IRR_TRY(irr_require_floats(node->in[LOGITS], 3, "the logits"));
    for (int port = STEPS; port < node->input_count; port++)
        IRR_TRY(irr_expect_integer(node, port));
    IRR_TRY(irr_expect_shape(node, STEPS, 1, dims));
    IRR_TRY(irr_expect_shape(node, LENGTHS, 1, dims));
    IRR_TRY(irr_expect_rank(node, LABELS, 2, 2));
    const int64_t longest = node->in[LABELS]->dims[1];
    IRR_TRY(irr_expect_shape(node, LABELS, 2, (int64_t[]){dims[0], longest}));
    if (node->input_count > BLANK)
        IRR_TRY(irr_expect_one_element(node, BLANK));
    node->scratch_bytes = irr_size_add(irr_size_mul(2 * longest + 1, sizeof(double) + sizeof(int64_t)),
                                       irr_size_mul(dims[2], sizeof(float)));
    return irr_value_set(node->out[0], IRR_F32, 1, dims);
}

typedef struct loss_job {
    const irr_call *call;
    int64_t blank;
    const irr_softmax_kernels *kernels; /* NULL for the plain loop */
} loss_job;

static void log_softmax(const loss_job *job, const float *src, float *dst, int64_t length) {
    if (job->kernels) {
        job->kernels->softmax(true, &(irr_lines){src, dst, 1, length, length, 1, length, 1});
        return;
    }
    double top = -INFINITY, sum = 0;
    for (int64_t i = 0; i < length; i++)
        top = fmax(top, src[i]);
    for (int64_t i = 0; i < length; i++)
        sum += exp(src[i] - top);
    top += log(sum);
    for (int64_t i = 0; i < length; i++)
        dst[i] = (float)(src[i] - top);
}

/* The text with blanks around each label, which are the states of a path. Returns their number. */
static int64_t spell(const loss_job *job, int64_t item, int64_t *states) {
    const irr_call *call = job->call;
    const loss_params *params = call->node->params;
    int64_t count = 0;
    states[count++] = job->blank;
    for (int64_t i = 0; i < irr_index_at(call, LENGTHS, item, 0); i++) {
        const int64_t label = irr_index_at(call, LABELS, item * call->node->in[LABELS]->dims[1] + i, 0);
        bool repeated = params->collapses_labels && count > 1 && states[count - 2] == label;
        for (int64_t s = 1; params->unique_labels && !repeated && s < count; s += 2)
            repeated = states[s] == label;
        if (!repeated) {
            states[count++] = label;
            states[count++] = job->blank;
        }
    }
    return count;
}

/* log(e^a + e^b + e^c). The greatest is kept in double, since it grows with the steps. */
static double add_logarithms(double a, double b, double c) {
    const double high = a > b ? a : b, low = a > b ? b : a, top = high > c ? high : c,
                 middle = high > c ? c : high;
    if (top == -INFINITY)
        return a + b + c;
    const float to_middle = (float)(middle - top), to_low = (float)(low - top);
    return top + logf(1 + (to_middle < -20 ? 0 : expf(to_middle)) + (to_low < -20 ? 0 : expf(to_low)));
}

static float loss_of(const loss_job *job, int64_t item, void *scratch) {
    const irr_call *call = job->call;
    const bool merges = ((const loss_params *)call->node->params)->merges_steps;
    const int64_t *dims = call->node->in[LOGITS]->dims, room = 2 * call->node->in[LABELS]->dims[1] + 1;
    double *reached = scratch; /* the logarithm of the probability of each state */
    int64_t *states = (int64_t *)(reached + room);
    float *chances = (float *)(states + room);
    const int64_t count = spell(job, item, states), steps = irr_index_at(call, STEPS, item, 0);
    for (int64_t s = 0; s < count; s++)
        reached[s] = s ? -INFINITY : 0;
    for (int64_t t = 0; t < steps; t++) {
        log_softmax(job, (const float *)call->in[LOGITS] + (item * dims[1] + t) * dims[2], chances, dims[2]);
        /* A path moves at most two states a step, and has to get from the first to one of the last two. */
        for (int64_t s = irr_min(2 * t + 1, count - 1); s >= irr_max(count - 2 * (steps - t), 0); s--) {
            const bool is_label = s % 2, skips = is_label && s > 1 && !(merges && states[s] == states[s - 2]);
            reached[s] = chances[states[s]] + add_logarithms(merges || !is_label ? reached[s] : -INFINITY,
                                                             s ? reached[s - 1] : -INFINITY,
                                                             skips ? reached[s - 2] : -INFINITY);
        }
    }
    return (float)-add_logarithms(reached[count - 1], count > 1 ? reached[count - 2] : -INFINITY, -INFINITY);
}

static void compute_losses(void *argument, int64_t begin, int64_t end, void *scratch) {
    const loss_job *job = argument;
    for (int64_t item = begin; item < end; item++)
        ((float *)job->call->out[0])[item] = loss_of(job, item, scratch);
}

static irr_status check_range(const irr_call *call, int port, int64_t first, int64_t count, int64_t greatest,
                              const char *what) {
    for (int64_t i = first; i < first + count; i++) {
        const int64_t value = irr_index_at(call, port, i, 0);
        IRR_REQUIRE(value >= 0 && value <= greatest, "%s %lld is outside 0 to %lld", what, (long long)value,
                    (long long)greatest);
    }
    return IRR_OK;
}

static irr_status run_with(const irr_call *call, const irr_softmax_kernels *kernels) {
    const int64_t *dims = call->node->in[LOGITS]->dims, longest = call->node->in[LABELS]->dims[1];
    const bool has_blank = call->node->input_count > BLANK;
    IRR_REQUIRE(dims[2], "there are no classes");
    IRR_TRY(check_range(call, BLANK, 0, has_blank, dims[2] - 1, "the blank"));
    IRR_TRY(check_range(call, STEPS, 0, dims[0], dims[1], "the number of steps"));
    IRR_TRY(check_range(call, LENGTHS, 0, dims[0], longest, "the number of labels"));
    for (int64_t item = 0; item < dims[0]; item++)
        IRR_TRY(check_range(call, LABELS, item * longest, irr_index_at(call, LENGTHS, item, 0), dims[2] - 1,
                            "the label"));
    irr_parallel(call, dims[0], (double)dims[1] * (double)(dims[2] + 20 * longest), compute_losses,
                 &(loss_job){call, has_blank ? irr_index_at(call, BLANK, 0, 0) : dims[2] - 1, kernels});
    return IRR_OK;
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, NULL);
}

static irr_status run_vectors(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_softmax_kernels, irr_node_features(call->node)));
}

static void offer_loss(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "ctc-loss", .run = run_vectors};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = 4 * (double)irr_count(node->in[LOGITS])});
}

const irr_op irr_ctc_loss_ops[] = {
    {.type = "CTCLoss",
     .min_inputs = 4,
     .max_inputs = 5,
     .params_size = sizeof(loss_params),
     .infer = infer_loss,
     .reference = run_reference,
     .offer = offer_loss},
    {0},
};
