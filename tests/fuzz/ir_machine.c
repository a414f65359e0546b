#include "tests/fuzz/ir_machine.h"
#include "runtime/op.h"
#include <errno.h>
#include <stdlib.h>

machine imitated;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(posix_memalign) __real_posix_memalign;

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    if (imitated.allocations_left-- == 0 || size > MAX_BYTES)
        return ENOMEM;
    return __real_posix_memalign(memory, alignment, size);
}

int64_t __wrap_irr_cpu_cache_bytes(void) {
    return imitated.cache_bytes;
}

int __wrap_irr_node_threads(const irr_node *node) {
    (void)node;
    return imitated.threads;
}

void __wrap_irr_parallel(const irr_call *call, int64_t count, double cycles, irr_range_fn *fn,
                         void *argument) {
    (void)cycles;
    for (int64_t end = count, share = irr_ceil_div(count, imitated.threads); end > 0; end -= share)
        fn(argument, irr_max(end - share, 0), end, call->scratch);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
