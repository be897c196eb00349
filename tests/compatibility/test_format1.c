// Checkpoint format 1, with its flat arrays, is converted to named tensors as it is read.
#include <stdlib.h>

#include "common/policy/policy_file.h"
#include "learner/checkpoint/format1.h"
#include "tests/compatibility/resumed.h"

#define RUNS RELEASES "/0.1.0/runs/"
#define STATE "checkpoint/state-000002"

static Error err;

static Buffer read_file(const char *run, const char *name) {
    Buffer file = {0};
    assert_ok(file_read(&file, path_join(run, name).text, 1 << 20, &err), err);
    return file;
}

static int format_of(const char *run, const char *name) {
    Buffer file = read_file(scratch_path(run).text, name);
    int format = (uint8_t)file.data[8];
    buffer_free(&file);
    return format;
}

static void *piece_bytes(const StateList *list, const StatePiece *piece) {
    if (piece->place == STATE_DEVICE) return fetch(list->device, piece->data, piece->bytes);
    return memcpy(malloc(piece->bytes), piece->data, piece->bytes);
}

// Reads the file with no help from the converter. Today's arrays have the order and padding that
// those of 0.1.0 had, so each must come back byte for byte.
static void assert_holds_flat_arrays(const StateList *list, const char *run) {
    Buffer file = read_file(run, STATE);
    Reader reader = reader_of(file.data + 16, file.size - 16);
    size_t bytes;
    reader_sized(&reader, &bytes); // the settings
    reader_sized(&reader, &bytes); // the description
    reader_u64(&reader);           // the length of what follows
    assert_int_equal(reader_u64(&reader), list->count);
    for (int i = 0; i < list->count; i++) {
        char name[STATE_NAME_SIZE];
        const char *text = reader_sized(&reader, &bytes);
        text_format(name, sizeof name, "%.*s", (int)bytes, text);
        const void *stored = reader_sized(&reader, &bytes);
        const StatePiece *piece = state_find(list, name);
        assert_true(piece && piece->bytes == bytes);
        void *loaded = piece_bytes(list, piece);
        if (memcmp(loaded, stored, bytes) != 0) fail_msg("%s: %s differs", run, name);
        free(loaded);
    }
    buffer_free(&file);
}

static void assert_is_policy_file(const Version *version, const char *run, const char *name) {
    PolicyFile file;
    assert_ok(policy_file_read(&file, path_join(run, name).text, &err), err);
    assert_int_equal(version->weights->size, policy_weight_count(&file.spec) * sizeof(float));
    assert_memory_equal(version->weights->data, file.weights, version->weights->size);
    policy_file_free(&file);
}

static int best_policies_compared;

static void check_in_place(const char *run) {
    if (!text_starts_with(run, RUNS)) return; // later releases have format 2
    Resumed resumed;
    resumed_open(&resumed, run);
    const Snapshot *snapshot = &resumed.resume.snapshot;
    assert_holds_flat_arrays(trainer_state(resumed.trainer), run);
    assert_is_policy_file(versions_newest(&snapshot->versions), run, "policy.safetensors");
    // The last evaluation came after the checkpoint, and may have found a better policy.
    json_t *summary = json_load_file(path_join(run, "summary.json").text, 0, NULL);
    if (number_in(json_object_get(summary, "best_evaluation"), "steps") ==
        (double)snapshot->run_stats.best.steps) {
        assert_is_policy_file(&snapshot->best_policy.best, run, "best.safetensors");
        best_policies_compared++;
    }
    json_decref(summary);
    resumed_close(&resumed);
}

TEST(every_tensor_target_and_moment_is_in_its_place) {
    for_each_released("runs/*", check_in_place);
    assert_true(best_policies_compared > 0);
}

static void flatten(Buffer *out, const StateList *list) {
    out->size = 0;
    buffer_add_u64(out, (uint64_t)list->count);
    for (const StatePiece *piece = list->pieces; piece < list->pieces + list->count; piece++) {
        void *data = piece_bytes(list, piece);
        buffer_add_sized(out, piece->name, strlen(piece->name));
        buffer_add_sized(out, data, piece->bytes);
        free(data);
    }
    buffer_add_u64(out, 0);
}

#define MAPS                                                                          \
    "env.name=uav env.task=coverage env.city_width=8 env.city_height=8 env.drones=1 " \
    "env.budget=10-20 env.global_pool=1 env.local_size=7 "

