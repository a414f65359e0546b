/* Prepares a network for writing. */
#ifndef IRR_PARSER_EXPORT_H
#define IRR_PARSER_EXPORT_H

#include "runtime/graph/network.h"

/* A copy of the graph that holds only what OpenVINO reads: f32 activations, no Resample, unique layer names,
 * and a tensor name for each input and output. Fails, naming the layer, where there is no exact equivalent.
 * The copy borrows from the network. */
irr_status irr_export(const irr_network *network, irr_region *region, irr_graph **graph);

#endif
