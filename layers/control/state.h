/* ReadValue, and what shares its attributes. */
#ifndef IRR_LAYERS_STATE_H
#define IRR_LAYERS_STATE_H

#include "layers/control/body.h"

/* Overwrites the type and the shape with what variable_type and variable_shape say, if anything valid. */
void irr_read_variable_declaration(const irr_node *node, irr_tensor *declared);

/* A variable as the layer that reads it knows it. Its initial value is that layer's input, or the one output
 * of a body that a rewrite has given it, or else zeros. */
typedef struct irr_variable {
    const char *name;
    irr_tensor initial; /* without data; not set if there is a body */
    bool varies;        /* its declared shape is dynamic */
    irr_body_plan body;
} irr_variable;

irr_status irr_variable_plan(irr_node *node, irr_variable *variable);

/* Computes the initial value and hands it to `take`. Zeros have no data. */
irr_status irr_variable_start(const irr_call *call, const irr_variable *variable,
                              irr_status (*take)(const irr_call *call, const irr_tensor *initial));

/* A ReadValue with such a body, which this attribute announces. */
extern const irr_op irr_op_lazy_read;
#define IRR_LAZY_ATTRIBUTE "@lazy"

#endif
