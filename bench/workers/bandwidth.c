/* Prints the bytes per second that this many threads read from memory, at best:  bandwidth THREADS */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { BYTES = 1 << 30, HUGE_PAGE = 2 << 20, AHEAD = 4096, ROUNDS = 15, MOST_THREADS = 256 };

typedef struct share {
    pthread_t thread;
    const char *data;
    size_t bytes;
    uint64_t sum;
} share;

/* One word of each cache line. */
static void *read_share(void *argument) {
    share *self = argument;
    uint64_t sum = 0;
    for (const char *line = self->data; line < self->data + self->bytes; line += 64) {
        __builtin_prefetch(line + AHEAD, 0, 2);
        sum += *(const uint64_t *)line;
    }
    self->sum = sum;
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    static share shares[MOST_THREADS];
    const long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    char *data = threads > 0 && threads <= MOST_THREADS ? aligned_alloc(HUGE_PAGE, BYTES + HUGE_PAGE) : NULL;
    if (!data)
        return 1;
    madvise(data, BYTES, MADV_HUGEPAGE);
    memset(data, 1, BYTES);
    const size_t bytes = BYTES / threads / 64 * 64;
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now();
        for (long i = 0; i < threads; i++) {
            shares[i] = (share){.data = data + i * bytes, .bytes = bytes};
            if (pthread_create(&shares[i].thread, NULL, read_share, &shares[i]))
                exit(1);
        }
        for (long i = 0; i < threads; i++)
            pthread_join(shares[i].thread, NULL);
        const double seconds = now() - start;
        least = seconds < least ? seconds : least;
    }
    free(data);
    printf("%.0f\n", (double)bytes * (double)threads / least);
    return 0;
}
