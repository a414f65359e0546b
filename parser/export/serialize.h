/* Spells an exported graph as IR v11. */
#ifndef IRR_PARSER_SERIALIZE_H
#define IRR_PARSER_SERIALIZE_H

#include "runtime/graph/network.h"

#include <stdio.h>

/* The network gives the name and the metadata. A node's index is its id. Failures to write are left in the
 * streams, for ferror(). */
irr_status irr_serialize(const irr_network *network, const irr_graph *graph, FILE *xml, FILE *weights);

#endif
