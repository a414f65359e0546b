/* Non-maximum suppression of a YOLO head's candidates. */
#ifndef IRR_VISION_SUPPRESSION_H
#define IRR_VISION_SUPPRESSION_H

#include "vision/findings.h"

typedef struct irr_candidate {
    int64_t index, class_id;
    float score;
    irr_box box; /* before it is turned */
    float angle; /* clockwise about its centre, in radians */
} irr_candidate;

/* Best first; of equals, the lower index. */
void irr_sort_candidates(irr_candidate *candidates, int64_t count);

/* Of sorted candidates, copies at most `most` to `kept`, and returns how many. */
int64_t irr_suppress(const irr_settings *settings, bool turned, const irr_candidate *candidates,
                     int64_t count, int64_t most, irr_candidate *kept);

#endif
