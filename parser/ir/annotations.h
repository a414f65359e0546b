/* Copies into the network what a file says besides the computation: see runtime/graph/metadata.h. */
#ifndef IRR_PARSER_ANNOTATIONS_H
#define IRR_PARSER_ANNOTATIONS_H

#include "parser/ir/topology.h"
#include "runtime/graph/metadata.h"
#include "runtime/graph/network.h"

/* The network's name, and the sections of metadata below the root. */
irr_status irr_keep_network_metadata(irr_network *network, const irr_xml *root);

/* The rt_info of a layer and of its input ports, for the node that stands for that layer. */
irr_status irr_keep_layer_metadata(irr_node *node, const irr_file_layer *layer);

/* The rt_info and the tensor names of an output port. */
irr_status irr_keep_port_metadata(irr_value *value, const irr_file_port *port);

/* Makes sure that node->annotations exists. */
irr_status irr_annotate(irr_node *node);

/* Appends to an array of the region the names in a list, which may be NULL. Commas separate them, and "\," is
 * a comma within one. */
irr_status irr_append_names(irr_region *region, const char *list, const char ***names, int *count);

/* In IR v10, the name that an input or output has from its layer counts among its tensor names. This appends
 * it to those, if there are any and it is new. It must live as long as the region. */
irr_status irr_append_alias(irr_region *region, const char *alias, const char ***names, int *count);

#endif
