// The payloads that the learner sends, as far as an actor takes them. A shard's state comes by way
// of the learner from any other actor.

#include "actor/env/registry.h"
#include "actor/rollout/shard.h"
#include "common/data/segment.h"
#include "common/policy/handshake.h"
#include "tests/fuzz/wire_parts.h"
#include "tests/support/scripted_env.h"
#include "tests/unit/policy/examples.h"

enum { MAX_TASKS = 32, ROUNDS = 2 };

static const ShardSetup SHARD = {.seed = 1, .envs = 2, .rollout = 4};

static Task *open_task(const Config *config) {
    const char *name = config_get(config, "env.name");
    Error err;
    const RondoEnv *env = env_find(name ? name : "", &err);
    return env ? task_open(env, config, NULL, 0, &err) : NULL;
}

bool run_handshake(Blob *input) {
    Handshake handshake;
    Error err;
    Task *task = handshake_decode(&handshake, input, &err) ? open_task(&handshake.env) : NULL;
    if (task) {
        CHECK(env_runner_state_bytes(task, handshake.envs) > 0);
        shard_close(shard_open(task, &SHARD, NULL, 0, NULL, &err));
        task_close(task);
    }
    handshake_free(&handshake);
    return task != NULL;
}

// Calls `use` for each built-in environment that opens with its defaults.
static void for_each_builtin(void (*use)(Task *task)) {
    for (const RondoEnv *const *env = builtin_envs; *env; env++) {
        Config config = {0};
        config_set(&config, "env.name", (*env)->name, "");
        Task *task = open_task(&config);
        if (task) use(task);
        config_free(&config);
    }
}

static void seed_handshake_of(Task *task) {
    Error err;
    Handshake handshake = {.env = task->resolved, .envs = 2, .env_timeout = 1};
    seed_add_blob(handshake_encode(&handshake, &err));
    task_close(task);
}

void seed_handshake(void) { for_each_builtin(seed_handshake_of); }

// The input is an Exploration, as it comes with the weights, and a plan.
bool run_plan(Blob *input) {
    Reader reader = reader_of_blob(input);
    Exploration exploration;
    reader_copy(&reader, &exploration, sizeof exploration);
    if (reader.overrun) return false;
    Blob *bytes = blob_slice(input, reader.next, reader.left);
    RunPlan plan;
    Error err;
    bool accepted =
        run_plan_decode(&plan, bytes, &err) && try_acting(&plan.policy, NULL, &exploration);
    blob_release(&bytes);
    return accepted;
}

void seed_plan(void) {
    Blob *plan = run_plan_encode(&(RunPlan){1, 2, 3, 1, 100, 4, 50, .policy = example_policy(2)});
    Buffer seed = {0};
    buffer_add(&seed, &(Exploration){.epsilon = 0.5f}, sizeof(Exploration));
    buffer_add(&seed, plan->data, plan->size);
    seed_add_buffer(&seed);
    blob_release(&plan);
}

// States ------------------------------------------------------------------------------------------

static Task *tasks[MAX_TASKS];
static int task_count;

static void add_task(Task *task) {
    CHECK(task && task_count < MAX_TASKS);
    tasks[task_count++] = task;
}

static void open_tasks(void) {
    static const Script turns = {.agents = 3, .pixel_history = 2, .past = 1, .masked = true};
    if (task_count > 0) return;
    add_task(scripted_task(&turns));
    for_each_builtin(add_task);
}

// Takes the first allowed choice from a drawn one on, or a bound. So it needs no network.
static bool choose_by_draw(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    const Spaces *spaces = context;
    const ActionSpace *space = &spaces->actions;
    for (int i = 0; i < batch->count; i++) {
        int row = batch->rows[i], first = row * spaces_choice_count(spaces);
        for (int part = 0; part < space->count; first += space->choices[part++]) {
            uint64_t draw = batch->draws[row] >> part;
            int at = row * space->count + part;
            if (space->continuous) {
                ((float *)batch->actions)[at] = draw & 1 ? space->low[part] : space->high[part];
                continue;
            }
            int choice = (int)(draw % (uint64_t)space->choices[part]);
            while (space->masked && !batch->mask[first + choice])
                choice = (choice + 1) % space->choices[part];
            ((int32_t *)batch->actions)[at] = choice;
        }
        batch->log_probs[row] = 0;
    }
    return true;
}

// Plays on, and appends the state that this leads to.
static bool play(Buffer *state, EnvRunner *runner) {
    Buffer records = {0};
    float results[EPISODE_METRICS + SPACES_MAX_METRICS];
    Chooser chooser = {choose_by_draw, env_runner_spaces(runner)};
    Error err;
    env_runner_attach(runner, NULL, &records);
    bool ok = env_runner_reset(runner, &err);
    for (int step = 0; ok && step < ROUNDS * SHARD.rollout; step++) {
        for (int env = 0; env < SHARD.envs; env++)
            env_runner_set_draws(runner, env, step * 2 + env);
        ok = env_runner_step(runner, chooser, &err);
        for (int env = 0; ok && env < SHARD.envs; env++) {
            if (env_runner_episodes(runner)[env].due) continue;
            ok = env_runner_finish(runner, results, env, &err);
            env_runner_plan(runner, env, 1, (uint64_t)step);
        }
        ok = ok && env_runner_reset(runner, &err);
    }
    ok = ok && env_runner_save(runner, state, &err);
    buffer_free(&records);
    return ok;
}

static EnvRunner *open_env_runner(const Task *task) {
    Error err;
    EnvRunner *runner =
        env_runner_open(task, &(EnvRunnerSetup){RONDO_TRAINING, .envs = SHARD.envs}, NULL, &err);
    CHECK(runner);
    return runner;
}

// The input is a byte that chooses the environment, and a state. A shard needs a policy to step,
// and some spaces have none, so the steps are taken by an env runner that has loaded the same
// bytes.
bool run_state(Blob *input) {
    open_tasks();
    Reader reader = reader_of_blob(input);
    const Task *task = tasks[reader_byte(&reader) % task_count];
    Error err;
    Shard *shard =
        reader.left ? shard_open(task, &SHARD, reader.next, reader.left, NULL, &err) : NULL;
    if (!shard) return false;
    shard_close(shard);

    EnvRunner *runner = open_env_runner(task);
    Buffer after = {0};
    bool lost;
    CHECK(env_runner_load(runner, &lost, reader.next, reader.left, &err));
    bool played = !lost && play(&after, runner);
    CHECK(!played || (int64_t)after.size <= env_runner_state_bytes(task, SHARD.envs));
    buffer_free(&after);
    env_runner_close(runner);
    return played;
}

void seed_state(void) {
    open_tasks();
    for (int i = 0; i < task_count; i++) {
        Buffer seed = {0};
        buffer_add(&seed, &(uint8_t){(uint8_t)i}, 1);
        EnvRunner *runner = open_env_runner(tasks[i]);
        for (int env = 0; env < SHARD.envs; env++) env_runner_plan(runner, env, 0, (uint64_t)env);
        CHECK(play(&seed, runner));
        env_runner_close(runner);
        seed_add_buffer(&seed);
    }
}
