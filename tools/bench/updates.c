#include "tools/bench/updates.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/workload/synthetic.h"
#include "tools/workload/workload.h"

#define STRETCH_SECONDS 0.15
enum { STRETCHES = 5, MAX_CARDS = 64 };

// The rate never falls to zero, however long the timing takes.
#define STEADY " algo.lr_schedule=constant"

// The network of Mnih et al. (2015), on four Atari screens.
#define NATURE                                                                      \
    "net.encoder=conv 32x8 stride 4, conv 64x4 stride 2, conv 64x3 net.hidden=512 " \
    "run.shards=1 run.envs=2 run.rollout=4 replay.start=512 replay.capacity=4096"
#define SCREENS \
    { .name = "screen", .type = FIELD_U8, .rank = 2, .shape = {84, 84}, .history = 4, .high = 255 }

// The two views of uav-original on a map of 32x32.
#define VIEW(title, size) \
    { .name = (title), .type = FIELD_F32, .rank = 3, .shape = {size, size, 6}, .history = 1 }
#define UAV                                                                                     \
    "net.encoder=conv 16x5, conv 16x5 net.hidden=256,256,256 algo.batch=128 algo.amsgrad=true " \
    "algo.tau=0.005 algo.loss=mse algo.clip_norm=0 algo.lr=0.00003 run.shards=1 run.envs=2 "    \
    "run.rollout=16 "                                                                           \
    "replay.start=1024 replay.capacity=4096"

// A short fill of a small replay.
#define BRIEF " run.rollout=16 algo.updates=1 replay.start=512 replay.capacity=1024"

#define TORQUE                                                     \
    {                                                              \
        .continuous = true, .count = 1, .low = {-2}, .high = { 2 } \
    }
#define PENDULUM \
    { .agents = 1, .field_count = 1, .fields = {FLOATS(3)}, .actions = TORQUE }

static const Workload workloads[] = {
    {"snake", "snake" STEADY, PLAIN_SPACES(11, 3)},
    {"snake-prioritized", "snake replay.prioritized=true" STEADY, PLAIN_SPACES(11, 3)},
    {"snake-layer-norm", "snake net.layer_norm=true" STEADY, PLAIN_SPACES(11, 3)},
    {"cartpole-dqn", "cartpole-dqn" STEADY, PLAIN_SPACES(4, 2)},
    {"large-mlp", "algo.name=dqn algo.batch=512 algo.updates=4 net.hidden=1024,1024,1024" STEADY,
     PLAIN_SPACES(128, 18)},
    {"nature-dqn",
     "algo.name=dqn algo.batch=32 algo.updates=2 algo.double=false " NATURE STEADY,
     {.agents = 1, .field_count = 1, .fields = {SCREENS}, .actions = {.count = 1, .choices = {4}}}},
    {"uav-dqn",
     "algo.name=dqn algo.updates=2 " UAV STEADY,
     {.agents = 1,
      .field_count = 3,
      .fields = {VIEW("global", 21), VIEW("local", 17), FLOATS(1)},
      .actions = ONE_OF(6)}},
    {"cartpole-ppo", "cartpole-ppo" STEADY, PLAIN_SPACES(4, 2)},
    {"cartpole-impala", "cartpole-impala" STEADY, PLAIN_SPACES(4, 2)},
    {"pendulum-ppo", "pendulum-ppo run.envs=32 algo.batch=256 algo.epochs=2" STEADY, PENDULUM},
    {"pendulum-sac", "pendulum-sac" STEADY, PENDULUM},
    {"pendulum-td3", "pendulum-td3" STEADY, PENDULUM},
    {"pendulum-redq", "pendulum-redq algo.updates=40" STEADY, PENDULUM},
    {"wide-sac", "pendulum-sac net.hidden=256,256 algo.batch=256 algo.updates=16" STEADY, PENDULUM},
    {"wide-ppo",
     "algo.name=ppo run.shards=4 run.envs=256 run.rollout=32 algo.batch=4096 algo.epochs=1 "
     "net.hidden=128",
     PLAIN_SPACES(4, 2)},
    {"drq-small", "drq-small" BRIEF " algo.updates=32", PIXEL_SPACES(48, 48)},
    {"drq-original", "drq-original" BRIEF, PIXEL_SPACES(84, 84)},
    {0},
};

