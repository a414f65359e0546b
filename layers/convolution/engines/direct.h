/* Direct convolution on the GEMM tile, which reads the input where it lies.
 *
 * The input may have any layout, except blocked with several groups. The output is channels-last, or with one
 * group blocked by the vector width, whose tail the caller clears. Weights that are not constant are packed
 * in each run, in the node's work memory. */
#ifndef IRR_LAYERS_DIRECT_H
#define IRR_LAYERS_DIRECT_H

#include "layers/convolution/convolution.h"

typedef struct irr_direct irr_direct;

/* In cycles; infinite if the input is too large to address in this layout. */
double irr_direct_cost(const irr_node *node, const irr_conv *conv, irr_layout input_layout);

/* Raises the node's scratch and work to what it needs. */
irr_status irr_direct_prepare(irr_node *node, const irr_conv *conv, irr_direct **direct);

void irr_direct_run(const irr_call *call, const irr_direct *direct);

/* Rows [begin, end) of one image, counted over depth and height, on the calling thread. For constant weights.
 */
void irr_direct_rows(const irr_call *call, const irr_direct *direct, int64_t image, int64_t begin,
                     int64_t end);

#endif
