/* Running a graph whose input shapes may vary. Requests are built on this, and so are layers with bodies. */
#ifndef IRR_RUNTIME_RUNNER_H
#define IRR_RUNTIME_RUNNER_H

#include "runtime/compile/program.h"
#include "runtime/run/run.h"

irr_status irr_runner_create(irr_program *program, irr_budget *budget, irr_runner **runner);
void irr_runner_free(irr_runner *runner);

/* Inputs may have any shape, type and layout. An output that comes with data is written there, and its dims
 * must be right. One whose data is NULL is filled in, plain, with memory of the runner's that is valid until
 * its next run, which must not be given that memory as an input. */
irr_status irr_runner_run(irr_runner *runner, irr_run *run, const irr_tensor *inputs, irr_tensor *outputs);

/* Makes the runner ready for these tensors, so that a run with the same shapes allocates nothing. */
irr_status irr_runner_prepare(irr_runner *runner, irr_job *job, const irr_tensor *inputs,
                              const irr_tensor *outputs);

/* Gives back all the memory that the next run can do without. */
void irr_runner_shrink(irr_runner *runner);

/* Whether the address is in memory that holds unbound outputs. */
bool irr_runner_owns(const irr_runner *runner, const void *address);

/* Switches profiling on or off, and clears the times. */
void irr_runner_profile(irr_runner *runner, bool on);

#endif
