/* The contents of irr_network, for the parser and the builder. */
#ifndef IRR_RUNTIME_NETWORK_H
#define IRR_RUNTIME_NETWORK_H

#include "runtime/base/snapshot.h"
#include "runtime/graph/op.h"

struct irr_network {
    atomic_int references;
    irr_region region; /* owns the graph, its bodies, and the snapshot */
    const irr_dialect *dialect;
    irr_options *options;
    irr_graph *graph;
    int ir_version;
    const char *name;             /* or NULL */
    const irr_metadata *metadata; /* the first of its sections, such as rt_info, or NULL */
    int64_t batch;                /* the file's batch, or 0 to take it from axis 0 of the first input */
    const char *xml_path, *weights_path; /* NULL unless read from files */
    irr_snapshot *snapshot; /* of the weights file, or NULL; large constants in it may not be loaded */
    const char *warning;    /* or NULL */

    /* Kept up to date by irr_network_refresh(). */
    bool reshaped;
    int value_count, missing_count, port_capacity;
    irr_value **values; /* by id */
    const char **missing;
    irr_port_info *inputs, *outputs;
};

/* An empty network. */
irr_status irr_network_new(const irr_dialect *dialect, const irr_options *options, irr_network **network);

/* The caller's own layer type of this name, else the built-in one, else NULL. */
const irr_op *irr_network_find_op(const irr_network *network, const char *type);

/* After the graph has changed: numbers new values, lists unsupported types, and describes the ports. */
irr_status irr_network_refresh(irr_network *network);

/* The first two of those, for one new node. */
irr_status irr_network_enrol(irr_network *network, const irr_node *node);

/* These add a port to the graph and describe it. `name` must live as long as the network. */
irr_status irr_network_append_input(irr_network *network, const char *name, const irr_tensor *tensor,
                                    irr_value **value);
irr_status irr_network_append_output(irr_network *network, const char *name, irr_value *value);

/* Fails unless a caller's shape, which may be dynamic, is valid and within the limits. */
irr_status irr_network_check_shape(const irr_network *network, int rank, const int64_t *dims);

/* Puts the file's name in front of the message of a failure, and returns the status. */
irr_status irr_network_blame(const irr_network *network, irr_status status);

/* Likewise for the weights. */
irr_status irr_network_blame_weights(const irr_network *network, irr_status status);

/* Loads all the weights, so that the `data` of every constant of the network can be read. */
irr_status irr_network_load_weights(const irr_network *network);

#endif
