/* Layers that bring groups of elements to zero mean and unit variance. */
#ifndef IRR_LAYERS_MVN_H
#define IRR_LAYERS_MVN_H

#include "runtime/graph/op.h"

typedef struct irr_mvn {
    unsigned axes;          /* that one group spans */
    int64_t group_channels; /* if the axes are all the spatial ones: the channels in a group; else 0 */
    int64_t length;         /* elements in a group */
    bool divides, eps_outside;
    float eps;
    enum { IRR_GAIN_NONE, IRR_GAIN_BY_CHANNEL, IRR_GAIN_BY_ELEMENT } gain; /* inputs 1 and 2: gain and bias */
} irr_mvn;

/* An MVN over the axes from one on, with a gain and a bias for each element of a group. Only a rewrite makes
 * it.
 */
extern const irr_op irr_op_layer_normalization;
#define IRR_FIRST_AXIS_ATTRIBUTE "@first_axis"

/* What a group's deviations are multiplied by. */
double irr_mvn_scale(const irr_mvn *mvn, double spread);

/* Whether each group is one run of memory in plain layout. */
bool irr_mvn_has_rows(const irr_node *node);

void irr_mvn_offer(const irr_node *node, irr_offers *offers);

#endif
