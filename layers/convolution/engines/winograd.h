/* Winograd convolution for one group, two spatial axes, constant weights, and channels-last input and output.
 *
 * Kernels of 2 to 5 taps a side fit one transform, along both axes or along one. A larger kernel is cut into
 * square parts, and a strided one into its phases; each part sees a shifted tile of the input as further
 * input channels. A dilated convolution is done as interleaved dense ones. */
#ifndef IRR_LAYERS_WINOGRAD_H
#define IRR_LAYERS_WINOGRAD_H

#include "layers/convolution/convolution.h"

typedef struct irr_winograd irr_winograd;

/* The variants: 4 or 6 points a side; and 6 with weights that are transformed as they are used, which is
 * slower unless memory is what limits, and takes a quarter of it. */
enum { IRR_WINOGRAD_SMALL = 4, IRR_WINOGRAD_LEAN = 5, IRR_WINOGRAD_LARGE = 6 };

/* In cycles; infinite unless the convolution is one for this engine and
 * IRR_OPTION_WINOGRAD is on. */
double irr_winograd_cost(const irr_node *node, const irr_conv *conv, int variant);

/* Raises the node's scratch and work to what it needs. */
irr_status irr_winograd_prepare(irr_node *node, const irr_conv *conv, int variant, irr_winograd **winograd);

void irr_winograd_run(const irr_call *call, const irr_winograd *winograd);

/* The rows of output that irr_winograd_rows() takes at a time, or 0 if the convolution cannot go band by
 * band. */
int irr_winograd_granule(const irr_node *node, const irr_conv *conv, int variant);

/* Rows [begin, end) of one image on the calling thread: whole granules, or up to the last row. It reads the
 * input of whole granules. */
void irr_winograd_rows(const irr_call *call, const irr_winograd *winograd, int64_t image, int64_t begin,
                       int64_t end);

#endif
