// Whole runs, with a learner and actors, through the CUDA back end on the emulated card.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define CARTPOLE                                                                       \
    "cartpole-dqn run.device=cuda run.steps=10000 eval.every=5%% eval.episodes=10 "    \
    "net.hidden=32,32 algo.batch=32 algo.lr=0.01 algo.updates=8 algo.target_every=16 " \
    "algo.n_step=8 algo.epsilon_steps=50%% algo.reward_scale=0.1"
#define BRIEF "snake run.device=cuda run.steps=2560 net.hidden=32 algo.batch=32 eval.episodes=0"
#define ONE_UPDATE "snake run.steps=1024 algo.updates=1 eval.episodes=0 "
#define LARGE ONE_UPDATE "net.hidden=256,256 run.tf32=false" // the emulated tiles are slow

static int train_reference(void **state) {
    (void)state;
    run_expecting(0, "rondo train " BRIEF " --run-dir reference --actors 1");
    return 0;
}

static void assert_trained_on(const char *run, const char *device) {
    run_expecting(0, "grep -qx 'device = %s' %s/config.ini", device, run);
    run_expecting(0, "grep -q '\"device\": \"%s\"' %s/summary.json", device, run);
    assert_true(summary_number(run, "updates") > 0);
}

static void assert_repeats_reference(const char *run) {
    assert_int_equal(tensors_hash(run, "policy.safetensors"),
                     tensors_hash("reference", "policy.safetensors"));
}

// An untrained policy lasts about 10 steps, and a random one 22.
TEST(cartpole_is_learned) {
    const char *said = run_expecting(0, "EMULATED_CUDA_COUNTS=counts.jsonl rondo train " CARTPOLE
                                        " --run-dir learned");
    assert_contains(said, "memory on the device: ");
    assert_null(strstr(said, "pinned"));
    assert_trained_on("learned", "cuda:0");
    assert_true(eval_number("learned --episodes 30", "mean_return") > 150);

    // The run's clock is the host's, and the time at work comes from the card's events.
    double busy = summary_number("learned", "learner_busy");
    assert_true(busy > 0 && busy <= 1);
    json_t *lines = json_lines(".", "counts.jsonl");
    assert_int_equal(json_array_size(lines), 1);
    const json_t *counts = json_array_get(lines, 0);
    assert_int_equal(number_in(counts, "faults"), 0);
    double eager = summary_number("learned", "updates") - number_in(counts, "graph_launches");
    assert_in_range((int64_t)eager, 0, 2); // before the update is recorded
    json_decref(lines);
}

TEST(actors_and_stream_order_do_not_change_the_result) {
    run_expecting(0, "EMULATED_CUDA_ORDER=oldest rondo train " BRIEF " --run-dir many --actors 3");
    assert_repeats_reference("many");
}

TEST(graphs_do_not_change_the_result_and_tf32_does) {
    const char *said = run_expecting(0, "rondo train " BRIEF " run.graphs=false --run-dir eager");
    assert_contains(said, "no graphs");
    assert_repeats_reference("eager");
    said = run_expecting(0, "rondo train " BRIEF " run.tf32=false --run-dir fp32");
    assert_contains(said, "FP32");
    assert_true(tensors_hash("fp32", "policy.safetensors") !=
                tensors_hash("reference", "policy.safetensors"));
}

TEST(a_replay_in_pinned_memory_is_announced_and_changes_nothing) {
    const char *said =
        run_expecting(0, "EMULATED_CUDA_MEMORY=200000000 rondo train " BRIEF " --run-dir pinned");
    assert_contains(said, "lives in pinned host memory");
    assert_repeats_reference("pinned");
}

TEST(a_run_resumes_with_its_replay_in_either_memory) {
    run_expecting(0, "rondo train " BRIEF " run.horizon=2560 run.steps=1500 --run-dir parts");
    run_expecting(0, "EMULATED_CUDA_MEMORY=200000000 rondo train --run-dir parts run.steps=2000");
    run_expecting(0, "rondo train --run-dir parts run.steps=2560 run.checkpoint_seconds=0");
    assert_trained_on("parts", "cuda:0");
    assert_repeats_reference("parts");
}

static void assert_arithmetic(const char *run, const char *name) {
    run_expecting(0, "grep -q '\"arithmetic\": \"%s\"' %s/summary.json", name, run);
}

#define TWO_LAYERS BRIEF " net.hidden=32,32 algo.updates=2 run.horizon=2560 "

TEST(a_fault_in_mma_sends_a_run_to_the_plain_path_for_good) {
    const char *said = run_expecting(0, "EMULATED_CUDA_MMA_FAULT=1 rondo train " TWO_LAYERS
                                        "run.steps=1500 --run-dir faulty");
    assert_contains(said,
                    "differs from the plain path on integers. This run takes the slower plain");
    assert_arithmetic("faulty", "plain");
    said = run_expecting(0, "rondo train --run-dir faulty run.steps=2000");
    assert_null(strstr(said, "bits will differ"));
    assert_arithmetic("faulty", "plain");

    run_expecting(0, "rondo train " TWO_LAYERS "run.steps=1500 --run-dir sound");
    assert_arithmetic("sound", "tensor cores");
    said = run_expecting(0, "EMULATED_CUDA_MMA_FAULT=1 rondo train --run-dir sound run.steps=2000");
    assert_contains(said, "bits will differ");
    assert_arithmetic("sound", "plain");
}

TEST(an_update_too_large_for_the_card_names_the_setting) {
    const char *said = run_expecting(
        EXIT_BAD_INPUT, "EMULATED_CUDA_MEMORY=60000000 rondo train " BRIEF " net.hidden=2048,2048");
    assert_contains(said, "lower algo.batch or net.hidden");
}

TEST(a_card_is_picked_by_number) {
    run_expecting(0, "EMULATED_CUDA_CARDS=2 rondo train " BRIEF " run.device=cuda:1 --run-dir two");
    assert_trained_on("two", "cuda:1");
}

TEST(auto_takes_the_gpu_only_for_a_large_update) {
    const char *said = run_expecting(0, "rondo train " ONE_UPDATE "--run-dir small");
    assert_contains(said, "run.device=auto chose cpu: an update has 1.1M multiply-adds");
    assert_trained_on("small", "cpu");
    said = run_expecting(0, "rondo train " LARGE " --run-dir large");
    assert_contains(said, "run.device=auto chose cuda:0: an update has 22.1M multiply-adds");
    assert_trained_on("large", "cuda:0");
}

TEST(auto_says_why_it_fell_back) {
    const char *said = run_expecting(0, "EMULATED_CUDA_CARDS=0 rondo train " LARGE " --run-dir no");
    assert_contains(said, "suits a GPU, but the NVIDIA driver finds no card");
    assert_trained_on("no", "cpu");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cartpole_is_learned),
        cmocka_unit_test(actors_and_stream_order_do_not_change_the_result),
        cmocka_unit_test(graphs_do_not_change_the_result_and_tf32_does),
        cmocka_unit_test(a_replay_in_pinned_memory_is_announced_and_changes_nothing),
        cmocka_unit_test(a_run_resumes_with_its_replay_in_either_memory),
        cmocka_unit_test(a_fault_in_mma_sends_a_run_to_the_plain_path_for_good),
        cmocka_unit_test(an_update_too_large_for_the_card_names_the_setting),
        cmocka_unit_test(a_card_is_picked_by_number),
        cmocka_unit_test(auto_takes_the_gpu_only_for_a_large_update),
        cmocka_unit_test(auto_says_why_it_fell_back),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
