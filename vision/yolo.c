/* The heads of Ultralytics' networks: boxes, with masks, key points or angles. */
#include "vision/heads.h"
#include "vision/masks.h"
#include "vision/suppression.h"
#include "vision/yolo_head.h"

#include <math.h>

enum { MOST_CANDIDATES = 30000, MOST_DETECTIONS = 300, CHUNK = 8 }; /* the first two are Ultralytics' */

typedef struct search {
    irr_decoder *decoder;
    irr_yolo_head head;
    int output;
    float threshold;
    int64_t item;
    const float *prototypes;
    float *best; /* each candidate's highest class score */
    irr_candidate *candidates, *kept;
} search;

static const float *numbers_of(const search *self, int64_t index, int64_t first) {
    const irr_yolo_head *head = &self->head;
    return head->values + self->item * head->item_stride + index * head->candidate_stride +
           first * head->number_stride;
}

static inline void raise_to(const float *restrict scores, int64_t count, float *restrict best) {
    for (int64_t i = 0; i < count; i++)
        best[i] = scores[i] > best[i] ? scores[i] : best[i];
}

/* It goes through memory in order, since a head holds megabytes. */
static void find_best_scores(const search *self) {
    const irr_yolo_head *head = &self->head;
    const int64_t first = IRR_BOX_NUMBERS + head->has_objectness, scores = head->is_final ? 1 : head->classes;
    const bool has_columns = head->candidate_stride == 1;
    for (int64_t i = 0; i < head->count; i++) {
        const float *row = numbers_of(self, i, first);
        self->best[i] = -INFINITY;
        for (int64_t k = 0; !has_columns && k < scores; k++)
            raise_to(row + k, 1, &self->best[i]);
    }
    for (int64_t k = 0; has_columns && k < scores; k++) {
        const float *column = numbers_of(self, 0, first + k);
        int64_t i = 0;
        for (; i + CHUNK <= head->count; i += CHUNK)
            raise_to(column + i, CHUNK, self->best + i);
        raise_to(column + i, head->count - i, self->best + i);
    }
}

static irr_candidate read_candidate(const search *self, int64_t index, float score) {
    const irr_yolo_head *head = &self->head;
    const int64_t step = head->number_stride;
    const float *box = numbers_of(self, index, 0);
    const float *scores = numbers_of(self, index, IRR_BOX_NUMBERS + head->has_objectness);
    irr_candidate result = {index, head->is_final ? irr_class_from(scores[step]) : 0, score,
                            .box = {box[0], box[step], box[2 * step], box[3 * step]}};
    while (!head->is_final && result.class_id < head->classes - 1 &&
           scores[result.class_id * step] != self->best[index])
        result.class_id++;
    const bool in_shares = self->decoder->settings->family == IRR_RT_DETR;
    if (!head->is_final || head->task == IRR_TASK_OBB || in_shares) /* a centre and a size */
        result.box = (irr_box){box[0] - box[2 * step] / 2, box[step] - box[3 * step] / 2,
                               box[0] + box[2 * step] / 2, box[step] + box[3 * step] / 2};
    if (in_shares)
        result.box = irr_from_shares(self->decoder, result.box);
    if (head->task == IRR_TASK_OBB)
        result.angle = *numbers_of(self, index, head->first_extra);
    return result;
}

static irr_status add_points(const search *self, int64_t count, irr_finding_info *finding,
                             irr_point **points) {
    IRR_ALLOCATED(finding->points = *points = IRR_NEW(&self->decoder->findings->region, irr_point, count));
    finding->point_count = (int)count;
    return IRR_OK;
}

static irr_status add_key_points(const search *self, int64_t index, irr_finding_info *finding) {
    const int64_t size = self->head.point_size, step = self->head.number_stride;
    irr_point *points;
    IRR_TRY(add_points(self, self->head.extras / size, finding, &points));
    for (int i = 0; i < finding->point_count; i++) {
        const float *numbers = numbers_of(self, index, self->head.first_extra + i * size);
        const irr_point point = {numbers[0], numbers[step], size == 3 ? numbers[2 * step] : 1};
        points[i] = irr_keep_inside(self->decoder, irr_to_picture(self->decoder, point));
    }
    return IRR_OK;
}