// Networks that no stored run has. The converter and the model code must agree on them too.
TEST(the_converter_finds_the_shapes_of_any_network) {
    static const char *const cases[] = {
        "algo.name=dqn algo.dueling=true net.hidden=none " MAPS
        "'net.encoder=Conv 2X2x3 SAME stride 2 tanh,avgpool 2x1, conv 3x1, local : none'",
        "algo.name=ppo net.critic_hidden=3,2 net.layer_norm=true " MAPS
        "'net.encoder=local: maxpool 2, conv 2x2 same valid, global: conv 5x3 stride 3,'",
        "algo.name=impala env.name=trading env.candles=3000 env.window=16 env.episode=24 "
        "net.encoder=auto",
        "algo.name=sac algo.critics=3 env.name=reacher env.pixels=8 env.frame_stack=2 "
        "net.encoder=auto replay.capacity=64 replay.start=64",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char run[16];
        text_format(run, sizeof run, "shapes%d", i);
        run_expecting(0,
                      "rondo train --run-dir %s --page off --actors 1 run.device=cpu run.steps=16 "
                      "run.shards=1 run.envs=1 run.rollout=16 eval.episodes=0 net.hidden=5,4 "
                      "algo.batch=16 %s",
                      run, cases[i]);
        Resumed resumed;
        resumed_open(&resumed, scratch_path(run).text);
        Snapshot *snapshot = &resumed.resume.snapshot;
        Buffer wanted = {0};
        state_save(trainer_state(resumed.trainer), &wanted);
        flatten(&snapshot->trainer, trainer_state(resumed.trainer));
        snapshot->policy = NULL;
        assert_true(format1_convert(snapshot));
        assert_int_equal(snapshot->trainer.size, wanted.size);
        assert_memory_equal(snapshot->trainer.data, wanted.data, wanted.size);
        assert_ok(snapshot_unpack(snapshot, &resumed.experiment.shape,
                                  trainer_policy(resumed.trainer), &err),
                  err);
        buffer_free(&wanted);
        resumed_close(&resumed);
    }
}

// The checksum is made right again, so only the converter can notice.
TEST(arrays_that_do_not_fit_the_settings_are_refused) {
    static const char *const forgeries[][2] = {
        {"hidden = 8", "hidden = 9"},
        {"hidden = 8", "hidden = 0"},
        {"critics = 3", "critics = 2"},
        {"layer_norm = true", "layer_norm = nope"},
        {"encoder = none\nhidden = 8", "hidden = 1073741824,99999"}};
    for (int i = 0; i < COUNT_OF(forgeries); i++) {
        Buffer file = read_file(RUNS "sac-swingup", STATE);
        size_t length = strlen(forgeries[i][0]);
        char *text = memmem(file.data, file.size, forgeries[i][0], length);
        assert_non_null(text);
        memcpy(text, forgeries[i][1], length);
        file.size -= sizeof(uint64_t);
        envelope_end(&file);
        Snapshot snapshot;
        assert_int_equal(snapshot_decode(&snapshot, file.data, file.size, &err), ENVELOPE_DAMAGED);
        snapshot_free(&snapshot);
        buffer_free(&file);
    }
}

TEST(a_run_may_hold_a_checkpoint_of_each_format) {
    run_expecting(0, "cp -r '" RUNS "sac-swingup' direct");
    run_expecting(0, "cp -r direct mixed");
    run_expecting(0, "rondo train --run-dir mixed run.steps=512");
    assert_int_equal(format_of("mixed", STATE), 1);
    assert_int_equal(format_of("mixed", "checkpoint/state-000003"), 2);
    run_expecting(0, "cp -r mixed damaged");
    run_expecting(0, "truncate -s -1 damaged/checkpoint/state-000003");

    run_expecting(0, "rondo train --run-dir direct run.steps=640");
    assert_contains(run_expecting(0, "rondo train --run-dir mixed run.steps=640"),
                    "resuming after 512 steps");
    assert_contains(run_expecting(0, "rondo train --run-dir damaged run.steps=640"),
                    "resuming after 448 steps");
    uint64_t wanted = tensors_hash("direct", "policy.safetensors");
    assert_true(tensors_hash("mixed", "policy.safetensors") == wanted);
    assert_true(tensors_hash("damaged", "policy.safetensors") == wanted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tensor_target_and_moment_is_in_its_place),
        cmocka_unit_test(the_converter_finds_the_shapes_of_any_network),
        cmocka_unit_test(arrays_that_do_not_fit_the_settings_are_refused),
        cmocka_unit_test(a_run_may_hold_a_checkpoint_of_each_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
