/* MulticlassNms and MatrixNms, the suppression layers of PaddlePaddle. */
#include "layers/detection/kept_boxes.h"
#include <math.h>

enum { BOXES, SCORES, BOXES_PER_IMAGE };
enum { DETECTIONS, INDICES, COUNTS };
enum { GREEDY, MATRIX };
enum { BY_CLASS, BY_SCORE, UNSORTED };
enum { ROW = 6 };

typedef struct multiclass_params {
    irr_selection selection;
    int64_t background;
    float score_threshold, iou_threshold, eta, sigma, post_threshold;
    int gaussian;
    bool normalized;
} multiclass_params;

/* The boxes and scores of one image and class. */
typedef struct box_group {
    const float *boxes, *scores;
    int64_t first, count; /* among the boxes of all images */
} box_group;

/* With a third input each class has boxes of its own, and the images lie end to end. */
static box_group group_of(const irr_call *call, int64_t image, int64_t label) {
    const irr_selection *s = call->node->params;
    const float *boxes = call->in[BOXES], *scores = call->in[SCORES];
    if (call->node->input_count <= BOXES_PER_IMAGE)
        return (box_group){boxes + 4 * image * s->boxes, scores + (image * s->classes + label) * s->boxes,
                           image * s->boxes, s->boxes};
    int64_t first = 0, count = 0;
    for (int64_t i = 0; i <= image; i++) {
        first += count;
        count = irr_load_integer(call->node->in[BOXES_PER_IMAGE]->type, call->in[BOXES_PER_IMAGE], i);
    }
    return (box_group){boxes + 4 * (label * s->boxes + first), scores + label * s->boxes + first, first,
                       count};
}

static irr_box box_of(const box_group *group, irr_candidate candidate) {
    return irr_box_load(group->boxes + 4 * irr_candidate_index(candidate));
}

static int64_t select_greedily(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                               void *scratch) {
    const multiclass_params *p = call->node->params;
    const box_group group = group_of(call, image, label);
    const float margin = p->normalized ? 0 : 1;
    irr_suppression suppression =
        irr_suppression_start(call->node, scratch, group.count, p->selection.longest, 0);
    irr_rank_scores(&suppression.ranking, group.scores, label == p->background ? 0 : group.count,
                    irr_just_below(p->score_threshold));
    float threshold = p->iou_threshold;
    for (int64_t left = irr_min(suppression.ranking.count, p->selection.longest); left > 0; left--) {
        const irr_candidate best = irr_ranking_take(&suppression.ranking);
        const irr_box box = box_of(&group, best);
        if (!irr_suppression_try(&suppression, (irr_box){box.x0, box.y0, box.x1 + margin, box.y1 + margin},
                                 threshold))
            continue;
        *list++ = best;
        if (threshold > 0.5F)
            threshold *= p->eta;
    }
    return suppression.kept.count;
}

/* How much of its score box `index` of the list keeps. Notes its own worst overlap with a better box. */
static float decay_of(const multiclass_params *p, const box_group *group, const irr_candidate *list,
                      int64_t index, float *worst) {
    float decay = 1;
    worst[index] = 0;
    for (int64_t j = 0; j < index; j++) {
        const float overlap =
            irr_box_overlap(box_of(group, list[index]), box_of(group, list[j]), p->normalized ? 0 : 1);
        if (overlap == 0)
            continue;
        worst[index] = fmaxf(worst[index], overlap);
        decay = fminf(decay, p->gaussian ? expf((worst[j] * worst[j] - overlap * overlap) * p->sigma)
                                         : (1 - overlap) / (1 - worst[j] + 1e-10F));
    }
    return decay;
}

static int64_t select_by_matrix(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                                void *scratch) {
    const multiclass_params *p = call->node->params;
    const box_group group = group_of(call, image, label);
    irr_ranking ranking = {.items = scratch};
    irr_rank_scores(&ranking, group.scores, label == p->background ? 0 : group.count, p->score_threshold);
    const int64_t tried = irr_min(ranking.count, p->selection.longest);
    for (int64_t i = 0; i < tried; i++)
        list[i] = irr_ranking_take(&ranking);
    ranking.count = 0;
    for (int64_t i = 0; i < tried; i++) {
        const float score =
            irr_candidate_score(list[i]) * decay_of(p, &group, list, i, (float *)(ranking.items + tried));
        if (score > p->post_threshold)
            ranking.items[ranking.count++] = irr_candidate_of(score, irr_candidate_index(list[i]));
    }
    irr_ranking_start(&ranking);
    int64_t length = 0;
    while (ranking.count)
        list[length++] = irr_ranking_take(&ranking);
    return length;
}

static irr_status read_shapes_by_class(irr_node *node) {
    const irr_value *boxes = node->in[BOXES], *scores = node->in[SCORES], *counts = node->in[BOXES_PER_IMAGE];
    irr_selection *s = node->params;
    IRR_TRY(irr_require_floats(boxes, 3, "the boxes"));
    IRR_TRY(irr_require_floats(scores, 2, "the scores"));
    IRR_REQUIRE(boxes->dims[0] == scores->dims[0] && boxes->dims[1] == scores->dims[1] && boxes->dims[2] == 4,
                "the boxes %s do not suit the scores %s", IRR_SHAPE_TEXT(boxes), IRR_SHAPE_TEXT(scores));
    IRR_REQUIRE(counts->rank == 1 && irr_type_is_integer(counts->type),
                "the box counts must be a list of integers");
    s->images = counts->dims[0];
    s->classes = scores->dims[0];
    s->boxes = scores->dims[1];
    return IRR_OK;
}

