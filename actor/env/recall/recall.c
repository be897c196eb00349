#include "actor/env/recall/recall.h"

#include "actor/env/simple.h"
#include "common/base/memory.h"

enum { OPTION_DELAY, OPTION_CUES, OPTION_COUNT };
enum { PACKED_BYTES = sizeof(uint64_t) + sizeof(int32_t) }; // the seed and the steps

static const RondoOption options[OPTION_COUNT + 1] = {
    [OPTION_DELAY] = {"delay", RONDO_OPTION_INT, "20", "steps from the cue to the question",
                      .min = 1, .max = 10000},
    [OPTION_CUES] = {"cues", RONDO_OPTION_INT, "2", "how many different cues there are", .min = 2,
                     .max = 16},
};

// The settings are kept apart from what is saved, so that a loaded state cannot change them.
static void prepare(void *state, const void *shared) { *(Recall *)state = *(const Recall *)shared; }

static void start(void *state, uint64_t seed) {
    Recall *recall = state;
    recall->seed = seed;
    recall->cue = (int32_t)rng_below(rng_bits(seed, RNG_ENVIRONMENT, 0, 0), (uint32_t)recall->cues);
    recall->steps = recall->answer = 0;
}

static SimpleOutcome advance(void *state, const void *action) {
    Recall *recall = state;
    if (recall->steps++ < recall->delay) return (SimpleOutcome){0, RONDO_ACTS};
    recall->answer = *(const int32_t *)action;
    float penalty = -1.0f / (float)(recall->cues - 1);
    return (SimpleOutcome){recall->answer == recall->cue ? 1 : penalty, RONDO_TERMINATED};
}

// A flag for each cue, and then one for the question.
static void observe(void *frame, const void *state) {
    uint8_t *flags = frame;
    const Recall *recall = state;
    for (int i = 0; i < recall->cues; i++) flags[i] = recall->steps == 0 && i == recall->cue;
    flags[recall->cues] = recall->steps == recall->delay;
}

static size_t pack(uint8_t *out, const void *state) {
    const Recall *recall = state;
    memcpy(out, &recall->seed, sizeof recall->seed);
    memcpy(out + sizeof recall->seed, &recall->steps, sizeof recall->steps);
    return PACKED_BYTES;
}

static bool unpack(void *state, Reader *in) {
    Recall *recall = state;
    uint64_t seed = 0;
    reader_copy(in, &seed, sizeof seed);
    start(recall, seed);
    reader_copy(in, &recall->steps, sizeof recall->steps);
    return !in->overrun;
}

static bool plausible(const void *state) {
    const Recall *recall = state;
    return recall->steps >= 0 && recall->steps <= recall->delay;
}

static int open_recall(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    Recall *settings = NEW(Recall);
    settings->delay = (int32_t)setup->values[OPTION_DELAY].number;
    settings->cues = (int32_t)setup->values[OPTION_CUES].number;
    const Dynamics dynamics = {
        .shared = settings,
        .prepare = prepare,
        .start = start,
        .advance = advance,
        .observe = observe,
        .draw = recall_draw,
        .plausible = plausible,
        .pack = pack,
        .unpack = unpack,
        .state_size = sizeof(Recall),
        .packed_size = PACKED_BYTES,
    };
    uint32_t cues = (uint32_t)settings->cues;
    spec->fields[0] = (RondoField){"flags", RONDO_U8, 1, {cues + 1}, .high = 1};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {cues}};
    return simple_open(task, spec, &dynamics);
}

const RondoEnv recall_env = {
    .name = "recall",
    .summary = "see a cue, wait, and then say which it was",
    .options = options,
    .open = open_recall,
    SIMPLE_ENV_FUNCTIONS,
};
