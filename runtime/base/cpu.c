#include "runtime/base/cpu.h"
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

uint64_t irr_float_mode_enter(void) {
    enum { DENORMALS_ARE_ZERO = 0x40 };
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO);
    return mode;
}

void irr_float_mode_restore(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)
uint64_t irr_float_mode_enter(void) {
    enum { FLUSH_TO_ZERO = 1 << 24 };
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    irr_float_mode_restore(FLUSH_TO_ZERO);
    return mode;
}

void irr_float_mode_restore(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#else
uint64_t irr_float_mode_enter(void) {
    return 0;
}
void irr_float_mode_restore(uint64_t mode) {
    (void)mode;
}
#endif

/* Remembered, because asking the CPU is slow in a virtual machine. */
int64_t irr_cpu_cache_bytes(void) {
    static _Atomic int64_t known = -1;
    if (known < 0) {
#ifdef _SC_LEVEL2_CACHE_SIZE
        const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
        const int64_t bytes = 0;
#endif
        known = bytes > 0 ? irr_clamp(bytes, 256 << 10, 2 << 20) : 0;
    }
    return known;
}

double irr_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
