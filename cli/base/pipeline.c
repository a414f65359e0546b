#include "cli/base/pipeline.h"

#include "cli/base/support.h"

#include <pthread.h>

typedef struct progress {
    const pipeline *jobs;
    pthread_mutex_t lock;
    pthread_cond_t advanced;
    int lanes, started, finished;
    bool *worked; /* by job, modulo the window; cleared by the lane that takes it on to finish it */
} progress;

static void *run_lane(void *argument) {
    progress *self = argument;
    const pipeline *jobs = self->jobs;
    pthread_mutex_lock(&self->lock);
    for (int lane = self->lanes++;;) {
        int oldest = self->finished, next = self->started;
        if (self->worked[oldest % jobs->window]) {
            self->worked[oldest % jobs->window] = false;
            pthread_mutex_unlock(&self->lock);
            jobs->finish(jobs->context, oldest);
            pthread_mutex_lock(&self->lock);
            self->finished++;
            pthread_cond_broadcast(&self->advanced);
        } else if (next == jobs->job_count) {
            break;
        } else if (next - oldest < jobs->window) {
            self->started++;
            pthread_mutex_unlock(&self->lock);
            jobs->work(jobs->context, lane, next);
            pthread_mutex_lock(&self->lock);
            self->worked[next % jobs->window] = true;
        } else {
            pthread_cond_wait(&self->advanced, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

void pipeline_run(const pipeline *jobs) {
    progress self = {jobs, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                     .worked = allocate(jobs->window, sizeof(bool))};
    pthread_t *threads = allocate(jobs->lane_count, sizeof *threads);
    int count = 0;
    while (count < jobs->lane_count - 1 && pthread_create(&threads[count], NULL, run_lane, &self) == 0)
        count++;
    run_lane(&self);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    free(threads);
    free(self.worked);
}
