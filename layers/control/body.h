/* What the layers share that pass whole tensors around: Loop, TensorIterator, If, ReadValue and Assign. */
#ifndef IRR_LAYERS_BODY_H
#define IRR_LAYERS_BODY_H

#include "runtime/run/runner.h"

irr_tensor irr_input_tensor(const irr_call *call, int port);

/* Gives an output the computed form of `like`'s type, and its shape unless that `varies` from run to run. */
irr_status irr_declare_output(irr_value *value, const irr_tensor *like, bool varies);

/* The memory for an output that turns out to have `like`'s shape. Fails if it was planned with another. */
irr_status irr_claim_output(const irr_call *call, int port, const irr_tensor *like, void **data);

/* Claims an output and copies a plain tensor into it; zeros if that has no data. */
irr_status irr_deliver_output(const irr_call *call, int port, const irr_tensor *tensor);

/* A body as the planner knows it. */
typedef struct irr_body_plan {
    irr_program *program;
    irr_tensor *inputs, *outputs; /* of the body's graph, for the first trip, without data */
} irr_body_plan;

/* Checks that the port maps tie every input of the body and every output of the node exactly once, and
 * describes the body's inputs as the node's. */
irr_status irr_body_plan_create(irr_node *node, const irr_body *body, irr_body_plan *plan);

/* A body as one request runs it. Zero-initialise it. */
typedef struct irr_body_runner {
    irr_runner *runner;
    irr_tensor *inputs, *outputs;
} irr_body_runner;

/* Creates the runner at its first use, and binds the inputs that come from the node. */
irr_status irr_body_enter(irr_body_runner *runner, const irr_call *call, const irr_body *body,
                          const irr_body_plan *plan);

/* The outputs are valid until the next run. */
irr_status irr_body_run(irr_body_runner *runner, const irr_call *call, const irr_body *body);

void irr_body_runner_release(irr_body_runner *runner);

#endif
