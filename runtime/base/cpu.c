#include "runtime/base/cpu.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

/* Every CPU with AVX2 and FMA has F16C too. */
static bool supports(irr_isa isa) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#ifdef IRR_EMULATE_AVX512
    const bool avx512 = true;
#else
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#endif
    return avx2 && (isa == IRR_ISA_AVX2 || (isa == IRR_ISA_AVX512 && avx512));
}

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
static bool supports(irr_isa isa) {
    return isa == IRR_ISA_NEON;
}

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
static bool supports(irr_isa isa) {
    return isa == IRR_ISA_PORTABLE;
}
uint64_t irr_float_mode_enter(void) {
    return 0;
}
void irr_float_mode_restore(uint64_t mode) {
    (void)mode;
}
#endif

const char *irr_isa_name(irr_isa isa) {
    static const char *const names[] = {"portable", "neon", "avx2", "avx512"};
    return names[isa];
}

irr_status irr_cpu_isa(irr_isa cap, irr_isa *isa) {
    const char *wanted = getenv("IRRUN_MAX_ISA");
    int level = IRR_ISA_AVX512;
    while (wanted && *wanted && strcmp(wanted, irr_isa_name((irr_isa)level)) != 0)
        if (--level < 0)
            return irr_fail(IRR_ERROR_ARGUMENT,
                            "IRRUN_MAX_ISA=%.50s is not one of portable, neon, avx2, avx512", wanted);
    level = (int)irr_min(level, cap);
    while (level > IRR_ISA_PORTABLE && !supports((irr_isa)level))
        level--;
    *isa = (irr_isa)level;
    return IRR_OK;
}

/* Remembered, because asking the CPU is slow in a virtual machine. */
int64_t irr_cpu_cache_bytes(void) {
    static _Atomic int64_t known;
    if (!known) {
#ifdef _SC_LEVEL2_CACHE_SIZE
        const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
        const int64_t bytes = 0;
#endif
        known = bytes > 0 ? irr_clamp(bytes, 256 << 10, 2 << 20) : 512 << 10;
    }
    return known;
}

double irr_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
