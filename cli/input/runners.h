/* The plan and the requests of `run`, and the threads that share them. */
#ifndef CLI_RUNNERS_H
#define CLI_RUNNERS_H

#include "cli/options/arguments.h"

#include <pthread.h>

typedef struct runner {
    irr_request *request;
    pthread_mutex_t lock;
} runner;

/* It starts as zeros. A lane reads a job's files, and then runs it on request `lane % count`. */
typedef struct runners {
    irr_plan *plan;
    runner *items;
    int count, lanes;
} runners;

/* Free the result after a failure too. */
bool runners_create(const arguments *args, const irr_network *network, int job_count, runners *self);
void runners_free(runners *self);

#endif
