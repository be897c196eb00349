// PettingZoo environments: each agent's records, refusals, and runs with a critic on state().
#include <stdio.h>
#include <stdlib.h>

#include "actor/env/python/python.h"
#include "actor/rollout/env_runner.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/data/segment.h"
#include "common/policy/policy_file.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

enum { ENVS = 3, STEPS = 90, MOVE_EVERY = 13 };

static bool choose_allowed(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    int choices = spaces_choice_count(context);
    for (const int *row = batch->rows; row < batch->rows + batch->count; row++) {
        int choice = (int)rng_below(batch->draws[*row], (uint32_t)choices);
        while (!batch->mask[*row * choices + choice]) choice = (choice + 1) % choices;
        ((int32_t *)batch->actions)[*row] = choice;
    }
    return true;
}

static void write_numbers(FILE *diary, const uint8_t *data, int count, FieldType type) {
    for (int i = 0; i < count; i++) {
        float value = data[i];
        if (type == FIELD_F32) memcpy(&value, data + i * sizeof value, sizeof value);
        fprintf(diary, "%c%.17g", i ? ',' : '[', value);
    }
    fputc(']', diary);
}

static void write_records(FILE *diary, Buffer *records, const Spaces *spaces) {
    RecordLayout layout = record_layout(spaces);
    for (size_t at = 0; at < records->size; at += (size_t)layout.bytes) {
        const uint8_t *record = (const uint8_t *)records->data + at;
        RecordHeader header;
        int32_t action;
        memcpy(&header, record, sizeof header);
        memcpy(&action, record + layout.action, sizeof action);
        fprintf(diary, "{\"stream\":%d,\"kind\":%u,\"reward\":%.17g,\"action\":%d,\"mask\":",
                header.stream, header.kind, header.reward, action);
        write_numbers(diary, record + layout.mask, spaces_choice_count(spaces), FIELD_U8);
        for (int f = 0; f < spaces->field_count; f++) {
            const Field *field = &spaces->fields[f];
            fputs(f ? "," : ",\"frames\":[", diary);
            write_numbers(diary, record + layout.frames[f], field_frame_size(field), field->type);
        }
        fputs("]}\n", diary);
    }
    records->size = 0;
}

static uint64_t seed_of(int env, uint32_t episode) { return 1000u * (uint32_t)env + episode; }

static void begin_episode(EnvRunner *runner, int env, uint32_t number) {
    env_runner_plan(runner, env, number, seed_of(env, number));
}

static void finish_episodes(EnvRunner *runner, FILE *diary) {
    Error err;
    for (int env = 0; env < ENVS; env++) {
        Episode episode = env_runner_episodes(runner)[env];
        if (episode.due) continue;
        float results[EPISODE_METRICS + 1] = {0};
        assert_ok(env_runner_finish(runner, results, env, &err), err);
        fprintf(diary, "{\"env\":%d,\"seed\":%d,\"return\":%.9g,\"metric\":%.9g}\n", env,
                (int)seed_of(env, episode.number), results[EPISODE_RETURN],
                results[EPISODE_METRICS]);
        begin_episode(runner, env, episode.number + 1);
    }
    assert_ok(env_runner_reset(runner, &err), err);
}

// Goes on from the state of `old`, if there is one, which it closes.
static EnvRunner *take_over(const Task *task, EnvRunner *old, Buffer *records) {
    Error err;
    EnvRunner *runner = env_runner_open(task, &(EnvRunnerSetup){.envs = ENVS}, NULL, &err);
    assert_ok(runner, err);
    if (old) {
        Buffer state = {0};
        bool lost = false;
        assert_ok(env_runner_save(old, &state, &err), err);
        assert_ok(env_runner_load(runner, &lost, state.data, state.size, &err), err);
        assert_false(lost);
        buffer_free(&state);
        env_runner_close(old);
    }
    env_runner_attach(runner, NULL, records);
    for (int env = 0; !old && env < ENVS; env++) begin_episode(runner, env, 0);
    assert_ok(env_runner_reset(runner, &err), err);
    return runner;
}

