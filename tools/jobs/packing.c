#include "tools/jobs/packing.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/compute/cuda/loader.h"
#include "tools/launch/child.h"

enum { MAX_CARDS = 64 };

int packing_capacity(const JobPacking *packing) {
    double most = packing->on_gpu ? MIN(packing->most, packing->cards) : packing->most;
    if (packing->job_memory > 0) most = fmin(most, packing->memory / packing->job_memory);
    return MAX((int)most, 1);
}

int packing_cores(const JobPacking *packing) {
    return MAX(packing->cores / packing_capacity(packing), 1);
}

static bool is_held(int card, const JobSeat *taken, int count) {
    for (int i = 0; i < count; i++)
        if (taken[i].card == card) return true;
    return false;
}

bool packing_find_seat(JobSeat *seat, const JobPacking *packing, const JobSeat *taken, int count) {
    if (count >= (packing->job_memory > 0 ? packing_capacity(packing) : 1)) return false;
    *seat = (JobSeat){.card = packing->cards ? 0 : NO_CARD, .cores = packing_cores(packing)};
    while (packing->cards && is_held(seat->card, taken, count)) seat->card++;
    return seat->card < packing->cards;
}

// In a child, so that this process keeps no memory on any card.
int cards_count(void) {
    pid_t child;
    Error ignored;
    if (!child_fork(&child, &ignored)) return 0;
    if (child == 0) {
        int count = 0;
        for (Device *device;
             count < MAX_CARDS && (device = cuda_open(&(CudaOptions){.card = count}, &ignored));
             count++)
            device->close(device);
        _exit(count);
    }
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : 0;
}

bool cards_show_only(int card) {
    static const char VISIBLE[] = "CUDA_VISIBLE_DEVICES";
    char name[256];
    text_format(name, sizeof name, "%d", card);
    const char *list = getenv(VISIBLE);
    for (; list && card > 0; card--) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    if (list) text_format(name, sizeof name, "%.*s", (int)strcspn(list, ","), list);
    return setenv(VISIBLE, name, true) == 0;
}
