/* Detections drawn over their picture. */
#ifndef CLI_OVERLAY_H
#define CLI_OVERLAY_H

#include "cli/formats/pictures/picture.h"
#include "cli/output/meaning.h"

/* Draws the masks, boxes, points, labels and scores of the first item, and returns how many there are. The
 * picture is RGB of 8 bits. */
int draw_overlay(const meaning *output, const picture *image);

#endif
