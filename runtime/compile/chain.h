/* Chains: runs of nodes that are computed depth first, a band of rows at a time, so that the tensors between
 * them never leave the cache and never exist whole. */
#ifndef IRR_RUNTIME_CHAIN_H
#define IRR_RUNTIME_CHAIN_H

#include "runtime/compile/compiled.h"

#define IRR_MAX_CHAIN 16

/* Sets `streamed` on the outputs that go band by band to the next step. The steps are in graph order. */
void irr_chain_mark(irr_step *steps, int count);

/* After its nodes are prepared: lays out a chain stage's bands, and gives the scratch that a thread needs. */
irr_status irr_chain_prepare(irr_region *region, irr_stage *stage, int64_t *scratch_bytes);

/* `calls` has one call per node. If `seconds` is not NULL, the time that the calling thread spends in each
 * node is added to it. */
void irr_chain_run(const irr_stage *stage, const irr_call *calls, double *seconds);

#endif
