// A walk along a line, for the tests of `rondo check-env`. It is sound but for the one mistake that
// env.fault names. env.side, env.channels and env.parts shape it for the tests of the presets.
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actor/env/env.h"

enum { STEPS = 12, HISTORY = 2, CHOICES = 3 };

typedef struct {
    uint64_t luck;
    int64_t place, steps;
} Walker;

typedef struct {
    const char *fault;
    uint32_t side, channels, parts, continuous;
} Rules;

typedef struct {
    Rules rules;
    uint32_t count, purpose;
    uint64_t shared_luck;
    Walker walkers[];
} Vector;

static const RondoOption options[] = {
    {"fault", RONDO_OPTION_TEXT, "none", "the mistake to make", 0, 0, NULL},
    {"side", RONDO_OPTION_INT, "2", "of the picture", 1, 1000, NULL},
    {"channels", RONDO_OPTION_INT, "1", "of the picture", 1, 100, NULL},
    {"parts", RONDO_OPTION_INT, "1", "of an action", 1, 4, NULL},
    {"continuous", RONDO_OPTION_BOOL, "false", "whether actions are", 0, 0, NULL},
    {0},
};

static int has(const Rules *rules, const char *fault) { return strcmp(rules->fault, fault) == 0; }
#define HAS(fault) has(&v->rules, fault)

static int open_task(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    const RondoValue *values = setup->values;
    Rules rules = {values[0].text, (uint32_t)values[1].number, (uint32_t)values[2].number,
                   (uint32_t)values[3].number, (uint32_t)values[4].number};
    if (has(&rules, "open_crashes")) abort();
    while (has(&rules, "open_hangs")) pause();
    spec->agents = has(&rules, "no_agents") ? 0 : 1;
    spec->flags = has(&rules, "unrepeatable") ? RONDO_UNREPEATABLE : 0;
    spec->field_count = 2;
    spec->fields[0] = (RondoField){"place", RONDO_F32, 1, {1}, HISTORY, -100, 100};
    spec->fields[1] =
        (RondoField){"picture", RONDO_U8, 3, {rules.side, rules.side, rules.channels}, 1, 0, 3};
    spec->actions =
        (RondoActions){.kind = rules.continuous, .count = rules.parts, .masked = !rules.continuous};
    for (uint32_t a = 0; a < rules.parts; a++) {
        spec->actions.choices[a] = CHOICES;
        spec->actions.high[a] = 2;
    }
    spec->state_bytes = has(&rules, "small_state") ? 8 : sizeof(Walker);
    *task = malloc(sizeof rules);
    if (!*task) return RONDO_FAILED;
    memcpy(*task, &rules, sizeof rules);
    return RONDO_OK;
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    (void)why;
    if (has(task, "training_only") && purpose != RONDO_TRAINING) return RONDO_FAILED;
    Vector *v = *vector = calloc(1, sizeof(Vector) + count * sizeof(Walker));
    if (!v) return RONDO_FAILED;
    *v = (Vector){.rules = *(const Rules *)task, .count = count, .purpose = purpose};
    return RONDO_OK;
}

static void observe(const Vector *v, size_t i, const RondoStep *out) {
    const Walker *walker = &v->walkers[i];
    float place = HAS("blind") ? 0 : (float)(walker->place % 100), *places = out->frames[0];
    if (walker->steps == 5) place = HAS("nan") ? NAN : HAS("far") ? 101 : place;
    if (walker->steps == 0 && !HAS("short_history")) places[i * HISTORY] = place;
    if (walker->steps < STEPS || !HAS("no_final_frame")) places[i * HISTORY + 1] = place;

    size_t bytes = (size_t)v->rules.side * v->rules.side * v->rules.channels;
    uint8_t *picture = (uint8_t *)out->frames[1] + i * bytes;
    if (!HAS("uncleared")) memset(picture, 0, bytes);
    picture[0] = HAS("bright") ? 255 : 1;
    if (HAS("overrun")) picture[bytes] = 0;
    if (HAS("empty_mask")) memset(out->mask + i * CHOICES, 0, CHOICES);
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    static atomic_uint resets;
    Vector *v = vector;
    for (uint32_t i = 0; i < v->count; i++) {
        if (!chosen[i] && !HAS("ignores_chosen")) continue;
        Walker *walker = &v->walkers[i];
        uint64_t luck = HAS("ignores_seed") ? 0 : seeds[i];
        if (HAS("own_chance") || HAS("unrepeatable")) luck += resets++;
        int keeps = HAS("leftover") || (HAS("rare_leftover") && luck % 16 == 0);
        *walker = (Walker){luck, keeps ? walker->place : (int64_t)(luck % 7), 0};
        v->shared_luck = luck;
        if (!HAS("no_status")) out->status[i] = RONDO_ACTS;
        observe(v, i, out);
    }
    return RONDO_OK;
}

