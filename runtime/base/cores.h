/* The share of the machine that this process has. */
#ifndef IRR_RUNTIME_CORES_H
#define IRR_RUNTIME_CORES_H

#include <sched.h>
#include <stdint.h>

/* The physical cores among these CPUs. One whose siblings the kernel's folder does not list is a core. */
int irr_count_cores(const cpu_set_t *allowed, const char *folder_of_cpus);

/* The least of the machine's memory, swap included, and its cgroups' limits. */
int64_t irr_usable_memory(void);

/* The latter, with arguments as for irr_cgroup_quota(); INT64_MAX if there is none. */
int64_t irr_cgroup_memory(const char *membership, const char *mount);

#endif
