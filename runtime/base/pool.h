/* The thread pool. A caller opens a job for a whole inference and hands it one batch of tiles after another.
 * Workers help if they are free; the caller can finish any batch alone, so it never waits for one to turn up.
 */
#ifndef IRR_RUNTIME_POOL_H
#define IRR_RUNTIME_POOL_H

#include "runtime/base/memory.h"
#include <pthread.h>

#define IRR_MAX_THREADS 1024

typedef struct irr_job irr_job;

/* `thread` is 0 for the caller, else below irr_pool_threads(). */
typedef void irr_tiles_fn(void *argument, int64_t begin, int64_t end, int thread);

irr_pool *irr_pool_retain(irr_pool *pool);
int irr_pool_threads(const irr_pool *pool);

/* NULL if the caller has to work alone. The functions below accept that. */
irr_job *irr_job_open(irr_pool *pool);
void irr_job_close(irr_job *job);

/* Calls fn on disjoint ranges that cover [0, count), cut at multiples of `grain`, and returns when all are
 * done. */
void irr_job_run(irr_job *job, int64_t count, int64_t grain, irr_tiles_fn *fn, void *argument);

/* Starts a thread that leaves all signals to the host program's threads. */
irr_status irr_thread_start(pthread_t *thread, void *(*main)(void *), void *argument);

#endif
