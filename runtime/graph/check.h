/* The invariants of a graph that is being planned. */
#ifndef IRR_RUNTIME_CHECK_H
#define IRR_RUNTIME_CHECK_H

#include "runtime/graph/graph.h"

/* Fails, naming `pass` and the layer, unless the nodes are in topological order, each value has its producer,
 * a shape and the right list of uses, and the ports are in the graph. It does nothing unless the build has
 * assertions or IRRUN_CHECK_GRAPHS is set in the environment, as the tests do. */
irr_status irr_graph_check(const irr_graph *graph, const char *pass);

#endif