static void write_diary(const char *file, const char *name, const char *settings) {
    Config config = {0};
    Error err;
    assert_ok(config_parse(&config, settings, strlen(settings), "", &err), err);
    const RondoEnv *env = python_env(name, &config, NULL, 0, &err);
    Task *task = env ? task_open(env, &config, NULL, 0, &err) : NULL;
    assert_ok(task, err);
    assert_false(task->spec.flags & RONDO_UNREPEATABLE);
    FILE *diary = fopen(scratch_path(file).text, "w");
    assert_non_null(diary);
    Buffer records = {0};
    EnvRunner *runner = NULL;
    for (uint64_t step = 0; step < STEPS; step++) {
        if (step % MOVE_EVERY == 0) runner = take_over(task, runner, &records);
        const Spaces *spaces = env_runner_spaces(runner);
        for (int i = 0; i < ENVS; i++) {
            env_runner_set_draws(runner, i, rng_split(step + 1, (uint64_t)i));
            uint32_t next = env_runner_episodes(runner)[i].number + 1;
            if (step > STEPS / 2) env_runner_announce_seed(runner, i, seed_of(i, next));
        }
        assert_ok(env_runner_step(runner, (Chooser){choose_allowed, spaces}, &err), err);
        write_records(diary, &records, spaces);
        finish_episodes(runner, diary);
    }
    assert_int_equal(fclose(diary), 0);
    buffer_free(&records);
    env_runner_close(runner);
    task_close(task);
    config_free(&config);
}

TEST(each_agents_records_equal_those_of_a_plain_loop_through_saves_and_loads) {
    write_diary("relay", "pettingzoo:teams", "[env]\nagent_id=true\n[net]\ncritic_state=true\n");
    write_diary("table", "pettingzoo:teams:Table", "[env]\nhistory=3\n");
    write_diary("grid", "pettingzoo:pettingzoo.classic.tictactoe_v3", "[env]\nscreen_height=8\n");
    assert_contains(run_expecting(0, "python -m plain_teams teams:Relay=relay teams:Table=table "
                                     "pettingzoo.classic.tictactoe_v3:env=grid"),
                    "the same");
}

TEST(what_cannot_be_trained_on_is_refused_with_the_cause) {
    assert_contains(run_expecting(0, "env PYTHONPATH=\"$PYTHONPATH:" SOURCE_DIR "/tools/python\" "
                                     "python -B -m team_refusals"),
                    "all refused");
    assert_contains(run_expecting(2, "rondo train dqn net.critic_state=true"), "net.critic_state");
    assert_contains(run_expecting(2, "rondo train ppo net.critic_state=true"),
                    "net.critic_state needs a PettingZoo environment's state()");
}

#define RELAY                                                                                   \
    "mappo env.name=pettingzoo:teams env.agent_id=true run.steps=3072 run.shards=2 run.envs=4 " \
    "run.rollout=8 "                                                                            \
    "run.device=cpu run.threads=1 net.hidden=16 algo.batch=64 algo.epochs=4 algo.gamma=0.1 "    \
    "algo.lr=0.003 eval.every=100%% eval.episodes=2 run.log_rounds=1 run.checkpoint_seconds=0.01"

TEST(a_critic_learns_from_the_state_with_the_same_bits_through_a_kill) {
    run_expecting(0, "rondo train " RELAY " --run-dir whole --actors 1");
    json_t *lines = json_lines("whole", "metrics.jsonl");
    double explained = 0; // no observation says anything of the prize
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *value = json_object_get(json_array_get(lines, i), "explained_variance");
        if (value) explained = json_number_value(value);
    }
    json_decref(lines);
    assert_true(explained > 0.9);

    Address address = unique_address();
    Process learner = process_start("learner " RELAY " --run-dir killed --listen %s", address.text);
    Process actor =
        process_start("actor --threads 1 --connect %s --allow-env pettingzoo:teams", address.text);
    EVENTUALLY(latest_steps("killed") >= 512);
    process_kill(&actor);
    process_kill(&learner);
    assert_true(latest_steps("killed") < 3072);
    run_expecting(0, "rondo train " RELAY " --run-dir killed --actors 1");
    assert_same_tensors("whole", "killed");

    PolicyFile file;
    Error err;
    assert_ok(policy_file_read(&file, run_file("whole", "policy.safetensors").text, &err), err);
    assert_int_equal(file.spec.spaces.field_count, 2);
    assert_string_equal(file.spec.spaces.fields[1].name, "agent_id");
    assert_non_null(json_object_get(json_object_get(file.provenance, "modules"), "teams"));
    policy_file_free(&file);
    run_expecting(0, "rondo record whole env.fault=stateless -o relay.png --steps 3");
    assert_contains(run_expecting(2, ELSEWHERE "rondo eval whole"),
                    "add --allow-env pettingzoo:teams");
}

TEST(check_env_passes_a_sound_one) {
    assert_contains(run_expecting(0, "rondo check-env pettingzoo:teams:Table --steps 30"),
                    "ok       save and load");
}

int main(void) {
    CHECK(setenv("PYTHONPATH", SOURCE_DIR "/tests/python", 1) == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_agents_records_equal_those_of_a_plain_loop_through_saves_and_loads),
        cmocka_unit_test(what_cannot_be_trained_on_is_refused_with_the_cause),
        cmocka_unit_test(a_critic_learns_from_the_state_with_the_same_bits_through_a_kill),
        cmocka_unit_test(check_env_passes_a_sound_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
