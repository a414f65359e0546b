/* ExperimentalDetectronDetectionOutput: the detections of Mask R-CNN, from regions with a score and offsets
 * for each class. Class 0 is the background. */
#include "layers/detection/kept_boxes.h"
#include "layers/detection/offsets.h"

enum { REGIONS, OFFSETS, SCORES, IMAGE_INFO };
enum { BOXES, CLASSES, BOX_SCORES };

typedef struct output_params {
    irr_selection selection;
    float least_score, threshold, most_growth;
    float *divisors; /* of the four offsets */
} output_params;

static bool has_area(irr_box box) {
    return box.x1 > box.x0 && box.y1 > box.y0;
}

/* As in OpenVINO, a box is clipped at 0 only. */
static irr_box decode(const irr_call *call, int64_t index, int64_t label) {
    const output_params *p = call->node->params;
    const irr_box region = irr_box_load((const float *)call->in[REGIONS] + 4 * index);
    float offsets[4];
    for (int i = 0; i < 4; i++)
        offsets[i] = ((const float *)call->in[OFFSETS])[4 * (index * p->selection.classes + label) + i] /
                     p->divisors[i];
    return irr_box_clip(irr_box_offset(region, offsets, p->most_growth, 1), INFINITY, INFINITY);
}

static int64_t select_class(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                            void *scratch) {
    (void)image;
    const output_params *p = call->node->params;
    const irr_selection *s = &p->selection;
    irr_suppression suppression = irr_suppression_start(call->node, scratch, s->boxes, s->longest, 1);
    irr_ranking *ranking = &suppression.ranking;
    for (int64_t i = 0; label && i < s->boxes; i++) {
        const float score = ((const float *)call->in[SCORES])[i * s->classes + label];
        if (score > p->least_score && has_area(irr_box_load((const float *)call->in[REGIONS] + 4 * i)))
            ranking->items[ranking->count++] = irr_candidate_of(score, i);
    }
    irr_ranking_start(ranking);
    int64_t length = 0;
    while (ranking->count && length < s->longest) {
        const irr_candidate best = irr_ranking_take(ranking);
        if (irr_suppression_try(&suppression, decode(call, irr_candidate_index(best), label), p->threshold))
            list[length++] = best;
    }
    return length;
}

static irr_status read_attributes(const irr_node *node, output_params *p, int64_t *per_class, int64_t *rows) {
    static const char *const required[] = {"score_threshold", "nms_threshold", "max_delta_log_wh",
                                           "post_nms_count", "max_detections_per_image"};
    int count;
    for (int i = 0; i < IRR_LENGTH(required); i++)
        IRR_TRY(irr_attr_require(node, required[i]));
    IRR_TRY(irr_attr_float(node, "score_threshold", &p->least_score));
    IRR_TRY(irr_attr_float(node, "nms_threshold", &p->threshold));
    IRR_TRY(irr_attr_float(node, "max_delta_log_wh", &p->most_growth));
    IRR_TRY(irr_attr_int(node, "post_nms_count", per_class));
    IRR_TRY(irr_attr_int_array(node, "max_detections_per_image", 1, 0, INT32_MAX - 1, rows));
    IRR_TRY(irr_attr_floats(node, "deltas_weights", &p->divisors, &count));
    IRR_REQUIRE(count == 4, "deltas_weights must be four numbers");
    return IRR_OK;
}

static irr_status infer_output(irr_node *node) {
    output_params *p = node->params;
    int64_t per_class = 0, rows = 0;
    IRR_TRY(irr_require_floats(node->in[SCORES], 2, "the scores"));
    const int64_t regions = node->in[SCORES]->dims[0], classes = node->in[SCORES]->dims[1];
    for (int port = REGIONS; port <= OFFSETS; port++) {
        IRR_TRY(irr_expect_float(node, port));
        IRR_TRY(irr_expect_shape(node, port, 2, (int64_t[]){regions, port == OFFSETS ? 4 * classes : 4}));
    }
    IRR_TRY(read_attributes(node, p, &per_class, &rows));
    /* One more than fit is selected, to know whether any are left out. */
    p->selection =
        (irr_selection){.images = 1,
                        .classes = classes,
                        .boxes = regions,
                        .longest = irr_min(irr_min(regions, rows + 1), per_class < 0 ? regions : per_class),
                        .most_per_image = rows + 1,
                        .select = select_class};
    IRR_TRY(irr_selection_reserve(node));
    node->scratch_bytes = irr_max(node->scratch_bytes, (rows + 1) * (int64_t)sizeof(irr_candidate));
    IRR_TRY(irr_value_set(node->out[BOXES], IRR_F32, 2, (int64_t[]){rows, 4}));
    IRR_TRY(irr_value_set(node->out[CLASSES], IRR_I32, 1, &rows));
    return irr_value_set(node->out[BOX_SCORES], IRR_F32, 1, &rows);
}

/* Detections come class by class if all of them fit, and otherwise best first. Spare rows are zeros. */
static irr_status run_output(const irr_call *call) {
    const int64_t rows = call->node->out[BOXES]->dims[0];
    int64_t count;
    const irr_selected *selected = irr_selection_run(call, &count);
    irr_ranking order = {.items = call->scratch, .count = count};
    for (int64_t i = 0; i < count; i++)
        order.items[i] = irr_candidate_of(count > rows ? selected[i].score : 0, i);
    irr_ranking_start(&order);
    for (int64_t row = 0; row < rows; row++) {
        const irr_selected item =
            row < count ? selected[irr_candidate_index(irr_ranking_take(&order))] : (irr_selected){0};
        irr_box_store((float *)call->out[BOXES] + 4 * row,
                      row < count ? decode(call, item.box, item.label) : (irr_box){0});
        ((int32_t *)call->out[CLASSES])[row] = item.label;
        ((float *)call->out[BOX_SCORES])[row] = item.score;
    }
    return IRR_OK;
}

const irr_op irr_detectron_output_ops[] = {
    {.type = "ExperimentalDetectronDetectionOutput",
     .min_inputs = 4,
     .max_inputs = 4,
     .min_outputs = 3,
     .max_outputs = 3,
     .params_size = sizeof(output_params),
     .infer = infer_output,
     .reference = run_output,
     .offer = irr_offer_suppression},
    {0},
};
