#include "layers/processing/levels.h"

#include <math.h>

/* An integer input keeps at least half of the levels of 8 bits. */
#define FEWEST_LEVELS 127.0

irr_status irr_check_levels(irr_type type, irr_type picture_type, double mean, double scale) {
    if (!isfinite(mean) || !isnormal((float)scale))
        return irr_fail(IRR_ERROR_ARGUMENT, "mean and scale must be finite, and the scale not zero");
    if (irr_type_is_float(type))
        return IRR_OK;
    const double black = (0 - mean) / scale, white = (irr_type_range(picture_type).past - 1 - mean) / scale;
    const double least = irr_type_range(type).least, most = irr_type_range(type).past - 1;
    if (fmin(black, white) < least - 0.5 || fmax(black, white) > most + 0.5)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "%s cannot hold a picture's values of %g to %g; choose a mean and scale that bring "
                        "them into %.0f to %.0f",
                        irr_type_name(type), black, white, least, most);
    if (type != IRR_BOOL && fabs(white - black) < FEWEST_LEVELS)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "the scale leaves a picture values of %g to %g, and %s would round its levels away",
                        black, white, irr_type_name(type));
    return IRR_OK;
}
