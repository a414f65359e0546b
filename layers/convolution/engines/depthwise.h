/* Depthwise convolution with constant weights. Input and output are both channels-last, or both blocked by
 * the vector width, whose tail the caller clears. The output must not be the residual's memory. */
#ifndef IRR_LAYERS_DEPTHWISE_H
#define IRR_LAYERS_DEPTHWISE_H

#include "layers/convolution/convolution.h"

typedef struct irr_depthwise irr_depthwise;

/* In cycles; infinite unless the convolution is one for this engine. */
double irr_depthwise_cost(const irr_node *node, const irr_conv *conv);

/* Raises the node's scratch to what it needs. */
irr_status irr_depthwise_prepare(irr_node *node, const irr_conv *conv, irr_depthwise **depthwise);

void irr_depthwise_run(const irr_call *call, const irr_depthwise *depthwise);

/* Rows [begin, end) of one image, counted over depth and height, on the calling thread. */
void irr_depthwise_rows(const irr_call *call, const irr_depthwise *depthwise, int64_t image, int64_t begin,
                        int64_t end);

#endif
