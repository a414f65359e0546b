/* What the parts of the reader share. */
#ifndef IRR_PARSER_READER_H
#define IRR_PARSER_READER_H

#include "parser/common/idioms.h"
#include "parser/ir/topology.h"
#include "parser/ir/weights.h"

#define IRR_FIRST_MODERN_VERSION 10

typedef struct irr_reader {
    irr_network *network;
    const struct irr_format *format;
    irr_region scratch; /* holds the XML tree and the topologies */
    irr_weights weights;
    const irr_xml *root;
    int depth; /* of bodies */
} irr_reader;

/* What differs between legacy and modern IR. */
typedef struct irr_format {
    const char *input_type;
    /* Adds the nodes of a layer that is no input, and sets the values of its output ports. */
    irr_status (*read_layer)(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                             const irr_topology *topology);
    /* Adds the outputs that a layer stands for, if any. */
    irr_status (*read_outputs)(irr_reader *reader, irr_graph *graph, irr_file_layer *layer);
} irr_format;

static inline bool irr_reads_legacy(const irr_reader *reader) {
    return reader->network->ir_version < IRR_FIRST_MODERN_VERSION;
}

/* Fills a graph: inputs, layers, outputs. */
irr_status irr_read_graph(irr_reader *reader, const irr_topology *topology, irr_graph *graph);

/* The value that reaches an input port, in the type that layers compute in. */
irr_status irr_read_input(irr_reader *reader, irr_graph *graph, const irr_file_port *port, irr_value **value);

/* Makes `value` that of an output port, with the port's tensor names and metadata. */
irr_status irr_bind_port(const irr_reader *reader, irr_file_port *port, irr_value *value);

/* Adds a layer with one output port as the constant that `blob` describes. */
irr_status irr_read_constant(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                             const irr_xml *blob);

/* Adds a layer as one node of this type, with the attributes of `data` and the outputs that it declares. */
irr_status irr_read_node(irr_reader *reader, irr_graph *graph, irr_file_layer *layer, const char *type,
                         const irr_xml *data, int input_count, irr_value *const *inputs, irr_node **node);

#endif
