#include "cli/input/preprocess.h"

#include "cli/input/model.h"

/* A float input keeps 16 bits as fractions of 0..255. An integer input cannot. */
static bool choose_depth(const arguments *args, const char *path, const irr_port_info *input,
                         picture *image) {
    const char *bits = irr_vision_get(*args->vision, "bits");
    irr_type type = input->tensor.type;
    if (bits ? strcmp(bits, "8") != 0 : type == IRR_U16)
        return true;
    if (bits || picture_fits_8_bits(image))
        picture_make_shallow(image);
    return !image->deep || is_float_type(type) ||
           fail("%s has 16 bits, but input '%s' is %s: --bits 8 rounds the picture to 0..255, and --bits 16 "
                "feeds 0..65535",
                path, input->name, irr_type_name(type));
}

bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor, irr_framing *framing) {
    if (!choose_depth(args, path, input, image))
        return false;
    irr_picture view = {image->width, image->height, image->channels, image->deep ? IRR_U16 : IRR_U8,
                        .pixels = image->pixels};
    return succeeded_on(path, irr_vision_shape(*args->vision, input, &view, tensor)) &&
           model_allows(args, path, tensor) && tensor_allocate(tensor) &&
           succeeded_on(path, irr_vision_prepare(*args->vision, input, &view, tensor, framing));
}
