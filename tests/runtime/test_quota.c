/* The cores, CPU quota and memory of a container, read from imitations of the kernel's files. */
#include "runtime/base/cores.h"
#include "runtime/base/cpu.h"
#include "tests/support/harness.h"
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void put(const char *folder, const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *stream = fopen(path, "w");
    assert_true(stream && fprintf(stream, "%s\n", text) > 0 && fclose(stream) == 0);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void the_least_quota_counts(void **state) {
    (void)state;
    static const struct {
        int64_t cpus;
        const char *membership;
        const char *files[3][2];
    } rows[] = {
        {INT32_MAX, "0::/", {{"cpu.max", "max 100000"}}},
        {3, "0::/", {{"cpu.max", "300000 100000"}}},
        {2, "0::/", {{"cpu.max", "250000 100000"}}},
        {1, "0::/", {{"cpu.max", "10000 100000"}}},
        {2, "0::/pod/app", {{"pod/app/cpu.max", "max 100000"}, {"pod/cpu.max", "100000 50000"}}},
        {4, "0::/pod/app", {{"pod/app/cpu.max", "400000 100000"}, {"pod/cpu.max", "800000 100000"}}},
        {INT32_MAX, "1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}},
        /* Version 1 in a container: the path is the host's, and the container's own cgroup is the root. */
        {2,
         "5:memory:/a\n4:cpu,cpuacct:/docker/id",
         {{"cpu/cpu.cfs_quota_us", "200000"}, {"cpu/cpu.cfs_period_us", "100000"}}},
        {5,
         "4:cpuacct,cpu:/job",
         {{"cpu/job/cpu.cfs_quota_us", "500000"}, {"cpu/job/cpu.cfs_period_us", "100000"}}},
        {INT32_MAX,
         "3:cpuset:/job",
         {{"cpu/job/cpu.cfs_quota_us", "500000"}, {"cpu/job/cpu.cfs_period_us", "100000"}}},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        char folder[] = P_tmpdir "/irrun-test-XXXXXX";
        assert_non_null(mkdtemp(folder));
        put(folder, "membership", rows[i].membership);
        for (int file = 0; rows[i].files[file][0]; file++)
            put(folder, rows[i].files[file][0], rows[i].files[file][1]);
        const int64_t cpus = irr_cgroup_quota(test_format("%s/membership", folder), folder);
        assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
        assert_int_equal(cpus, rows[i].cpus);
    }
}

static void the_least_memory_limit_counts(void **state) {
    (void)state;
    static const struct {
        int64_t bytes;
        const char *membership, *file, *text;
    } rows[] = {{INT64_MAX, "0::/pod/app", "pod/memory.max", "max"},
                {1 << 30, "0::/pod/app", "pod/memory.max", "1073741824"},
                {4096, "5:memory:/docker/id", "memory/memory.limit_in_bytes", "4096"},
                {INT64_MAX, "4:cpu:/memory", "memory/memory.limit_in_bytes", "4096"}};
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        char folder[] = P_tmpdir "/irrun-test-XXXXXX";
        assert_non_null(mkdtemp(folder));
        put(folder, "membership", rows[i].membership);
        put(folder, rows[i].file, rows[i].text);
        const int64_t bytes = irr_cgroup_memory(test_format("%s/membership", folder), folder);
        assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
        assert_int_equal(bytes, rows[i].bytes);
    }
}

static void cores_count_with_and_without_their_siblings(void **state) {
    (void)state;
    static const struct {
        int cores;
        const char *file, *texts[4];
    } rows[] = {
        {2, "topology/thread_siblings_list", {"0-1", "0-1", "2-3", "2-3"}},
        {2, "topology/thread_siblings_list", {"0,2", "1,3", "0,2", "1,3"}},
        {4, "topology/thread_siblings_list", {"", "", "", ""}},
        {4, "topology/core_id", {"0", "1", "2", "3"}},
        {4, "online", {"1", "1", "1", "1"}},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        char folder[] = P_tmpdir "/irrun-test-XXXXXX";
        assert_non_null(mkdtemp(folder));
        cpu_set_t allowed;
        CPU_ZERO(&allowed);
        for (int cpu = 0; cpu < 4; cpu++) {
            CPU_SET(cpu, &allowed);
            put(folder, test_format("cpu%d/%s", cpu, rows[i].file), rows[i].texts[cpu]);
        }
        const int cores = irr_count_cores(&allowed, folder);
        assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
        assert_int_equal(cores, rows[i].cores);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_quota_counts),
                                       cmocka_unit_test(the_least_memory_limit_counts),
                                       cmocka_unit_test(cores_count_with_and_without_their_siblings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
