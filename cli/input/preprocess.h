/* From a decoded picture to the tensor that an input takes. */
#ifndef CLI_PREPROCESS_H
#define CLI_PREPROCESS_H

#include "cli/formats/picture.h"
#include "cli/options/arguments.h"

/* A tensor seen as a batch of pictures. Any of the sizes may be IRR_DYNAMIC. */
typedef struct picture_shape {
    int64_t batch, channels, height, width;
    bool channels_last;
} picture_shape;

/* Reads the axes of a tensor of rank 2 to 4, in the given LAYOUT_*. Returns, without a message, whether it
 * can hold grey or colour pictures. */
bool find_picture_shape(const irr_tensor *tensor, int layout, picture_shape *shape);

/* Resizes and normalises the picture, and repeats it along the batch. A grey input makes `image` grey. The
 * caller frees the tensor's data. */
bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor);

#endif
