/* From a decoded picture to the tensor that an input takes. */
#ifndef CLI_PREPROCESS_H
#define CLI_PREPROCESS_H

#include "cli/formats/pictures/picture.h"
#include "cli/options/arguments.h"

/* `image` may be made 8 bits deep. The caller frees the tensor's data. `framing` is optional. */
bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor, irr_framing *framing);

#endif
