/* The layers, ports and edges of a <net> or <body>, which all IR versions spell alike. */
#ifndef IRR_PARSER_TOPOLOGY_H
#define IRR_PARSER_TOPOLOGY_H

#include "parser/ir/xml.h"

typedef struct irr_file_layer irr_file_layer;

typedef struct irr_file_port {
    const irr_xml *xml;
    irr_file_layer *layer;
    int64_t id;
    irr_tensor tensor;            /* as declared; f32 if no known precision is */
    struct irr_file_port *source; /* of an input: the output that an edge joins it to */
    bool is_result;               /* of an output: a Result takes it */
    bool consumed;                /* of an output: an edge leaves it */

    /* For the reader. */
    irr_value *value;
    irr_value *computed; /* the value in the type that layers compute in */
    int body_index;      /* 1 + its place among the inputs or outputs of a body, else 0 */
} irr_file_port;

struct irr_file_layer {
    const irr_xml *xml;
    const char *name, *type;
    irr_type precision; /* of its ports and blobs, unless they have their own */
    int input_count, output_count;
    irr_file_port *inputs, *outputs;
    int visited_inputs; /* while sorting */
    enum { IRR_UNSEEN, IRR_ON_PATH, IRR_SORTED } mark;
};

typedef struct irr_topology {
    int layer_count;
    irr_file_layer *layers;  /* in document order */
    irr_file_layer **sorted; /* producers first, depth first from the ends; independent of ids */
    int key_count;
    struct irr_topology_key *keys;
} irr_topology;

typedef enum irr_side { IRR_INPUT_SIDE, IRR_OUTPUT_SIDE } irr_side;

/* `precision` is that of ports for which neither they nor their layer give one. A layer's ports are in the
 * order of the document, or if `ports_by_id` in that of their ids. Inputs may lack an edge. */
irr_status irr_topology_read(const irr_xml *parent, irr_type precision, bool ports_by_id,
                             const irr_options *options, irr_region *region, irr_topology *topology);

/* The layer whose id is the attribute `key` of `element`. */
irr_status irr_topology_layer(const irr_topology *topology, const irr_xml *element, const char *key,
                              irr_file_layer **layer);

/* The port of `layer` with this id, or NULL. */
irr_file_port *irr_topology_find_port(const irr_topology *topology, const irr_file_layer *layer,
                                      irr_side side, int64_t id);

/* The port that two attributes of `element` point at. */
irr_status irr_topology_port(const irr_topology *topology, const irr_xml *element, const char *layer_key,
                             const char *port_key, irr_side side, irr_file_port **port);

typedef struct irr_bounds {
    int64_t low[IRR_MAX_RANK], high[IRR_MAX_RANK]; /* 0 where there is none */
} irr_bounds;

/* Reads dims that `separator` separates or ends, with or without brackets. "?", "-1" and "2..8" are dynamic,
 * and
 * "..." is any rank. `bounds` is optional, and zeroed by the caller. */
irr_status irr_parse_dims(const char *text, char separator, const irr_options *options, irr_tensor *tensor,
                          irr_bounds *bounds);

/* Puts "layer 'name' (Type): " in front of the message of a failure, and returns the status. */
irr_status irr_layer_blame(const irr_file_layer *layer, irr_status status);

#endif
