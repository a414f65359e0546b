/* An output as a PNG: a picture, boxes over the input, or a coloured mask. */
#ifndef CLI_DRAW_H
#define CLI_DRAW_H

#include "cli/input/feed.h"
#include "cli/output/meaning.h"

/* Draws the first item of the batch. `description` gets what was drawn, in a few words. */
bool draw_output(const arguments *args, const meaning *output, const feed *inputs, const char *path,
                 short_text *description);

#endif