static uint8_t status_of(const Vector *v, const Walker *walker, int move) {
    if (HAS("endless")) return RONDO_ACTS;
    if (HAS("no_time_limit")) return move == 2 ? RONDO_TERMINATED : RONDO_ACTS;
    if (walker->steps >= STEPS) return RONDO_TRUNCATED;
    return move == 2 && walker->luck % 5 == 0 ? RONDO_TERMINATED : RONDO_ACTS;
}

// Stands for a static variable, without leaving it to chance whether two threads meet there.
static int is_another_thread(void) { return gettid() != getpid(); }

static void misbehave(const Vector *v) {
    if (HAS("crashes")) (void)raise(SIGKILL);
    if (HAS("breaks_pipe")) (void)raise(SIGPIPE);
    if (HAS("exits")) exit(0);
    while (HAS("hangs")) pause();
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    (void)why;
    Vector *v = vector;
    misbehave(v);
    for (size_t i = 0; i < v->count; i++) {
        if (!chosen[i]) continue;
        Walker *walker = &v->walkers[i];
        size_t at = HAS("first_action") ? 0 : i * v->rules.parts;
        int move = v->rules.continuous ? (int)((const float *)actions)[at]
                                       : ((const int32_t *)actions)[at];
        walker->luck = walker->luck * 6364136223846793005u + 1442695040888963407u;
        walker->place +=
            move - 1 + (int64_t)((HAS("shared_chance") ? v->shared_luck : walker->luck) >> 63);
        walker->steps++;
        out->reward[i] = HAS("no_reward") ? 0 : HAS("infinite_reward") ? INFINITY : (float)move;
        if (HAS("static")) out->reward[i] += (float)is_another_thread();
        out->status[i] = status_of(v, walker, move);
        observe(v, i, out);
    }
    return RONDO_OK;
}

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    Vector *v = vector;
    *bytes = v->count * sizeof(Walker);
    memcpy(state, v->walkers, *bytes);
    if (HAS("pointer")) memcpy(state, &(uintptr_t){(uintptr_t)v}, sizeof(uintptr_t));
    if (HAS("half_saved")) memset(state, 0, sizeof(uint64_t));
    if (HAS("save_disturbs")) v->walkers[0].place++;
    return RONDO_OK;
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    (void)why;
    Vector *v = vector;
    if (HAS("lost")) return RONDO_LOST;
    if (bytes != v->count * sizeof(Walker) && !HAS("any_size")) return RONDO_FAILED;
    memcpy(v->walkers, state, bytes);
    return v->walkers[0].steps < INT32_MAX || HAS("trusting") ? RONDO_OK : RONDO_FAILED;
}

static void destroy(void *vector) {
    Vector *v = vector;
    while (HAS("destroy_hangs")) pause();
    free(v);
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    (void)index, (void)why;
    const Vector *v = vector;
    while (HAS("draw_hangs")) pause();
    memset(image->pixels, 0, (size_t)image->width * image->height * (HAS("rgba") ? 4 : 3));
    return RONDO_OK;
}

const RondoEnv rondo_env = {.version = RONDO_ENV_VERSION,
                            .size = sizeof(RondoEnv),
                            .name = "faulty",
                            .options = options,
                            .open = open_task,
                            .close = free,
                            .create = create,
                            .destroy = destroy,
                            .reset = reset,
                            .step = step,
                            .save = save,
                            .load = load,
                            .draw = draw};
