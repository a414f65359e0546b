/* The parts of irr_default_threads(). */
#ifndef IRR_RUNTIME_CORES_H
#define IRR_RUNTIME_CORES_H

#include <sched.h>

/* The physical cores among these CPUs. One whose siblings the kernel's folder does not list is a core. */
int irr_count_cores(const cpu_set_t *allowed, const char *folder_of_cpus);

#endif
