/* IRR_OPTION_RANDOM_WEIGHTS: the constants that decide a shape. */
#ifndef IRR_PARSER_RANDOM_SHAPES_H
#define IRR_PARSER_RANDOM_SHAPES_H

#include "runtime/graph/network.h"

/* Replaces the inputs that decide a layer's output shape, where they depend on constants without data, with
 * constants that give the shape that the file declares. Where that leaves the shape open, planning fails. */
irr_status irr_recover_shapes(const irr_network *network, irr_graph *graph);

#endif
