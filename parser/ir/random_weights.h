/* IRR_OPTION_RANDOM_WEIGHTS: constants are read without data, and then given some. */
#ifndef IRR_PARSER_RANDOM_WEIGHTS_H
#define IRR_PARSER_RANDOM_WEIGHTS_H

#include "parser/ir/weights.h"

/* Recovers shapes, then fills the remaining constants with seeded numbers that keep deep networks finite. */
irr_status irr_invent_weights(irr_weights *weights, irr_graph *graph);

#endif
