/* A worker holds one network in one runtime and times it on request; race.py has the protocol.
 * worker.c is the same for every runtime, and each runtime's file defines the runtime_ functions.
 * Any failure ends the process with a message, and nothing is freed before that end. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include <stdint.h>

enum { MAX_RANK = 8, MAX_INPUTS = 8 };

/* Precedes each tensor's bytes in a stream; see tensors.py. */
typedef struct tensor_header {
    char type[8]; /* "f32", "i64", ...; empty ends the stream */
    int64_t bytes, rank, dims[MAX_RANK];
} tensor_header;

typedef struct job {
    const char *model;
    int input_count;
    tensor_header inputs[MAX_INPUTS];
    void *input_data[MAX_INPUTS];
    char **settings; /* key, value, ..., NULL */
} job;

/* NULL, or `fallback`, if the job lacks the setting. */
const char *setting(const job *task, const char *key);
int integer_setting(const job *task, const char *key, int fallback);

void *allocate(int64_t bytes);

/* Sends one output to the driver. */
void write_output(const char *type, const void *data, int64_t bytes);

void runtime_load(const job *task);

/* A request with the job's inputs bound. Each is run by one thread. */
void *runtime_create_request(const job *task);
void runtime_run(void *request);
void runtime_write_outputs(void *request);

/* The share of a run that is left without reorders and any layer named "producer". Called for jobs that set
 * `layer_only`. */
double runtime_layer_share(void *request);

#endif
