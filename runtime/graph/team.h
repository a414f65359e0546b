/* The threads that help with one node, as irr_parallel() sees them. */
#ifndef IRR_RUNTIME_TEAM_H
#define IRR_RUNTIME_TEAM_H

#include "runtime/base/pool.h"
#include "runtime/graph/op.h"

/* When one thread first began and last ended work on a node; both 0 if it did none. */
typedef struct irr_span {
    double begin, end;
} irr_span;

typedef struct irr_team {
    irr_job *job;
    char *scratch; /* thread t's is at t * scratch_stride */
    int64_t scratch_stride;
    irr_span *spans; /* by thread, or NULL */
} irr_team;

/* Below this many cycles, handing work to another thread costs more than it saves. */
#define IRR_WORTH_SHARING 8000.0

static inline void irr_span_extend(irr_span *span, double begin, double end) {
    if (span->begin == 0)
        span->begin = begin;
    span->end = end;
}

#endif
