/* An output as a PNG or JPEG: a picture, boxes over the input, or a coloured mask. */
#ifndef CLI_DRAW_H
#define CLI_DRAW_H

#include "cli/input/feed.h"
#include "cli/output/meaning.h"

/* What the frames so far have shown of an output, so that all are drawn alike. It starts as zeros. */
typedef struct look {
    bool not_classes, above_unit_range;
    bool has_background; /* a tensor, between these values */
    float low, high;
    int changes; /* goes up when earlier frames would be drawn otherwise */
} look;

/* Draws the first item of the batch. `description` gets what was drawn, in a few words. */
bool draw_output(const arguments *args, const irr_network *network, const meaning *output, const feed *inputs,
                 look *seen, const char *path, short_text *description);

#endif