/* The corners may lie outside the picture. The finding's box becomes the upright one around them. */
static irr_status add_corners(const search *self, const irr_candidate *candidate, irr_finding_info *finding) {
    const irr_box box = candidate->box;
    const float c = cosf(candidate->angle), s = sinf(candidate->angle);
    irr_box hull = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    irr_point *corners;
    IRR_TRY(add_points(self, 4, finding, &corners));
    for (int i = 0; i < 4; i++) {
        const float along = (box.right - box.left) * (i == 1 || i == 2 ? 0.5f : -0.5f);
        const float across = (box.bottom - box.top) * (i >= 2 ? 0.5f : -0.5f);
        const irr_point corner = {(box.left + box.right) / 2 + along * c - across * s,
                                  (box.top + box.bottom) / 2 + along * s + across * c, 1};
        hull = (irr_box){fminf(hull.left, corner.x), fminf(hull.top, corner.y), fmaxf(hull.right, corner.x),
                         fmaxf(hull.bottom, corner.y)};
        corners[i] = irr_to_picture(self->decoder, corner);
    }
    finding->turned = 1;
    irr_set_box(self->decoder, hull, finding);
    return IRR_OK;
}

/* A detection whose mask is empty is dropped. */
static irr_status add_detection(const search *self, const irr_candidate *candidate) {
    const irr_yolo_head *head = &self->head;
    irr_coarse_mask mask = {0};
    if (head->task == IRR_TASK_SEGMENT) {
        const int64_t *dims = self->decoder->outputs[head->prototypes].dims;
        const irr_prototypes prototypes = {self->prototypes + self->item * dims[1] * dims[2] * dims[3],
                                           dims[1], dims[2], dims[3]};
        IRR_TRY(irr_mix_mask(self->decoder, &prototypes,
                             numbers_of(self, candidate->index, head->first_extra), head->number_stride,
                             candidate->box, &mask));
        if (!mask.values)
            return IRR_OK;
    }
    irr_finding *finding;
    IRR_TRY(irr_add_finding(self->decoder, self->output, self->item, candidate->class_id, candidate->score,
                            &finding));
    irr_set_box(self->decoder, candidate->box, &finding->info);
    if (mask.values)
        irr_set_mask(&mask, finding);
    if (head->task == IRR_TASK_POSE)
        return add_key_points(self, candidate->index, &finding->info);
    return head->task == IRR_TASK_OBB ? add_corners(self, candidate, &finding->info) : IRR_OK;
}

static irr_status decode_item(const search *self) {
    const irr_yolo_head *head = &self->head;
    const irr_settings *settings = self->decoder->settings;
    find_best_scores(self);
    int64_t count = 0;
    for (int64_t i = 0; i < head->count; i++) {
        const float score =
            self->best[i] * (head->has_objectness ? *numbers_of(self, i, IRR_BOX_NUMBERS) : 1);
        if (score >= self->threshold && score > 0) /* rows of zeros fill up a final list */
            self->candidates[count++] = read_candidate(self, i, score);
    }
    irr_sort_candidates(self->candidates, count);
    const bool is_thinned = head->is_final || settings->family == IRR_RT_DETR;
    if (!is_thinned)
        count = irr_suppress(settings, head->task == IRR_TASK_OBB, self->candidates,
                             irr_min(count, MOST_CANDIDATES), MOST_DETECTIONS, self->kept);
    for (int64_t i = 0; i < count; i++)
        IRR_TRY(add_detection(self, is_thinned ? &self->candidates[i] : &self->kept[i]));
    return IRR_OK;
}

static bool has_detections(const irr_findings *findings) {
    bool found = false;
    for (int i = 0; i < findings->output_count; i++)
        found |= findings->contents[i].content == IRR_CONTENT_DETECTIONS;
    return found;
}

irr_status irr_decode_yolo(irr_decoder *self, int output) {
    const irr_tensor *tensor = &self->outputs[output];
    if (self->settings->family == IRR_ANY_MODEL || tensor->rank != 3 || irr_tensor_count(tensor) == 0 ||
        has_detections(self->findings))
        return IRR_OK;
    search state = {self, .output = output};
    const irr_yolo_head *head = &state.head;
    IRR_TRY(irr_find_yolo_head(self, output, &state.head));
    if (!head->task)
        return IRR_OK;
    irr_content_info *content = irr_begin_content(self, output, IRR_CONTENT_DETECTIONS, head->classes, 0);
    content->labelled &=
        head->is_final || self->settings->labels_aligned || head->classes == self->vision->info.label_count;
    state.threshold = content->threshold;
    if (head->task == IRR_TASK_SEGMENT) {
        self->findings->contents[head->prototypes] = (irr_content_info){.content = IRR_CONTENT_PART};
        IRR_TRY(irr_output_floats(self, head->prototypes, &state.prototypes));
    }
    IRR_ALLOCATED(state.best = IRR_NEW(&self->scratch, float, head->count));
    IRR_ALLOCATED(state.candidates = IRR_NEW(&self->scratch, irr_candidate, head->count));
    IRR_ALLOCATED(state.kept = IRR_NEW(&self->scratch, irr_candidate, MOST_DETECTIONS));
    for (; state.item < head->items; state.item++)
        IRR_TRY(decode_item(&state));
    return IRR_OK;
}
