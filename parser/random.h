/* IRR_OPTION_RANDOM_WEIGHTS: constants are read without data, and then given some. */
#ifndef IRR_PARSER_RANDOM_H
#define IRR_PARSER_RANDOM_H

#include "parser/weights.h"

/* Replaces the inputs that decide a layer's output shape, where they depend on constants without data, with
 * constants that give the shape that the file declares. */
irr_status irr_recover_shapes(const irr_network *network, irr_graph *graph);

/* Recovers shapes, then fills the remaining constants with seeded numbers that keep deep networks finite. */
irr_status irr_invent_weights(irr_weights *weights, irr_graph *graph);

#endif
