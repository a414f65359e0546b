/* What NonMaxSuppression shares with its rotated form: the outputs. */
#ifndef IRR_LAYERS_NON_MAX_SUPPRESSION_H
#define IRR_LAYERS_NON_MAX_SUPPRESSION_H

#include "layers/detection/kept_boxes.h"

irr_status irr_nms_set_outputs(irr_node *node);

/* Selects as the node's irr_selection says, and writes the outputs. */
irr_status irr_nms_run(const irr_call *call);

#endif
