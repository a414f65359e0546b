/* MatMul. node->params is an irr_product. */
#ifndef IRR_LAYERS_MATMUL_H
#define IRR_LAYERS_MATMUL_H

#include "layers/product/product.h"

/* The plain loop for rows [begin, end), counted through the batch. */
void irr_matmul_rows(const irr_call *call, int64_t begin, int64_t end);

void irr_matmul_offer(const irr_node *node, irr_offers *offers);

/* Its parts for i32 and i64, and for short rows of floats. */
void irr_matmul_offer_whole(const irr_node *node, irr_offers *offers);
void irr_matmul_offer_turned(const irr_node *node, irr_offers *offers);

#endif
