/* The bodies of TensorIterator, Loop and If. */
#ifndef IRR_PARSER_BODY_H
#define IRR_PARSER_BODY_H

#include "parser/ir/reader.h"

/* Gives a node the bodies of its layer, if that has any. */
irr_status irr_read_bodies(irr_reader *reader, const irr_topology *outer, const irr_file_layer *layer,
                           irr_node *node);

#endif
