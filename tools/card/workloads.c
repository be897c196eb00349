#include "tools/card/workloads.h"

#include <string.h>

#include "common/base/text.h"

static const char *const main_names[] = {"wide-sac", "uav-dqn", "nature-dqn", "atari-ppo",
                                         "drq-original"};

enum { SMALL_COUNT = 2 };
#define SMALL " net.hidden=8 algo.batch=4 algo.updates=1 replay.start=64"
#define SMALL_ENCODER " net.encoder=conv 4x3 stride 3"

const char *card_main_workload_name(const CardRequest *request, int index) {
    return index < (request->small ? SMALL_COUNT : COUNT_OF(main_names)) ? main_names[index] : NULL;
}

static bool is_main(const char *name) {
    for (int i = 0; i < COUNT_OF(main_names); i++)
        if (text_equal(name, main_names[i])) return true;
    return false;
}

const char *card_workload_name(const CardRequest *request, int index) {
    CHECK(index < CARD_MAX_WORKLOADS);
    if (request->small || index < COUNT_OF(main_names))
        return card_main_workload_name(request, index);
    index -= COUNT_OF(main_names);
    for (const Workload *workload = benchmark_workloads; workload->name; workload++)
        if (!is_main(workload->name) && index-- == 0) return workload->name;
    return NULL;
}

void card_workload(CardWorkload *out, const CardRequest *request, int index) {
    const Workload *full = benchmark_workload(card_workload_name(request, index));
    CHECK(full);
    const char *small = strstr(full->settings, "net.encoder") ? SMALL SMALL_ENCODER : SMALL;
    CHECK(text_format(out->settings, sizeof out->settings, "%s%s", full->settings,
                      request->small ? small : ""));
    out->workload = *full;
    out->workload.settings = out->settings;
}
