/* NonMaxSuppression. As in OpenVINO, every opset gives just the selected rows, with no filling of -1. */
#include "layers/detection/non_max_suppression.h"
#include <math.h>

enum { BOXES, SCORES, MOST_PER_CLASS, IOU_THRESHOLD, SCORE_THRESHOLD, SOFT_SIGMA };
enum { INDICES, SELECTED_SCORES, COUNT };

typedef struct nms_params {
    irr_selection selection;
    int centred; /* boxes are a centre and a size, not two corners in any order */
} nms_params;

irr_status irr_nms_set_outputs(irr_node *node) {
    irr_type type;
    IRR_TRY(irr_attr_index_type(node, "output_type", IRR_I64, &type));
    for (int port = 0; port < irr_min(node->output_count, COUNT); port++) {
        node->out[port]->type = port == INDICES ? type : IRR_F32;
        node->out[port]->sized_at_run_time = true;
    }
    return node->output_count > COUNT ? irr_value_set(node->out[COUNT], type, 1, (int64_t[]){1}) : IRR_OK;
}

static float scalar_input(const irr_call *call, int port) {
    return port < call->node->input_count
               ? (float)irr_load_real(call->node->in[port]->type, call->in[port], 0)
               : 0;
}

static irr_box box_at(const irr_call *call, int64_t image, irr_candidate candidate) {
    const nms_params *p = call->node->params;
    const float *v =
        (const float *)call->in[BOXES] + 4 * (image * p->selection.boxes + irr_candidate_index(candidate));
    if (p->centred)
        return (irr_box){v[0] - v[2] / 2, v[1] - v[3] / 2, v[0] + v[2] / 2, v[1] + v[3] / 2};
    const int flip_y = v[0] > v[2] ? 2 : 0, flip_x = v[1] > v[3] ? 2 : 0;
    return (irr_box){v[1 + flip_x], v[flip_y], v[3 - flip_x], v[2 - flip_y]};
}

/* Soft suppression: lowers the scores of the remaining boxes by their overlap with the selected one. */
static void decay_scores(const irr_call *call, int64_t image, irr_box selected, irr_ranking *ranking) {
    const float exponent = -0.5F / scalar_input(call, SOFT_SIGMA),
                least = scalar_input(call, SCORE_THRESHOLD);
    int64_t left = 0;
    for (int64_t i = 0; i < ranking->count; i++) {
        const irr_candidate item = ranking->items[i];
        const float overlap = irr_box_overlap(selected, box_at(call, image, item), 0);
        const float score = irr_candidate_score(item) * expf(exponent * overlap * overlap);
        if (score > least)
            ranking->items[left++] = irr_candidate_of(score, irr_candidate_index(item));
    }
    ranking->count = left;
    irr_ranking_start(ranking);
}

static int64_t select_class(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                            void *scratch) {
    const irr_selection *s = call->node->params;
    const bool soft = scalar_input(call, SOFT_SIGMA) > 0;
    const float threshold = scalar_input(call, IOU_THRESHOLD);
    irr_suppression suppression = irr_suppression_start(call->node, scratch, s->boxes, s->longest, 0);
    irr_rank_scores(&suppression.ranking,
                    (const float *)call->in[SCORES] + (image * s->classes + label) * s->boxes, s->boxes,
                    scalar_input(call, SCORE_THRESHOLD));
    int64_t length = 0;
    while (suppression.ranking.count && length < s->longest) {
        const irr_candidate best = irr_ranking_take(&suppression.ranking);
        const irr_box box = box_at(call, image, best);
        if (soft)
            decay_scores(call, image, box, &suppression.ranking);
        if (soft || irr_suppression_try(&suppression, box, threshold))
            list[length++] = best;
    }
    return length;
}

static irr_status infer_nms(irr_node *node) {
    nms_params *p = node->params;
    int64_t most = 0;
    p->selection = (irr_selection){.most_per_image = -1, .by_score = true, .select = select_class};
    IRR_TRY(irr_selection_read_shapes(node));
    IRR_TRY(irr_attr_choice(node, "box_encoding", "corner|center", &p->centred));
    IRR_TRY(irr_attr_bool(node, "sort_result_descending", &p->selection.by_score));
    p->selection.across_images = p->selection.by_score;
    for (int port = MOST_PER_CLASS; port < node->input_count; port++)
        IRR_REQUIRE(irr_count(node->in[port]) == 1, "input %d must be one number, not %s", port,
                    IRR_SHAPE_TEXT(node->in[port]));
    if (node->input_count > MOST_PER_CLASS)
        IRR_TRY(irr_constant_int(node->in[MOST_PER_CLASS], &most));
    p->selection.longest = irr_clamp(most, 0, p->selection.boxes);
    IRR_TRY(irr_selection_reserve(node));
    return irr_nms_set_outputs(node);
}

static irr_status write_rows(const irr_call *call, int port, const irr_selected *selected, int64_t count) {
    const irr_value *output = call->node->out[port];
    void *data;
    IRR_TRY(irr_call_resize(call, port, 2, (int64_t[]){count, 3}, 0, &data));
    for (int64_t row = 0; row < count; row++) {
        const irr_selected item = selected[row];
        irr_store_real(output->type, data, 3 * row, item.image);
        irr_store_real(output->type, data, 3 * row + 1, item.label);
        irr_store_real(output->type, data, 3 * row + 2, port == INDICES ? (double)item.box : item.score);
    }
    return IRR_OK;
}

irr_status irr_nms_run(const irr_call *call) {
    int64_t count;
    const irr_selected *selected = irr_selection_run(call, &count);
    for (int port = 0; port < irr_min(call->node->output_count, COUNT); port++)
        IRR_TRY(write_rows(call, port, selected, count));
    if (call->node->output_count > COUNT)
        irr_store_integer(call->node->out[COUNT]->type, call->out[COUNT], 0, count);
    return IRR_OK;
}

const irr_op irr_non_max_suppression_ops[] = {
    {.type = "NonMaxSuppression",
     .min_inputs = 2,
     .max_inputs = 6,
     .min_outputs = 1,
     .max_outputs = 3,
     .params_size = sizeof(nms_params),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_nms,
     .reference = irr_nms_run,
     .offer = irr_offer_suppression},
    {0},
};
