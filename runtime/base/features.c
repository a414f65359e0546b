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
            {"avx512", IRR_CPU_AVX512 | IRR_CPU_AVX512_VNNI | IRR_CPU_QUICK_BF16},
            {"amx", IRR_CPU_AMX}};

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The compiler's tests also ask whether the system saves the registers, but not every compiler names F16C and
 * AVX-VNNI. */
static irr_features detect(void) {
    enum { F16C = 1 << 29, AVX_VNNI = 1 << 4, AMX_BF16_TILE_INT8 = 1 << 22 | 1 << 24 | 1 << 25 };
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
    const bool bf16 = found & IRR_CPU_AVX512_VNNI && __builtin_cpu_supports("avx512bf16");
    if (bf16 && __builtin_cpu_is("amd"))
        found |= IRR_CPU_QUICK_BF16;
    if (bf16 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && !(~d & AMX_BF16_TILE_INT8))
        found |= IRR_CPU_AMX;
#ifdef IRR_EMULATE_AVX512
    found |= IRR_CPU_AVX_VNNI | IRR_CPU_AVX512 | IRR_CPU_AVX512_VNNI | IRR_CPU_QUICK_BF16 | IRR_CPU_AMX;
#endif
    return found;
}

/* Linux lets a process use the tiles only after it has asked. */
static bool tiles_permitted(bool ask) {
#ifdef IRR_EMULATE_AVX512
    static _Atomic bool asked;
    if (ask)
        asked = true;
    return asked;
#else
    enum { GET_PERMISSIONS = 0x1022, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned long permissions = 0;
    if (!syscall(SYS_arch_prctl, GET_PERMISSIONS, &permissions) && permissions >> TILE_DATA & 1)
        return true;
    return ask && !syscall(SYS_arch_prctl, REQUEST_PERMISSION, (long)TILE_DATA);
#endif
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

#ifndef __x86_64__
static bool tiles_permitted(bool ask) {
    (void)ask;
    return false;
}
#endif

/* Remembered, because asking the CPU is slow in a virtual machine. */
static irr_features present(void) {
    static _Atomic int64_t known = -1;
    if (known < 0)
        known = detect();
    return (irr_features)known;
}

static irr_status usable(irr_isa cap, bool ask, irr_features *features) {
    const char *wanted = getenv("IRRUN_MAX_ISA");
    int level = IRR_LENGTH(caps) - 1;
    while (wanted && *wanted && strcmp(wanted, caps[level].name) != 0)
        if (--level < 0)
            return irr_fail(IRR_ERROR_ARGUMENT,
                            "IRRUN_MAX_ISA=%.50s is not one of portable, neon, avx2, avx512, amx", wanted);
    irr_features admitted = 0;
    for (int i = 0; i <= irr_min(level, cap); i++)
        admitted |= caps[i].features;
    *features = admitted & present();
    if (*features & IRR_CPU_AMX && !tiles_permitted(ask))
        *features &= ~IRR_CPU_AMX;
    return IRR_OK;
}

irr_status irr_cpu_features(irr_isa cap, irr_features *features) {
    return usable(cap, false, features);
}

int irr_enable_amx(void) {
    irr_features features;
    return usable(IRR_ISA_AMX, true, &features) == IRR_OK && features & IRR_CPU_AMX;
}

const char *irr_features_name(irr_features features) {
    int level = IRR_LENGTH(caps) - 1;
    while (level > 0 && !(features & caps[level].features))
        level--;
    return caps[level].name;
}