static irr_status read_attributes(const irr_node *node, multiclass_params *p) {
    int order = UNSORTED;
    int64_t top_k = -1;
    IRR_TRY(irr_attr_choice(node, "sort_result_type", "classid|score|none", &order));
    IRR_TRY(irr_attr_bool(node, "sort_result_across_batch", &p->selection.across_images));
    p->selection.by_score = order != BY_CLASS;
    p->selection.across_images &= order != UNSORTED;
    IRR_TRY(irr_attr_int(node, "nms_top_k", &top_k));
    p->selection.longest = top_k < 0 ? p->selection.boxes : irr_min(top_k, p->selection.boxes);
    IRR_TRY(irr_attr_int(node, "keep_top_k", &p->selection.most_per_image));
    IRR_TRY(irr_attr_int(node, "background_class", &p->background));
    IRR_TRY(irr_attr_float(node, "score_threshold", &p->score_threshold));
    IRR_TRY(irr_attr_float(node, "iou_threshold", &p->iou_threshold));
    IRR_TRY(irr_attr_float(node, "nms_eta", &p->eta));
    IRR_REQUIRE(p->eta >= 0 && p->eta <= 1, "'nms_eta' must be from 0 to 1");
    IRR_TRY(irr_attr_choice(node, "decay_function", "linear|gaussian", &p->gaussian));
    IRR_TRY(irr_attr_float(node, "gaussian_sigma", &p->sigma));
    IRR_TRY(irr_attr_float(node, "post_threshold", &p->post_threshold));
    return irr_attr_bool(node, "normalized", &p->normalized);
}

static irr_status infer_multiclass(irr_node *node) {
    multiclass_params *p = node->params;
    *p = (multiclass_params){.background = -1, .eta = 1, .sigma = 2, .normalized = true};
    p->selection.most_per_image = -1;
    p->selection.select = node->op->code == MATRIX ? select_by_matrix : select_greedily;
    IRR_TRY(node->input_count > BOXES_PER_IMAGE ? read_shapes_by_class(node)
                                                : irr_selection_read_shapes(node));
    IRR_TRY(read_attributes(node, p));
    IRR_TRY(irr_selection_reserve(node));
    IRR_TRY(irr_attr_index_type(node, "output_type", IRR_I64, &node->out[INDICES]->type));
    node->out[DETECTIONS]->type = IRR_F32;
    node->out[DETECTIONS]->sized_at_run_time = node->out[INDICES]->sized_at_run_time = true;
    return irr_value_set(node->out[COUNTS], node->out[INDICES]->type, 1, &p->selection.images);
}

static irr_status check_box_counts(const irr_call *call) {
    const irr_selection *s = call->node->params;
    int64_t left = s->boxes;
    for (int64_t image = 0; image < s->images; image++) {
        const int64_t count =
            irr_load_integer(call->node->in[BOXES_PER_IMAGE]->type, call->in[BOXES_PER_IMAGE], image);
        IRR_REQUIRE(count >= 0 && count <= left, "the box count %lld of image %lld is out of range",
                    (long long)count, (long long)image);
        left -= count;
    }
    return IRR_OK;
}

static irr_status multiclass_nms(const irr_call *call) {
    const irr_selection *s = call->node->params;
    const irr_type type = call->node->out[INDICES]->type;
    const bool by_class = call->node->input_count > BOXES_PER_IMAGE;
    void *detections, *indices, *counts = call->out[COUNTS];
    int64_t count;
    if (by_class)
        IRR_TRY(check_box_counts(call));
    const irr_selected *selected = irr_selection_run(call, &count);
    IRR_TRY(irr_call_resize(call, DETECTIONS, 2, (int64_t[]){count, ROW}, 0, &detections));
    IRR_TRY(irr_call_resize(call, INDICES, 2, (int64_t[]){count, 1}, 0, &indices));
    for (int64_t image = 0; image < s->images; image++)
        irr_store_integer(type, counts, image, 0);
    for (int64_t i = 0; i < count; i++) {
        const irr_selected item = selected[i];
        const box_group group = group_of(call, item.image, item.label);
        const int64_t box = group.first + item.box;
        float *row = (float *)detections + i * ROW;
        row[0] = (float)item.label;
        row[1] = item.score;
        irr_box_store(row + 2, irr_box_load(group.boxes + 4 * (int64_t)item.box));
        irr_store_integer(type, indices, i, by_class ? box * s->classes + item.label : box);
        irr_store_integer(type, counts, item.image, irr_load_integer(type, counts, item.image) + 1);
    }
    return IRR_OK;
}

#define MULTICLASS(name, most_inputs, kind, candidates)                                                      \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = (most_inputs), .min_outputs = 3, .max_outputs = 3,    \
        .params_size = sizeof(multiclass_params), .flags = IRR_OP_SIZED_AT_RUN_TIME, .code = (kind),         \
        .infer = infer_multiclass, .reference = multiclass_nms, .offer = (candidates)                        \
    }

const irr_op irr_multiclass_nms_ops[] = {
    MULTICLASS("MulticlassNms", 3, GREEDY, irr_offer_suppression),
    MULTICLASS("MatrixNms", 2, MATRIX, NULL),
    {0},
};
