/* What the non-maximum suppression layers share: a list of selected boxes for each image and class, best
 * first, and the order in which those lists are reported. */
#ifndef IRR_LAYERS_KEPT_BOXES_H
#define IRR_LAYERS_KEPT_BOXES_H

#include "layers/detection/boxes.h"

/* Fills the list of one image and class, and returns its length. */
typedef int64_t irr_select_fn(const irr_call *call, int64_t image, int64_t label, irr_candidate *list,
                              void *scratch);

/* The start of such a node's params. Input 0 is the boxes, input 1 the scores. */
typedef struct irr_selection {
    int64_t images, classes, boxes;
    int64_t longest;        /* list */
    int64_t most_per_image; /* negative for no limit */
    bool by_score;          /* otherwise by class */
    bool across_images;     /* otherwise image by image */
    irr_select_fn *select;
} irr_selection;

typedef struct irr_selected {
    int32_t image, label, box;
    float score;
} irr_selected;

/* For infer: takes the sizes from boxes [images, boxes, 4] and scores [images, classes, boxes]. */
irr_status irr_selection_read_shapes(irr_node *node);

/* For infer, last: reserves the memory. */
irr_status irr_selection_reserve(irr_node *node);

/* Selects on the pool. The result lies in call->work. */
const irr_selected *irr_selection_run(const irr_call *call, int64_t *count);

/* Ranks the scores above the threshold. */
void irr_rank_scores(irr_ranking *ranking, const float *scores, int64_t count, float threshold);

/* The threshold that "above" needs in order to mean "at least `x`". It is never subnormal, as runs flush
 * those. */
float irr_just_below(float x);

#endif
