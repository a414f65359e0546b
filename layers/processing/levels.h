/* Whether an input's type suits the levels of a picture. */
#ifndef IRR_LAYERS_LEVELS_H
#define IRR_LAYERS_LEVELS_H

#include "runtime/base/tensor.h"

/* An integer input must hold (x - mean) / scale for every level x of `picture_type`, and tell most of them
 * apart. */
irr_status irr_check_levels(irr_type type, irr_type picture_type, double mean, double scale);

#endif
