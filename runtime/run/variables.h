/* Named tensors that a request keeps from one run to the next. */
#ifndef IRR_RUNTIME_VARIABLES_H
#define IRR_RUNTIME_VARIABLES_H

#include "runtime/run/run.h"

/* What an earlier successful run stored under this name, or NULL. */
const irr_tensor *irr_variable_read(const irr_run *run, const char *name);

/* Copies a plain tensor, which becomes the variable's value if this run succeeds. */
irr_status irr_variable_write(irr_run *run, const char *name, const irr_tensor *tensor);

/* Ends a run: its writes take effect, or are dropped. */
void irr_variables_settle(irr_run *run, bool commit);

void irr_variables_clear(irr_run *run);

#endif
