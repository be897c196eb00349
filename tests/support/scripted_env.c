#include "tests/support/scripted_env.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"

enum { PIXELS = 3, PARTS = 2, CHOICES = 3 + 2, LONGEST_IMPROVISATION = 40 };

typedef struct {
    uint64_t hash; // of the seed and of all actions
    uint64_t beat;
    uint64_t due, seen, ended;
} ScriptedGame;

typedef struct {
    const Script *script;
    uint32_t count;
    ScriptedGame games[];
} ScriptedVector;

static Script opening; // the script of the task that is being opened

static int fail_with(RondoWhy *why, const char *text) {
    text_copy(why->text, sizeof why->text, text);
    return RONDO_FAILED;
}

static int open_task(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)setup, (void)why;
    Script *script = *task = NEW(Script);
    *script = opening;
    spec->flags = script->flags;
    spec->agents = script->agents;
    spec->field_count = 2;
    spec->fields[0] = (RondoField){"pixels", RONDO_U8, 1, {PIXELS}, script->pixel_history, 0, 255};
    spec->fields[1] = (RondoField){"level", RONDO_F32, 1, {1}, script->level_history, 0, 256};
    spec->actions = (RondoActions){RONDO_DISCRETE, PARTS, {3, 2}, .masked = script->masked};
    if (script->continuous)
        spec->actions = (RondoActions){RONDO_CONTINUOUS, PARTS, .low = {1, -2}, .high = {2, 2}};
    spec->figure_count = 1;
    text_copy(spec->figures[0], RONDO_NAME_SIZE, "beats");
    spec->state_bytes = sizeof(ScriptedGame);
    return RONDO_OK;
}

static int create(void **out, const void *task, uint32_t count, uint32_t purpose, RondoWhy *why) {
    (void)purpose;
    const Script *script = task;
    if (script->fault == FAULT_CREATE_FAILS) return fail_with(why, "no licence");
    ScriptedVector *vector = *out =
        memory_zeroed(1, sizeof(ScriptedVector) + count * sizeof(ScriptedGame));
    vector->script = script;
    vector->count = count;
    return RONDO_OK;
}

// Some agents act and some end, at random. If none is left to act, all that remain end too.
static void improvise_statuses(uint8_t *status, const ScriptedGame *game, int agents) {
    bool anyone_acts = false;
    for (int agent = 0; agent < agents; agent++) {
        uint32_t die = rng_below(rng_split(game->hash, agent), 16);
        if (game->ended >> agent & 1 || game->beat >= LONGEST_IMPROVISATION) continue;
        if (die < 8 || (agents == 1 && die < 14)) status[agent] = RONDO_ACTS;
        if (die == 15 && game->beat) status[agent] = RONDO_TERMINATED;
        anyone_acts |= status[agent] == RONDO_ACTS;
    }
    if (!anyone_acts && !game->beat) status[0] = RONDO_ACTS;
    if (anyone_acts || !game->beat) return;
    for (int agent = 0; agent < agents; agent++)
        if (!status[agent] && (game->seen & ~game->ended) >> agent & 1)
            status[agent] = RONDO_TRUNCATED;
}

static void write_frames(const Script *script, const RondoStep *out, size_t row, int value,
                         bool first) {
    uint8_t *pixels = (uint8_t *)out->frames[0] + (row + 1) * script->pixel_history * PIXELS;
    float *levels = (float *)out->frames[1] + (row + 1) * script->level_history;
    for (ptrdiff_t back = 0; back < (first ? script->pixel_history : 1); back++)
        memset(pixels - (back + 1) * PIXELS, value - (int)MIN(back, script->past), PIXELS);
    for (int back = 0; back < (first ? script->level_history : 1); back++)
        levels[-1 - back] = (float)(value - MIN(back, script->past)) + 0.5f;
}

static void write_mask(const Script *script, uint8_t *mask, uint64_t beat, uint64_t bits) {
    for (int i = 0; i < CHOICES; i++) mask[i] = script->beats ? 0 : bits >> i & 1;
    mask[beat % 3] = 1;
    mask[CHOICES - 1] = 255; // as C sees it, that is true too
}

static void write_row(const Script *script, ScriptedGame *game, const RondoStep *out, size_t row,
                      int agent) {
    uint64_t bits = rng_split(game->hash, 100 + agent), bit = (uint64_t)1 << agent;
    out->reward[row] = script->beats ? script->beats[game->beat].rewards[agent] : rng_uniform(bits);
    if (out->status[row] == RONDO_IDLE) return;
    int value = script->beats ? 100 + 10 * (int)game->beat + agent : 10 + (int)rng_below(bits, 200);
    write_frames(script, out, row, value, !(game->seen & bit));
    game->seen |= bit;
    if (out->status[row] != RONDO_ACTS) {
        game->ended |= bit;
        return;
    }
    game->due |= bit;
    if (script->masked) write_mask(script, out->mask + row * CHOICES, game->beat, bits);
}

