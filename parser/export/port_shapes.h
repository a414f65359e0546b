/* Shapes for the ports of a written file. Lowering and a change of input shape both leave some unknown. */
#ifndef IRR_PARSER_PORT_SHAPES_H
#define IRR_PARSER_PORT_SHAPES_H

#include "runtime/graph/network.h"

/* Gives the values of a graph the types and shapes that follow from its inputs. Those that cannot be inferred
 * keep theirs, or if they are `stale` get dynamic dims. */
irr_status irr_infer_port_shapes(const irr_network *network, irr_graph *graph, bool stale);

#endif
