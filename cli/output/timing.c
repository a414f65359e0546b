#include "cli/output/timing.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct race {
    goal target;
    double start;
    atomic_int_fast64_t started;
    atomic_bool failed;
} race;

typedef struct lane {
    race *shared;
    irr_request *request;
    pthread_t thread;
    double *latencies;
    size_t count;
} lane;

static void *run_lane(void *argument) {
    lane *self = argument;
    race *shared = self->shared;
    while (!shared->failed) {
        double begin = seconds_now();
        if (shared->started++ >= shared->target.runs && begin - shared->start >= shared->target.seconds)
            break;
        if (!succeeded(irr_request_run(self->request)))
            shared->failed = true;
        double latency = seconds_now() - begin;
        self->latencies = make_room(self->latencies, self->count, sizeof *self->latencies);
        self->latencies[self->count++] = latency;
    }
    return NULL;
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void summarise(const lane *lanes, int lane_count, int percentile, timing *result) {
    size_t count = 0;
    for (int i = 0; i < lane_count; i++)
        count += lanes[i].count;
    double *sorted = allocate(count, sizeof *sorted), *next = sorted, sum = 0;
    for (int i = 0; i < lane_count; i++)
        for (size_t run = 0; run < lanes[i].count; run++)
            sum += *next++ = lanes[i].latencies[run];
    result->first = sorted[0];
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    result->runs = (int64_t)count;
    result->median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    result->mean = sum / (double)count;
    result->least = sorted[0];
    result->most = sorted[count - 1];
    result->percentile = percentile ? sorted[(count * percentile + 99) / 100 - 1] : 0;
    free(sorted);
}

bool measure(irr_request *const *requests, int request_count, goal target, timing *result) {
    race shared = {.target = {target.seconds, .runs = target.runs > 0 ? target.runs : 1},
                   .start = seconds_now()};
    lane *lanes = allocate(request_count, sizeof *lanes);
    for (int i = 0; i < request_count; i++)
        lanes[i] = (lane){.shared = &shared, .request = requests[i]};
    int running = 1;
    while (running < request_count &&
           pthread_create(&lanes[running].thread, NULL, run_lane, &lanes[running]) == 0)
        running++;
    if (running < request_count)
        shared.failed = !fail("cannot start %d threads", request_count);
    run_lane(&lanes[0]);
    for (int i = 1; i < running; i++)
        pthread_join(lanes[i].thread, NULL);
    result->duration = seconds_now() - shared.start;
    if (!shared.failed)
        summarise(lanes, request_count, target.percentile, result);
    for (int i = 0; i < request_count; i++)
        free(lanes[i].latencies);
    free(lanes);
    return !shared.failed;
}