static int strike(const Script *script, const RondoStep *out, size_t env, RondoWhy *why) {
    size_t row = env * script->agents;
    if (script->fault == FAULT_NAN_FRAME)
        ((float *)out->frames[1])[(row + 1) * script->level_history - 1] = NAN;
    if (script->fault == FAULT_EMPTY_MASK) out->mask[(row + 1) * CHOICES - 1] = 0;
    if (script->fault == FAULT_INFINITE_METRIC) out->figures[env] = INFINITY;
    return script->fault == FAULT_FAILS ? fail_with(why, "out of\ncheese") : RONDO_OK;
}

static int play_beat(ScriptedVector *vector, size_t env, const RondoStep *out, RondoWhy *why) {
    static const char letters[] = ".ATX?";
    const Script *script = vector->script;
    ScriptedGame *game = &vector->games[env];
    size_t first_row = env * script->agents;
    uint8_t *status = out->status + first_row;
    if (!script->beats) improvise_statuses(status, game, script->agents);
    game->due = 0;
    for (int agent = 0; agent < script->agents; agent++) {
        if (script->beats)
            status[agent] = strchr(letters, script->beats[game->beat].statuses[agent]) - letters;
        write_row(script, game, out, first_row + agent, agent);
    }
    if (!game->due) out->figures[env] = (float)game->beat;
    bool struck = env + 1 == vector->count && game->beat == (uint64_t)script->fault_beat;
    return struck ? strike(script, out, env, why) : RONDO_OK;
}

static int reset(void *handle, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    ScriptedVector *vector = handle;
    for (size_t env = 0; env < vector->count; env++) {
        if (!chosen[env]) continue;
        vector->games[env] = (ScriptedGame){.hash = seeds[env]};
        if (play_beat(vector, env, out, why) != RONDO_OK) return RONDO_FAILED;
    }
    return RONDO_OK;
}

static int step(void *handle, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    ScriptedVector *vector = handle;
    int agents = vector->script->agents;
    for (size_t env = 0; env < vector->count; env++) {
        ScriptedGame *game = &vector->games[env];
        if (!chosen[env]) continue;
        if (!game->due) return fail_with(why, "the episode is over");
        for (int agent = 0; agent < agents; agent++) {
            uint64_t action; // both its parts
            memcpy(&action, (const uint64_t *)actions + env * agents + agent, sizeof action);
            if (game->due >> agent & 1) game->hash = rng_split(game->hash, action);
        }
        game->beat++;
        if (play_beat(vector, env, out, why) != RONDO_OK) return RONDO_FAILED;
    }
    return RONDO_OK;
}

static int save(void *handle, void *state, size_t *bytes, RondoWhy *why) {
    const ScriptedVector *vector = handle;
    *bytes = vector->count * sizeof(ScriptedGame);
    memcpy(state, vector->games, *bytes);
    if (vector->script->fault == FAULT_SAVE_OVERSTATES) ++*bytes;
    return vector->script->fault == FAULT_SAVE_FAILS ? fail_with(why, "") : RONDO_OK;
}

static int load(void *handle, const void *state, size_t bytes, RondoWhy *why) {
    ScriptedVector *vector = handle;
    if (vector->script->fault == FAULT_LOAD_LOSES) return RONDO_LOST;
    if (vector->script->fault == FAULT_LOAD_FAILS || bytes != vector->count * sizeof(ScriptedGame))
        return fail_with(why, "not my state");
    memcpy(vector->games, state, bytes);
    return RONDO_OK;
}

#define SCRIPTED_ENV                                                                               \
    .version = RONDO_ENV_VERSION, .size = sizeof(RondoEnv), .name = "scripted", .open = open_task, \
    .close = free, .create = create, .destroy = free, .reset = reset, .step = step

Task *scripted_task(const Script *script) {
    static const RondoEnv saving = {SCRIPTED_ENV, .save = save, .load = load};
    static const RondoEnv forgetting = {SCRIPTED_ENV};
    opening = *script;
    opening.agents = MAX(script->agents, 1);
    opening.pixel_history = MAX(script->pixel_history, 1);
    opening.level_history = MAX(script->level_history, 1);
    Error err;
    const RondoEnv *env = script->fault == FAULT_CANNOT_SAVE ? &forgetting : &saving;
    Task *task = task_open(env, &(Config){0}, NULL, 0, &err);
    CHECK(task);
    return task;
}
