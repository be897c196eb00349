#include "common/base/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"

typedef double (*CgroupLimit)(const char *group);

static double number_in(const char *group, const char *file, const char *label) {
    return host_read_number(path_join(group, file).text, label);
}

// "max" reads as 0, and v1 writes -1.
static double cores_of(double quota, double period) {
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

static double cores_v1(const char *group) {
    return cores_of(number_in(group, "cpu.cfs_quota_us", ""),
                    number_in(group, "cpu.cfs_period_us", ""));
}

static double cores_v2(const char *group) {
    return cores_of(number_in(group, "cpu.max", ""), number_in(group, "cpu.max", " "));
}

static double memory_free(const char *group, const char *limit_file, const char *usage_file,
                          const char *const *caches) {
    const double unlimited = 0x1p62; // v1 writes a number near 2^63
    double limit = number_in(group, limit_file, "");
    if (limit <= 0 || limit >= unlimited) return INFINITY;
    double used = number_in(group, usage_file, "");
    for (; *caches; caches++) used -= number_in(group, "memory.stat", *caches);
    return fmax(limit - fmax(used, 0), 0);
}

static double memory_v1(const char *group) {
    return memory_free(group, "memory.limit_in_bytes", "memory.usage_in_bytes",
                       (const char *[]){"\ntotal_inactive_file ", "\ntotal_active_file ", NULL});
}

static double memory_v2(const char *group) {
    return memory_free(
        group, "memory.max", "memory.current",
        (const char *[]){"\ninactive_file ", "\nactive_file ", "\nslab_reclaimable ", NULL});
}

// A container may have its own group mounted as the root, and then the groups below are missing.
static double least_up_to_root(const char *root, const char *controller, char *group,
                               CgroupLimit limit) {
    double least = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        Path path;
        if (text_format(path.text, sizeof path.text, "%s/sys/fs/cgroup/%s%s", root, controller,
                        group))
            least = fmin(least, limit(path.text));
    }
    return least;
}

static bool is_listed(const char *name, char *list) {
    while (list)
        if (text_equal(strsep(&list, ","), name)) return true;
    return false;
}

// A line is ID:CONTROLLERS:PATH, and that of v2 has no controllers.
static double least_limit(const char *root, const char *controller, CgroupLimit v1,
                          CgroupLimit v2) {
    Path path;
    text_format(path.text, sizeof path.text, "%s/proc/self/cgroup", root);
    FILE *file = fopen(path.text, "re");
    if (!file) return INFINITY;
    double least = INFINITY;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group) continue;
        if (!controllers[0])
            least = fmin(least, least_up_to_root(root, "", group, v2));
        else if (is_listed(controller, controllers))
            least = fmin(least, least_up_to_root(root, controller, group, v1));
    }
    (void)fclose(file);
    return least;
}

double cgroup_cores(const char *root) { return least_limit(root, "cpu", cores_v1, cores_v2); }

double cgroup_memory_free(const char *root) {
    return least_limit(root, "memory", memory_v1, memory_v2);
}
