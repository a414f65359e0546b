/* The input tensors of one run: from files where there are any, else made up. */
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "cli/formats/pictures/picture.h"
#include "cli/input/sources.h"

typedef struct feed {
    int count;
    irr_tensor *tensors;
    picture original;    /* the first picture read, in its own size; without pixels if there is none */
    irr_framing framing; /* of that, else of the first array of pictures; else zeros */
} feed;

/* An input without a file gets a shape, but no data. Free the result after a failure too. */
bool feed_load(const arguments *args, const irr_network *network, const sources *files, int job,
               feed *result);

/* Makes the network's dynamic shapes those of the tensors. */
bool feed_fix_shapes(const feed *self, irr_network *network);

/* For a command that needs one set of inputs: loads the first, and makes the network's shapes static. */
bool feed_load_first(const arguments *args, irr_network *network, feed *result);

/* Gives data to the inputs that have none. It follows planning, so that a network past a limit is refused
 * before they are filled.
 */
bool feed_make_up(const arguments *args, const irr_network *network, const feed *self);

/* Whether an input takes the height, width and scales of the picture in another, as Faster R-CNN's does. */
bool takes_picture_info(const irr_port_info *input);

/* Gives data to those, if they have no file. */
bool feed_fill_picture_info(const arguments *args, const irr_network *network, const feed *self);

/* Frees the pixels and the tensors' data, and keeps their sizes. */
void feed_drop_data(feed *self);

bool feed_bind(const feed *self, irr_request *request);
void feed_free(feed *self);

#endif
