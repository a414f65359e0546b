/* What the layers share whose every output element depends on one element of each operand. */
#ifndef IRR_LAYERS_ELEMENTWISE_H
#define IRR_LAYERS_ELEMENTWISE_H

#include "layers/common/operands.h"
#include "layers/common/view.h"

/* The first member of such a layer's params. The operands are its first `count` inputs. */
typedef struct irr_elementwise {
    int count;
    int first_axis[IRR_WALK_VIEWS - 1]; /* the output's axis that an operand's axis 0 meets */
} irr_elementwise;

/* Shapes the output by the attribute "auto_broadcast". With "pdpd" it has the shape of input `main`. */
irr_status irr_elementwise_infer(irr_node *node, int count, int main, irr_type type);

/* Makes input `port` the next operand, if it stretches to the output's shape from `first_axis` on. */
irr_status irr_elementwise_attach(irr_node *node, int port, int first_axis);

/* Offers `impl`, which must be pitched, in every layout that suits the operands. */
void irr_elementwise_offer(const irr_node *node, irr_offers *offers, const irr_impl *impl, double cycles);

/* Walks the output (view 0) and the operands, then writes the zero tail. Within a row the output's step is 1,
 * and the others are 0 or 1. `cycles` is the arithmetic for one element. */
irr_status irr_elementwise_run(const irr_call *call, double cycles, irr_block_fn *fn, const void *argument);

/* The start of a row of view k. */
static inline void *irr_block_row(const irr_block *block, int k, int64_t row, irr_type type) {
    return (char *)block->data[k] + row * block->row_stride[k] * irr_type_size(type);
}

#endif
