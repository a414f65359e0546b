#include "runtime/graph/team.h"
#include "runtime/base/cpu.h"

typedef struct loop {
    const irr_team *team;
    irr_range_fn *fn;
    void *argument;
} loop;

static void run_tiles(void *argument, int64_t begin, int64_t end, int thread) {
    const loop *self = argument;
    const irr_team *team = self->team;
    const double started = team->spans ? irr_seconds() : 0;
    self->fn(self->argument, begin, end, team->scratch + thread * team->scratch_stride);
    if (team->spans)
        irr_span_extend(&team->spans[thread], started, irr_seconds());
}

void irr_parallel(const irr_call *call, int64_t count, double cycles, irr_range_fn *fn, void *argument) {
    if (count <= 0)
        return;
    if (!call->team || !call->team->job || !((double)count * cycles >= IRR_WORTH_SHARING)) {
        fn(argument, 0, count, call->scratch);
        return;
    }
    loop self = {call->team, fn, argument};
    irr_job_run(call->team->job, count, (int64_t)(IRR_WORTH_SHARING / 3 / cycles) + 1, run_tiles, &self);
}

int irr_node_threads(const irr_node *node) {
    return irr_pool_threads(node->graph->context->pool);
}
