#include "runtime/base/features.h"
#include "runtime/base/memory.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* By irr_isa. A cap admits its own features and those of the caps before it. */
static const struct {
    const char *name;
    irr_features features;
} caps[] = {{"portable", 0},
            {"neon", IRR_CPU_NEON | IRR_CPU_NEON_DOT},
            {"avx2", IRR_CPU_AVX2 | IRR_CPU_AVX_VNNI},
            {"avx512", IRR_CPU_AVX512 | IRR_CPU_AVX512_VNNI}};

#if defined(__x86_64__)
#include <cpuid.h>

/* The compiler's tests also ask whether the system saves the registers, but not every compiler names F16C and
 * AVX-VNNI. */
static irr_features detect(void) {
    enum { F16C = 1 << 29, AVX_VNNI = 1 << 4 };
    unsigned a, b, c, d;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__get_cpuid(1, &a, &b, &c, &d) || !(c & F16C))
        return 0;
    irr_features found = IRR_CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        found |= IRR_CPU_AVX512 | (__builtin_cpu_supports("avx512vnni") ? IRR_CPU_AVX512_VNNI : 0);
    if (__get_cpuid_count(7, 1, &a, &b, &c, &d) && a & AVX_VNNI)
        found |= IRR_CPU_AVX_VNNI;
#ifdef IRR_EMULATE_AVX512
    found |= IRR_CPU_AVX512 | IRR_CPU_AVX512_VNNI;
#endif
    return found;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

static irr_features detect(void) {
    return IRR_CPU_NEON | (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? IRR_CPU_NEON_DOT : 0);
}

#else
static irr_features detect(void) {
    return 0;
}
#endif

/* Remembered, because asking the CPU is slow in a virtual machine. */
static irr_features present(void) {
    static _Atomic int64_t known = -1;
    if (known < 0)
        known = detect();
    return (irr_features)known;
}

irr_status irr_cpu_features(irr_isa cap, irr_features *features) {
    const char *wanted = getenv("IRRUN_MAX_ISA");
    int level = IRR_LENGTH(caps) - 1;
    while (wanted && *wanted && strcmp(wanted, caps[level].name) != 0)
        if (--level < 0)
            return irr_fail(IRR_ERROR_ARGUMENT,
                            "IRRUN_MAX_ISA=%.50s is not one of portable, neon, avx2, avx512", wanted);
    irr_features admitted = 0;
    for (int i = 0; i <= irr_min(level, cap); i++)
        admitted |= caps[i].features;
    *features = admitted & present();
    return IRR_OK;
}

const char *irr_features_name(irr_features features) {
    int level = IRR_LENGTH(caps) - 1;
    while (level > 0 && !(features & caps[level].features))
        level--;
    return caps[level].name;
}
