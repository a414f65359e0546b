/* From a decoded picture to the tensor that an input takes. */
#ifndef CLI_PREPROCESS_H
#define CLI_PREPROCESS_H

#include "cli/formats/picture.h"
#include "cli/options/arguments.h"

/* Resizes and normalises the picture, and repeats it along the batch. `image` may be made grey, or 8 bits
 * deep. The caller frees the tensor's data. */
bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor);

#endif
