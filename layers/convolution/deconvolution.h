/* What the shape rule of convolution backward-data tells its implementations. */
#ifndef IRR_LAYERS_DECONVOLUTION_H
#define IRR_LAYERS_DECONVOLUTION_H

#include "layers/convolution/engines/filter.h"
#include "layers/convolution/weights_layout.h"

typedef struct irr_deconvolution {
    irr_filter filter;
    irr_weights_layout weights;
} irr_deconvolution;

#endif
