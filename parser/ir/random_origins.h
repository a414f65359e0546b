/* IRR_OPTION_RANDOM_WEIGHTS: where the numbers of a shape come from. */
#ifndef IRR_PARSER_RANDOM_ORIGINS_H
#define IRR_PARSER_RANDOM_ORIGINS_H

#include "runtime/graph/emitter.h"

int irr_count_dynamic(const irr_value *value, int first, int past);

/* If all that varies in the numbers of this input is one dynamic dim, handed on as it is: that dim, as an i64
 * vector of one element. Else NULL. */
irr_value *irr_emit_only_dynamic_dim(irr_emitter *emitter, const irr_node *node, int port);

/* Makes the planning of `node` fail with the name of the constant. The network can still be described. */
irr_status irr_refuse_to_guess(irr_node *node, int port, const irr_node *constant);

#endif
