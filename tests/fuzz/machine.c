#include "tests/fuzz/machine.h"
#include "runtime/graph/team.h"
#include <errno.h>
#include <stdlib.h>

machine imitated;

__typeof__(posix_memalign) __real_posix_memalign;

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    if (imitated.allocations_left-- == 0 || size > MAX_BYTES)
        return ENOMEM;
    return __real_posix_memalign(memory, alignment, size);
}

int64_t __wrap_irr_cpu_cache_bytes(void) {
    return imitated.cache_bytes;
}

int __wrap_irr_pool_threads(const irr_pool *pool) {
    (void)pool;
    return imitated.threads;
}

/* The threads take ranges in turn, from the end. */
void __wrap_irr_parallel(const irr_call *call, int64_t count, double cycles, irr_range_fn *fn,
                         void *argument) {
    (void)cycles;
    const int threads = call->team ? imitated.threads : 1;
    const int64_t share = irr_ceil_div(count, 2 * threads - 1),
                  stride = call->team ? call->team->scratch_stride : 0;
    for (int64_t end = count, turn = 0; end > 0; end -= share, turn++)
        fn(argument, irr_max(end - share, 0), end,
           stride ? (char *)call->scratch + turn % threads * stride : call->scratch);
}
