/* Times a plan, with one request or several at once. */
#ifndef CLI_TIMING_H
#define CLI_TIMING_H

#include "cli/base/support.h"

/* A measurement goes on until it has reached both. */
typedef struct goal {
    double seconds;
    int64_t runs;
    int percentile; /* of the latencies, to report; or 0 */
} goal;

/* All in seconds. */
typedef struct timing {
    int64_t runs;
    double duration, median, mean, least, most, percentile;
    double first; /* the latency of a first run */
} timing;

/* Each request runs on a thread of its own; the first on the caller's. */
bool measure(irr_request *const *requests, int request_count, goal target, timing *result);

#endif
