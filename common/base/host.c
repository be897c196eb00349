#include "common/base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "common/base/cgroup.h"
#include "common/base/text.h"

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

double host_read_number(const char *path, const char *label) {
    char text[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) : 0;
}

// RONDO_CORES is the share of one run among several (tools/jobs).
int host_cores(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    const char *text = getenv("RONDO_CORES");
    long share = text ? strtol(text, NULL, 10) : 0;
    if (share > 0 && share < cores) cores = (int)share;
    return (int)fmax(fmin(cores, ceil(cgroup_cores(""))), 1);
}

size_t host_memory_available(void) {
    double available = 1024 * host_read_number("/proc/meminfo", "MemAvailable:");
    if (available <= 0) available = (double)sysconf(_SC_PHYS_PAGES) * (double)getpagesize();
    return (size_t)fmin(available, cgroup_memory_free(""));
}

size_t host_memory_resident(void) {
    return (size_t)host_read_number("/proc/self/statm", " ") * (size_t)getpagesize();
}

uint64_t host_random(void) {
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) != sizeof value) CHECK(errno == EINTR);
    return value;
}

Path host_program(void) {
    Path path = {{0}};
    if (readlink("/proc/self/exe", path.text, sizeof path.text - 1) < 0) path.text[0] = '\0';
    // The kernel adds this once the file is replaced, as by an upgrade.
    static const char DELETED[] = " (deleted)";
    if (text_ends_with(path.text, DELETED) && !file_exists(path.text))
        path.text[strlen(path.text) - strlen(DELETED)] = '\0';
    return path;
}
