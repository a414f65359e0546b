/* The kinds of output that have a meaning. Each decoder is given a float output with axes, and leaves
 * its content unknown unless it is of that kind. */
#ifndef IRR_VISION_HEADS_H
#define IRR_VISION_HEADS_H

#include "vision/findings.h"

irr_status irr_decode_ssd(irr_decoder *self, int output);
irr_status irr_decode_boxes_and_labels(irr_decoder *self, int output);
irr_status irr_decode_yolo(irr_decoder *self, int output);
irr_status irr_decode_classes(irr_decoder *self, int output);

#endif
