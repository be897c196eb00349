// Short runs of `rondo train`, with real actors and environments, and how busy they keep the card.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "tools/card/parts.h"
#include "tools/launch/child.h"

static const double MOST_SECONDS = 30;
enum { MAX_WORDS = 32 };

typedef struct {
    const char *preset; // NULL ends a table
    const char *settings;
    bool needs_python;
} CardTraining;

// Updates begin early, and the replay is quick to allocate.
#define SOON "replay.start=1024 replay.capacity=50000"
#define TINY "net.hidden=8 algo.batch=4 algo.updates=1 replay.start=32 run.steps=1024"

// Those that may be skipped come first, so that the others can use their time.
static const CardTraining trainings[] = {
    {"breakout", SOON, true},
    {"atari-ppo", "", true},
    {"dmc-drq", SOON, true},
    {"drq-original", SOON, false},
    {"uav-original", SOON, false},
    {"pendulum-sac", "net.hidden=256,256 algo.batch=256 run.steps=10000000", false},
    {0},
};
static const CardTraining small_trainings[] = {
    {"cartpole-dqn", TINY, false},
    {"dqn", "env.name=gym:CartPole-v1 " TINY, true},
    {0},
};

static const CardTraining *training_at(const CardRequest *request, int index) {
    return (request->small ? small_trainings : trainings) + index;
}

static const char *training_name(const CardRequest *request, int index) {
    return training_at(request, index)->preset;
}

// Returns its wait status, or 0 if it was still training at the end.
static bool train_until(int *status, const Step *step, const CardTraining *training,
                        const char *run_dir, double end, Error *err) {
    char settings[256], *rest = NULL;
    text_format(settings, sizeof settings, "%s %s run.device=%s run.log_rounds=1 eval.episodes=0",
                training->preset, training->settings, step->request->device);
    printf("\n$ rondo train %s\n", settings);
    Path rondo = host_program();
    const char *argv[MAX_WORDS] = {rondo.text, "train", "--run-dir", run_dir};
    int count = 4;
    for (char *word = strtok_r(settings, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        argv[count++] = word;
    if (step->request->python) {
        argv[count++] = "--python";
        argv[count++] = step->request->python;
    }
    pid_t pid;
    if (!child_start(&pid, (char *const *)argv, err)) return false;
    for (*status = 0; !child_ended(pid, status); host_sleep(0.05)) {
        if (host_seconds() < end) continue;
        child_signal_all(pid, SIGKILL); // a checkpoint would only take time
        child_reap(pid);
        break;
    }
    return true;
}

typedef struct {
    double steps, updates, seconds, busy_seconds;
} Totals;

static double number_at(const json_t *line, const char *key) {
    return json_number_value(json_object_get(line, key));
}

// The first round with updates also records the graphs, so the totals begin after it.
static Totals read_totals(const char *run_dir) {
    Totals first = {0}, last = {0};
    FILE *metrics = fopen(path_join(run_dir, "metrics.jsonl").text, "re");
    for (json_t *line; metrics && (line = json_loadf(metrics, JSON_DISABLE_EOF_CHECK, NULL));) {
        double seconds = number_at(line, "seconds");
        double busy = number_at(line, "learner_busy") * (seconds - last.seconds);
        last = (Totals){number_at(line, "steps"), number_at(line, "updates"), seconds,
                        last.busy_seconds + busy};
        if (first.updates == 0) first = last;
        json_decref(line);
    }
    if (metrics) (void)fclose(metrics);
    return (Totals){last.steps - first.steps, last.updates - first.updates,
                    last.seconds - first.seconds, last.busy_seconds - first.busy_seconds};
}

static StepResult train(const Step *step, Error *err) {
    const CardTraining *training = training_at(step->request, step->index);
    Path run_dir = path_join(step->scratch, training->preset);
    double start = host_seconds(), end = MIN(step->due, start + MOST_SECONDS);
    int status;
    if (!train_until(&status, step, training, run_dir.text, end, err)) return STEP_FAILED;
    if (status != 0) {
        // A missing package is bad input, and is found before the environment is described.
        bool missing = training->needs_python && WIFEXITED(status) &&
                       WEXITSTATUS(status) == EXIT_BAD_INPUT &&
                       !file_exists(path_join(run_dir.text, "description.json").text);
        error_set(err, EXIT_FAILED,
                  missing ? "its environment cannot be made here"
                          : "rondo train ended with the error above");
        return missing ? STEP_SKIPPED : STEP_FAILED;
    }
    Totals totals = read_totals(run_dir.text);
    if (totals.updates <= 0 || totals.seconds <= 0) {
        error_set(err, EXIT_FAILED, "it trained fewer than two rounds in %.0f s", end - start);
        return STEP_OUT_OF_TIME;
    }
    printf("%s: busy %.1f%%, %.0f steps/s, %.0f updates/s, over %.0f updates\n", training->preset,
           100 * totals.busy_seconds / totals.seconds, totals.steps / totals.seconds,
           totals.updates / totals.seconds, totals.updates);
    return STEP_PASSED;
}

const CardPart trainings_part = {
    .title = "Trainings",
    .preface = "Real runs, with actors on this host's cores. Each is measured from its first round "
               "of updates on.\n",
    .seconds = 130,
    .body = train,
    .step_name = training_name,
};
