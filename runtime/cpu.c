#include "runtime/cpu.h"
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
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

/* The first numbers in a small system file, or 0 in their place. */
static void read_numbers(const char *folder, const char *file, long long numbers[2]) {
    char path[1024], text[64] = "", *next = text;
    snprintf(path, sizeof path, "%s/%s", folder, file);
    FILE *stream = fopen(path, "re");
    if (stream) {
        if (!fgets(text, sizeof text, stream))
            text[0] = 0;
        fclose(stream);
    }
    numbers[0] = strtoll(next, &next, 10);
    numbers[1] = strtoll(next, NULL, 10);
}

static int count_cores(void) {
    cpu_set_t allowed, cores;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return (int)irr_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
    CPU_ZERO(&cores);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        char folder[64];
        long long siblings[2];
        snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/topology", cpu);
        read_numbers(folder, "thread_siblings_list", siblings);
        CPU_SET(access(folder, F_OK) ? (size_t)cpu : (size_t)siblings[0], &cores);
    }
    return (int)irr_max(CPU_COUNT(&cores), 1);
}

/* The quota of one cgroup, of version 2 or 1, in whole CPUs. */
static int64_t quota_of(const char *folder) {
    long long quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    if (quota[0] > 0 && quota[1] > 0)
        return irr_max(quota[0] / quota[1], 1);
    read_numbers(folder, "cpu.cfs_quota_us", quota);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? irr_max(quota[0] / period[0], 1) : INT32_MAX;
}

/* The least quota of this process's cgroups and their ancestors. */
static int64_t cgroup_quota(void) {
    int64_t least = INT32_MAX;
    FILE *stream = fopen("/proc/self/cgroup", "re");
    if (!stream)
        return least;
    char line[512], folder[600];
    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\n")] = 0;
        const bool unified = !strncmp(line, "0::", 3);
        if (!strchr(line, '/') || !(unified || strstr(line, ":cpu,") || strstr(line, ":cpu:")))
            continue;
        const char *root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
        snprintf(folder, sizeof folder, "%s%s", root, strchr(line, '/'));
        for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = 0)
            least = irr_min(least, quota_of(folder));
    }
    fclose(stream);
    return least;
}

int irr_default_threads(void) {
    return (int)irr_min(count_cores(), cgroup_quota());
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
