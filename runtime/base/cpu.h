/* What the machine offers: caches, a clock, and the floating-point mode. */
#ifndef IRR_RUNTIME_CPU_H
#define IRR_RUNTIME_CPU_H

#include "runtime/base/memory.h"

/* The least quota, in whole CPUs, of the cgroups that the file `membership` lists and of their ancestors;
 * INT32_MAX if none has one. `mount` is the absolute path of their hierarchy. */
int64_t irr_cgroup_quota(const char *membership, const char *mount);

/* Bytes of level-2 cache per core; 0 if the system does not say. */
int64_t irr_cpu_cache_bytes(void);

double irr_seconds(void);

/* Makes this thread round to nearest and treat denormals as zero. Returns the mode to restore. */
uint64_t irr_float_mode_enter(void);
void irr_float_mode_restore(uint64_t mode);

/* One step of a spin loop. */
static inline void irr_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