bool bench_updates_match(const char *filter, Error *err) {
    Suggestion suggestion = {.given = filter};
    for (const Workload *workload = workloads; workload->name; workload++) {
        if (strstr(workload->name, filter)) return true;
        suggestion_offer(&suggestion, workload->name);
    }
    return bad_input(err, "no update is named \"%.80s\"; did you mean %s?", filter,
                     suggestion.nearest);
}

// Fills the replay, and goes on until the device has recorded its routines.
static bool warm_up(Drill *drill, RoundResult *result, Error *err) {
    for (int64_t round = 0, trained = 0; trained < 2; round++) {
        if (!drill_make_round(drill, round, err)) return false;
        trainer_queue(drill->trainer, drill->segments);
        if (!trainer_collect(drill->trainer, result, err)) return false;
        trained += result->updates > 0;
    }
    return true;
}

// The same segments go in each round, so that making them is not timed. The queue is kept full.
static bool time_stretch(double *seconds_each, Drill *drill, RoundResult *result, Error *err) {
    Trainer *trainer = drill->trainer;
    int64_t updates_before = result->updates;
    double start = host_seconds();
    trainer_queue(trainer, drill->segments);
    while (trainer_queued(trainer) > 0) {
        if (host_seconds() < start + STRETCH_SECONDS) trainer_queue(trainer, drill->segments);
        if (!trainer_collect(trainer, result, err)) return false;
    }
    *seconds_each = (host_seconds() - start) / (double)(result->updates - updates_before);
    return true;
}

static bool time_workload(const Workload *workload, Device *device, Error *err) {
    Drill drill;
    RoundResult result;
    double best = INFINITY;
    bool ok = drill_open(&drill, workload, device, err) && warm_up(&drill, &result, err);
    for (int i = 0; ok && i < STRETCHES; i++) {
        double seconds = INFINITY;
        ok = time_stretch(&seconds, &drill, &result, err);
        best = MIN(best, seconds);
    }
    if (ok) {
        double size = trainer_plan(drill.trainer)->multiply_adds;
        printf("%-18s %13s %13.1f %11.0f %9.1f\n", workload->name, label_count(size).text,
               1e6 * best, 1 / best, 2e-9 * size / best);
        (void)fflush(stdout); // checked once, at the command's end
    }
    drill_close(&drill);
    return ok || failure_in(err, "%s on %s", workload->name, device->name);
}

static bool time_and_close(Device *device, const char *filter, Error *err) {
    printf("Updates on %s (%s), the best of %d stretches.\n\n%-18s %13s %13s %11s %9s\n",
           device->name, device->details, STRETCHES, "update", "multiply-adds", "microseconds",
           "per second", "GFLOP/s");
    bool ok = true;
    for (const Workload *workload = workloads; ok && workload->name; workload++)
        if (strstr(workload->name, filter)) ok = time_workload(workload, device, err);
    device->close(device);
    return ok;
}

static bool time_each_card(RunSettings settings, const char *filter, Error *err) {
    for (int card = 0; card < MAX_CARDS; card++) {
        text_format(settings.device, sizeof settings.device, "cuda:%d", card);
        Error why;
        Device *device = device_open(&settings, &why);
        if (!device && card == 0) printf("\nNo GPU was timed: %s.\n", why.text);
        if (!device) break;
        printf("\n");
        if (!time_and_close(device, filter, err)) return false;
    }
    return true;
}

bool bench_updates(const RunSettings *settings, const char *filter, Error *err) {
    Device *device = device_open(settings, err);
    return device && time_and_close(device, filter, err) &&
           (!text_equal(settings->device, "auto") || time_each_card(*settings, filter, err));
}
