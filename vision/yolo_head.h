/* Which of its many forms a YOLO output has. */
#ifndef IRR_VISION_YOLO_HEAD_H
#define IRR_VISION_YOLO_HEAD_H

#include "vision/findings.h"

enum { IRR_BOX_NUMBERS = 4 };

/* Each item has `count` candidates, with a box, scores, and then the extra numbers of the task. */
typedef struct irr_yolo_head {
    irr_task task;
    const float *values;
    int64_t items, count, item_stride, candidate_stride, number_stride;
    bool is_final;       /* in place of scores: the best one and its class, after the network's own NMS */
    bool has_objectness; /* in front of the scores, which it multiplies */
    int64_t classes, first_extra, extras;
    int64_t point_size; /* 2 or 3 */
    int prototypes;     /* the output that has those of the masks; else -1 */
} irr_yolo_head;

/* For a float output of rank 3. Leaves the task unknown if no form fits. */
irr_status irr_find_yolo_head(irr_decoder *self, int output, irr_yolo_head *head);

#endif
