/* Running a chain, band by band. */
#ifndef IRR_RUNTIME_BANDS_H
#define IRR_RUNTIME_BANDS_H

#include "runtime/compile/chain.h"

/* `calls` has one call per node. If `seconds` is not NULL, the time that the calling thread spends in each
 * node is added to it. */
void irr_chain_run(const irr_stage *stage, const irr_call *calls, double *seconds);

#endif
