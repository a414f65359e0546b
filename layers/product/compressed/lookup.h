/* A Gather of rows from a table that stays compressed: the table, and the indices. Only a rewrite makes it.
 */
#ifndef IRR_LAYERS_LOOKUP_H
#define IRR_LAYERS_LOOKUP_H

#include "runtime/graph/op.h"

extern const irr_op irr_op_lookup;

#endif
