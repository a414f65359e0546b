/* The machine that the library sees while it is fuzzed. The linker sends its calls to machine.c. */
#ifndef IRR_TESTS_FUZZ_MACHINE_H
#define IRR_TESTS_FUZZ_MACHINE_H

#include <stdint.h>

/* Larger allocations fail, so that vast shapes can be planned. */
enum { MAX_BYTES = 1 << 19 };

typedef struct machine {
    long allocations_left; /* before one fails; negative for none */
    int64_t cache_bytes;   /* a small cache makes small graphs run in bands and chains */
    int threads;           /* work is cut for so many, and done by one, so that a finding can be repeated */
} machine;

extern machine imitated;

#endif
