#include "vision/yolo_head.h"

#include <math.h>

enum { FINAL_NUMBERS = IRR_BOX_NUMBERS + 2 };

/* Quantised scores can pass 1 a little. */
#define HIGHEST_SCORE 1.1f

typedef enum form { COLUMNS, FINAL_ROWS, ROWS, ROWS_WITH_OBJECTNESS } form;

static int find_prototypes(const irr_decoder *self, int64_t items) {
    for (int i = 0; i < self->findings->output_count; i++) {
        const irr_tensor *tensor = &self->outputs[i];
        if (tensor->rank == 4 && tensor->dims[0] == items && irr_type_is_float(tensor->type) &&
            irr_tensor_count(tensor) > 0)
            return i;
    }
    return -1;
}

/* The extra numbers of a task; -1 if the metadata leave that open. */
static int64_t expected_extras(const irr_decoder *self, irr_task task, int prototypes) {
    const int64_t *points = self->settings->point_shape;
    if (task == IRR_TASK_SEGMENT)
        return prototypes < 0 ? -1 : self->outputs[prototypes].dims[1];
    if (task == IRR_TASK_POSE)
        return points[0] ? points[0] * points[1] : -1;
    return task == IRR_TASK_OBB;
}

/* `rest` numbers follow the box and the objectness. `labels` is 0 if the classes are not known. */
static bool suits_task(const irr_decoder *self, irr_task task, int64_t rest, int64_t labels,
                       irr_yolo_head *head) {
    const int64_t expected = expected_extras(self, task, head->prototypes);
    const int64_t scores = head->is_final ? 2 : labels ? labels : expected < 0 ? 1 : rest - expected;
    head->classes = head->is_final ? labels : scores;
    head->extras = rest - scores;
    head->first_extra = IRR_BOX_NUMBERS + head->has_objectness + scores;
    head->point_size = self->settings->point_shape[1] ? self->settings->point_shape[1]
                       : head->extras % 3             ? 2
                                                      : 3;
    if (scores < 1 || head->extras < 0)
        return false;
    return expected >= 0 ? head->extras == expected
                         : task == IRR_TASK_POSE && head->extras > 0 && head->extras % head->point_size == 0;
}

/* Only the values tell final rows from those of one class with objectness, or scores from coordinates. */
static bool has_plausible_values(irr_yolo_head *head, int64_t labels) {
    const int64_t scores = head->is_final ? 1 : labels ? 0 : head->classes + head->has_objectness;
    for (int64_t item = 0; item < head->items; item++)
        for (int64_t k = IRR_BOX_NUMBERS; k < IRR_BOX_NUMBERS + scores; k++)
            for (int64_t i = 0; i < head->count; i++) {
                const float *number = head->values + item * head->item_stride + i * head->candidate_stride +
                                      k * head->number_stride;
                if (fabsf(*number) > HIGHEST_SCORE)
                    return false;
                if (!head->is_final)
                    continue;
                const int64_t class_id = irr_class_from(number[1]);
                if (number[1] != (float)class_id || (labels && class_id >= labels))
                    return false;
                head->classes = irr_max(head->classes, class_id + 1);
            }
    return true;
}

static bool has_form(const irr_decoder *self, const int64_t dims[3], form shape, int64_t labels,
                     irr_yolo_head *head) {
    static const irr_task tasks[] = {IRR_TASK_SEGMENT, IRR_TASK_DETECT, IRR_TASK_OBB, IRR_TASK_POSE};
    const int64_t numbers = dims[shape == COLUMNS ? 1 : 2];
    head->count = dims[shape == COLUMNS ? 2 : 1];
    head->candidate_stride = shape == COLUMNS ? 1 : numbers;
    head->number_stride = shape == COLUMNS ? head->count : 1;
    head->is_final = shape == FINAL_ROWS;
    head->has_objectness = shape == ROWS_WITH_OBJECTNESS;
    const irr_task declared = self->settings->task;
    for (int i = 0; i < IRR_LENGTH(tasks); i++) {
        /* Without a word about the task, plain rows are too easily taken for those of points or angles. */
        const bool is_usual = tasks[i] == IRR_TASK_DETECT || tasks[i] == IRR_TASK_SEGMENT;
        const bool allowed = declared
                                 ? declared == tasks[i]
                                 : is_usual || shape == COLUMNS || (head->is_final && head->count >= numbers);
        if (allowed &&
            suits_task(self, tasks[i], numbers - IRR_BOX_NUMBERS - head->has_objectness, labels, head) &&
            has_plausible_values(head, labels)) {
            head->task = tasks[i];
            return true;
        }
    }
    return false;
}

/* Candidates are as a rule the longer axis. */
static bool find_form(const irr_decoder *self, const int64_t dims[3], int64_t labels, irr_yolo_head *head) {
    const bool is_wide = dims[1] < dims[2] && !self->settings->end_to_end;
    const bool may_have_objectness = self->settings->family == IRR_YOLO;
    if (is_wide && has_form(self, dims, COLUMNS, labels, head))
        return true;
    if (is_wide && !labels && dims[2] > FINAL_NUMBERS)
        return false;
    /* YOLOv5, which names no task, is the one with objectness. */
    const bool is_v5 = may_have_objectness && !self->settings->task;
    return (is_v5 && labels > 1 && has_form(self, dims, ROWS_WITH_OBJECTNESS, labels, head)) ||
           has_form(self, dims, FINAL_ROWS, labels, head) ||
           (may_have_objectness && has_form(self, dims, ROWS_WITH_OBJECTNESS, labels, head)) ||
           has_form(self, dims, ROWS, labels, head) ||
           (labels && has_form(self, dims, COLUMNS, labels, head));
}

irr_status irr_find_yolo_head(irr_decoder *self, int output, irr_yolo_head *head) {
    const int64_t *dims = self->outputs[output].dims;
    const int64_t labels = self->settings->labels_aligned ? 0 : self->vision->info.label_count;
    *head = (irr_yolo_head){
        .items = dims[0], .item_stride = dims[1] * dims[2], .prototypes = find_prototypes(self, dims[0])};
    IRR_TRY(irr_output_floats(self, output, &head->values));
    if (!find_form(self, dims, labels, head) && labels)
        find_form(self, dims, 0, head);
    return IRR_OK;
}
