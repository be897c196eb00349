// On copies of the kernel's files, laid out as its documents describe them.
#include "common/base/cgroup.h"

#include <math.h>
#include <string.h>

#include "common/base/files.h"
#include "tests/support/testing.h"

static Path root;

static void put(const char *name, const char *text) {
    Path path = path_join(root.text, name);
    Error err;
    assert_ok(directory_make(path_parent(path.text).text, &err), err);
    assert_ok(file_write(path.text, text, strlen(text), &err), err);
}

TEST(version_2_takes_the_least_up_to_the_root_and_counts_what_is_in_use) {
    root = scratch_path("v2");
    put("proc/self/cgroup", "0::/slurm/job:7/step\n");
    put("sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n");
    put("sys/fs/cgroup/slurm/job:7/step/cpu.max", "max 100000\n");
    assert_true(isinf(cgroup_memory_free(root.text)) && isinf(cgroup_cores(root.text)));

    put("sys/fs/cgroup/slurm/job:7/memory.max", "10000\n");
    put("sys/fs/cgroup/slurm/job:7/memory.current", "7000\n");
    put("sys/fs/cgroup/slurm/job:7/memory.stat",
        "anon 3000\nfile 3900\nshmem 900\ninactive_file 2000\nactive_file 1000\n"
        "slab_reclaimable 100\n");
    put("sys/fs/cgroup/slurm/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/cpu.max", "400000 100000\n");
    assert_true(cgroup_memory_free(root.text) == 6100 && cgroup_cores(root.text) == 2.5);

    put("sys/fs/cgroup/memory.max", "50000\n");
    put("sys/fs/cgroup/memory.current", "49000\n");
    assert_true(cgroup_memory_free(root.text) == 1000);
    put("sys/fs/cgroup/memory.current", "50001\n");
    assert_true(cgroup_memory_free(root.text) == 0);
}

TEST(version_1_has_a_tree_for_each_controller) {
    root = scratch_path("v1");
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/unit\n3:cpu,cpuacct:/docker/abc\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "1\n");
    assert_true(isinf(cgroup_memory_free(root.text)) && isinf(cgroup_cores(root.text)));

    put("sys/fs/cgroup/memory/unit/memory.limit_in_bytes", "8000\n");
    put("sys/fs/cgroup/memory/unit/memory.usage_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/unit/memory.stat",
        "cache 9\ninactive_file 7\ntotal_inactive_file 300\ntotal_active_file 200\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n"); // a container's group is its root
    assert_true(cgroup_memory_free(root.text) == 3500 && cgroup_cores(root.text) == 3);
}

TEST(without_control_groups_there_is_no_limit) {
    root = scratch_path("none");
    assert_true(isinf(cgroup_memory_free(root.text)) && isinf(cgroup_cores(root.text)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_least_up_to_the_root_and_counts_what_is_in_use),
        cmocka_unit_test(version_1_has_a_tree_for_each_controller),
        cmocka_unit_test(without_control_groups_there_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
