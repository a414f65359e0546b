/* usage: WORKER MODEL INPUTS [KEY VALUE]... */
#include "worker.h"
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_REQUESTS = 64, ALIGNMENT = 64 };

static atomic_long runs_left;

const char *setting(const job *task, const char *key) {
    for (char **pair = task->settings; *pair; pair += 2)
        if (strcmp(pair[0], key) == 0)
            return pair[1];
    return NULL;
}

int integer_setting(const job *task, const char *key, int fallback) {
    const char *value = setting(task, key);
    return value ? (int)strtol(value, NULL, 10) : fallback;
}

void *allocate(int64_t bytes) {
    void *memory = aligned_alloc(ALIGNMENT, (size_t)(bytes / ALIGNMENT + 1) * ALIGNMENT);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

void write_output(const char *type, const void *data, int64_t bytes) {
    tensor_header header = {.bytes = bytes, .rank = 1, .dims = {-1}};
    (void)snprintf(header.type, sizeof header.type, "%s", type);
    if (fwrite(&header, sizeof header, 1, stdout) != 1 || fwrite(data, 1, bytes, stdout) != (size_t)bytes)
        err(1, "cannot write an output");
}

/* A second reading fills the same memory, to which the requests are bound. */
static void read_inputs(const char *path, job *task) {
    FILE *file = fopen(path, "rb");
    if (!file)
        err(1, "%s", path);
    tensor_header header;
    for (int i = 0; fread(&header, sizeof header, 1, file) == 1 && header.type[0]; i++) {
        if (i == MAX_INPUTS)
            errx(1, "%s has too many tensors", path);
        if (i == task->input_count) {
            task->inputs[i] = header;
            task->input_data[task->input_count++] = allocate(header.bytes);
        }
        if (header.bytes != task->inputs[i].bytes || fread(task->input_data[i], header.bytes, 1, file) != 1)
            errx(1, "%s: tensor %d has the wrong size", path, i);
    }
    (void)fclose(file);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_seconds(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_latency(void *request, long runs) {
    double *seconds = allocate(runs * (int64_t)sizeof *seconds);
    for (long i = 0; i < runs; i++) {
        double start = now();
        runtime_run(request);
        seconds[i] = now() - start;
    }
    qsort(seconds, runs, sizeof *seconds, compare_seconds);
    double median = (seconds[(runs - 1) / 2] + seconds[runs / 2]) / 2;
    free(seconds);
    return median;
}

static void *run_while_any_left(void *request) {
    while (atomic_fetch_sub(&runs_left, 1) > 0)
        runtime_run(request);
    return NULL;
}

/* Seconds per result while all the requests are kept busy. */
static double concurrent_period(void **requests, int count, long runs) {
    pthread_t clients[MAX_REQUESTS];
    long total = (runs + count - 1) / count * count;
    runs_left = total;
    double start = now();
    for (int i = 0; i < count; i++)
        if (pthread_create(&clients[i], NULL, run_while_any_left, requests[i]) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(clients[i], NULL);
    return (now() - start) / (double)total;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc % 2 == 0)
        errx(2, "usage: MODEL INPUTS [KEY VALUE]...");
    setpgid(0, 0); /* a stopped process group is hung up when its parent dies */
    job task = {.model = argv[1], .settings = argv + 3};
    read_inputs(argv[2], &task);
    int count = integer_setting(&task, "requests", 1);
    if (count < 1 || count > MAX_REQUESTS)
        errx(2, "requests must be 1 to %d", MAX_REQUESTS);

    runtime_load(&task);
    void *requests[MAX_REQUESTS];
    for (int i = 0; i < count; i++)
        requests[i] = runtime_create_request(&task);

    long runs = 1;
    char command[32];
    for (;;) {
        if (runs > 0) {
            double seconds =
                count > 1 ? concurrent_period(requests, count, runs) : median_latency(requests[0], runs);
            printf("%.9g\n",
                   setting(&task, "layer_only") ? seconds * runtime_layer_share(requests[0]) : seconds);
        } else {
            runtime_write_outputs(requests[0]);
            write_output("", "", 0);
        }
        if (fflush(stdout) != 0 || !fgets(command, sizeof command, stdin))
            return 0;
        runs = strtol(command, NULL, 10);
        if (runs < 0) {
            read_inputs(argv[2], &task);
            runs = 1;
        }
    }
}
