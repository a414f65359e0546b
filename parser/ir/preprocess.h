/* <pre-process>: a mean per channel, as one number or a plane, that is subtracted from an input. */
#ifndef IRR_PARSER_PREPROCESS_H
#define IRR_PARSER_PREPROCESS_H

#include "parser/ir/topology.h"
#include "parser/ir/weights.h"

/* Call it when the inputs, and no other layers, have been read. `scratch` need not outlive the call. */
irr_status irr_read_preprocess(const irr_xml *root, const irr_topology *topology, irr_weights *weights,
                               irr_region *scratch);

#endif
