#include "common/base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

double host_seconds(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void host_sleep(double seconds) {
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)(1e9 * (seconds - (double)left.tv_sec));
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

// The number that follows `label` in a small file of the kernel's, or 0.
static double kernel_figure(const char *path, const char *label) {
    char text[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) : 0;
}

int host_cores(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = (int64_t)kernel_figure("/sys/fs/cgroup/cpu.max", "");
    int64_t period = (int64_t)kernel_figure("/sys/fs/cgroup/cpu.max", " ");
    if (quota > 0 && period > 0) cores = (int)MIN(cores, ceil_div(quota, period));
    return MAX(cores, 1);
}

size_t host_memory_available(void) {
    double available = 1024 * kernel_figure("/proc/meminfo", "MemAvailable:");
    if (available <= 0) available = (double)sysconf(_SC_PHYS_PAGES) * (double)getpagesize();
    const char *limits[] = {"/sys/fs/cgroup/memory.max",
                            "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        double limit = kernel_figure(limits[i], "");
        if (limit > 0) available = MIN(available, limit);
    }
    return (size_t)available;
}

size_t host_memory_resident(void) {
    return (size_t)kernel_figure("/proc/self/statm", " ") * (size_t)getpagesize();
}

uint64_t host_random(void) {
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) != sizeof value) CHECK(errno == EINTR);
    return value;
}

Path host_program(void) {
    Path path = {{0}};
    if (readlink("/proc/self/exe", path.text, sizeof path.text - 1) < 0) path.text[0] = '\0';
    return path;
}
