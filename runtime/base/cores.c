/* How many threads this process can keep busy, and how much memory it can have. */
#include "runtime/base/cores.h"
#include "runtime/base/cpu.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* The first numbers in a small system file, or 0 in their place. Returns whether it starts with one. */
static bool read_numbers(const char *folder, const char *file, long long numbers[2]) {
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
    return next != text;
}

int irr_count_cores(const cpu_set_t *allowed, const char *folder_of_cpus) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            continue;
        char folder[900];
        long long siblings[2];
        snprintf(folder, sizeof folder, "%s/cpu%d/topology", folder_of_cpus, cpu);
        const bool listed = read_numbers(folder, "thread_siblings_list", siblings);
        CPU_SET(listed ? (size_t)siblings[0] : (size_t)cpu, &cores);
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

/* The memory limit of one cgroup, of version 2 or 1. */
static int64_t memory_of(const char *folder) {
    long long bytes[2];
    return read_numbers(folder, "memory.max", bytes) || read_numbers(folder, "memory.limit_in_bytes", bytes)
               ? bytes[0]
               : INT64_MAX;
}

/* Whether a line such as "4:cpu,cpuacct:/job" names this controller. */
static bool has_controller(const char *line, const char *name) {
    const char *path = strchr(line, '/');
    for (const char *at = line + 1; (at = strstr(at, name)) && at < path; at++)
        if (strchr(":,", at[-1]) && strchr(":,", at[strlen(name)]))
            return true;
    return false;
}

/* The least value over the cgroups that the file `membership` lists, and their ancestors. */
static int64_t least_over_cgroups(const char *membership, const char *mount, const char *controller,
                                  int64_t (*value_of)(const char *folder)) {
    int64_t least = INT64_MAX;
    FILE *stream = fopen(membership, "re");
    if (!stream)
        return least;
    char line[512], folder[900];
    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\n")] = 0;
        const bool unified = !strncmp(line, "0::", 3);
        if (!strchr(line, '/') || !(unified || has_controller(line, controller)))
            continue;
        snprintf(folder, sizeof folder, "%s%s%s%s", mount, unified ? "" : "/", unified ? "" : controller,
                 strchr(line, '/'));
        for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = 0)
            least = irr_min(least, value_of(folder));
    }
    fclose(stream);
    return least;
}

int64_t irr_cgroup_quota(const char *membership, const char *mount) {
    return irr_min(least_over_cgroups(membership, mount, "cpu", quota_of), INT32_MAX);
}

int64_t irr_cgroup_memory(const char *membership, const char *mount) {
    return least_over_cgroups(membership, mount, "memory", memory_of);
}

/* Remembered for a second, because reading the cgroups takes longer than planning a small network. */
int64_t irr_usable_memory(void) {
    static _Atomic int64_t known;
    static _Atomic double valid_until;
    const double now = irr_seconds();
    if (now >= valid_until) {
        struct sysinfo about;
        const int64_t installed =
            sysinfo(&about) == 0 ? (int64_t)(about.totalram + about.totalswap) * about.mem_unit : INT64_MAX;
        known = irr_min(installed, irr_cgroup_memory("/proc/self/cgroup", "/sys/fs/cgroup"));
        valid_until = now + 1;
    }
    return known;
}

int irr_default_threads(void) {
    cpu_set_t allowed;
    const int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? irr_count_cores(&allowed, "/sys/devices/system/cpu")
                              : irr_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return (int)irr_min(cores, irr_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
