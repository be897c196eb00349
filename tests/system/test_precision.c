// run.precision=bf16 keeps a run's promises, and is never ignored.
#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define BF16 " run.precision=bf16 "
#define WITHOUT_AMX "RONDO_ISA=portable "
// Rounds of 64 steps and one update.
#define SAC                                                                         \
    "pendulum-sac run.device=cpu net.hidden=128,128 algo.batch=128 algo.updates=1 " \
    "replay.start=128 replay.capacity=2_000 eval.episodes=0 run.log_rounds=1 run.horizon=640 "

static Arithmetic best(void) { return cpu_best_bf16(cpu_best_isa()); }

static void assert_arithmetic(const char *run, Arithmetic arithmetic) {
    run_expecting(0, "grep '\"arithmetic\": \"%s\"' %s/summary.json",
                  cpu_arithmetic_name(arithmetic), run);
}

static uint64_t policy_hash(const char *run) { return tensors_hash(run, "policy.safetensors"); }

TEST(bf16_changes_the_bits_and_threads_do_not) {
    run_expecting(0, "rondo train " SAC "run.steps=640 --run-dir plain");
    assert_arithmetic("plain", ARITHMETIC_FP32);
    for (int threads = 1; threads <= 3; threads++)
        run_expecting(0, "rondo train " SAC BF16 "run.steps=640 run.threads=%d --run-dir on%d",
                      threads, threads);
    assert_arithmetic("on1", best());
    assert_true(policy_hash("on1") != policy_hash("plain"));
    assert_true(policy_hash("on1") == policy_hash("on2"));
    assert_true(policy_hash("on1") == policy_hash("on3"));
    assert_contains(run_expecting(2, "rondo train --run-dir plain" BF16),
                    "cannot resume with run.precision=bf16");
    assert_contains(run_expecting(2, "rondo train " SAC "run.steps=640 --run-dir on1"),
                    "cannot resume with run.precision=fp32");
}

TEST(a_killed_run_resumes_to_the_same_bits) {
    Address address = unique_address();
    Process actor = process_start("actor --connect %s --threads 1", address.text);
    Process learner = process_start("learner " SAC BF16 "run.steps=1e12 run.checkpoint_seconds=0 "
                                    "--run-dir killed --listen %s",
                                    address.text);
    // Checkpoints are numbered, and each of these follows at least one more round.
    EVENTUALLY(run_expecting(0, "find . -path './killed/checkpoint/state-*' ! -name '*.part' "
                                "! -name 'state-00000[0-4]'")[0]);
    process_kill(&learner);
    process_kill(&actor);
    double steps = latest_steps("killed") + 640;
    const char *said = run_expecting(0, "rondo train --run-dir killed run.steps=%.0f", steps);
    assert_contains(said, "resuming after");
    assert_null(strstr(said, "resuming after 0 steps"));
    assert_null(strstr(said, "will differ"));
    run_expecting(0, "rondo train " SAC BF16 "run.steps=%.0f --run-dir calm", steps);
    assert_true(policy_hash("killed") == policy_hash("calm"));
}

TEST(pairs_resume_anywhere_with_the_same_bits) {
    assert_contains(
        run_expecting(0, WITHOUT_AMX "rondo train " SAC BF16 "run.steps=192 --run-dir moved"),
        "run.precision=bf16 is slower than fp32 here");
    assert_null(strstr(run_expecting(0, "rondo train --run-dir moved run.steps=320"), "differ"));
    assert_arithmetic("moved", ARITHMETIC_BF16_PAIRS);
    run_expecting(0, WITHOUT_AMX "rondo train " SAC BF16 "run.steps=320 --run-dir stayed");
    assert_true(policy_hash("moved") == policy_hash("stayed"));
}

TEST(a_run_that_loses_amx_goes_on_in_pairs_and_says_so) {
    if (best() != ARITHMETIC_BF16_AMX) skip();
    run_expecting(0, "rondo train " SAC BF16 "run.steps=192 --run-dir lost");
    assert_contains(run_expecting(0, WITHOUT_AMX "rondo train --run-dir lost run.steps=256"),
                    "its arithmetic was \"bf16 AMX\", which is not available here; it goes on with "
                    "\"bf16 pairs\", so its bits will differ");
    assert_arithmetic("lost", ARITHMETIC_BF16_PAIRS);
}

TEST(it_is_refused_where_it_would_do_nothing) {
    assert_contains(run_expecting(2, "rondo train snake run.device=cuda" BF16),
                    "run.precision=bf16 is for the CPU");
    assert_contains(run_expecting(2, "rondo train snake net.hidden=16" BF16),
                    "run.precision=bf16 has no effect here");
    run_expecting(0, "cp -r '%s/tests/compatibility/releases/0.1.0/runs/dqn-snake' old",
                  SOURCE_DIR);
    assert_contains(run_expecting(2, "rondo train --run-dir old" BF16), "the run has fp32");
    assert_contains(run_expecting(2, "rondo bench updates --precision fp16"), "fp32 or bf16");
    assert_contains(run_expecting(2, "rondo bench peak --precision bf16"), "for bench updates");
}

TEST(the_presets_that_are_scored_in_bf16_have_a_layer_for_it) {
    static const char *const presets[] = {"pendulum-sac", "cartpole-dqn", "drq-small"};
    for (int i = 0; i < COUNT_OF(presets); i++)
        run_expecting(0, "rondo train %s run.device=cpu run.steps=1 eval.episodes=0" BF16,
                      presets[i]);
}

TEST(it_is_suggested_for_heavy_updates_on_a_cpu_that_gains) {
#define NO_UPDATE "rondo train pendulum-sac run.device=cpu run.steps=1 eval.episodes=0 "
#define HEAVY NO_UPDATE "net.hidden=256,256 algo.batch=256"
    const char *advice = "run.precision=bf16 should make the updates faster";
    assert_int_equal(strstr(run_expecting(0, HEAVY), advice) != NULL,
                     cpu_gains_by(cpu_best_isa(), best()));
    assert_null(strstr(run_expecting(0, WITHOUT_AMX HEAVY), advice));
    assert_null(strstr(run_expecting(0, NO_UPDATE), advice));
}

// With no lag and one update in a round, that update has the weights that the actors had. Its
// ratios differ from 1 only because the actors computed in fp32.
TEST(the_first_ratios_of_ppo_stay_near_one) {
    run_expecting(0, "rondo train pendulum-ppo run.device=cpu run.lag=0 run.shards=1 run.envs=8 "
                     "run.rollout=32 algo.batch=256 algo.epochs=1 algo.clip=0.02 algo.lr=0.003 "
                     "net.hidden=128,128 algo.normalize_observations=false run.steps=5120 "
                     "run.log_rounds=1 eval.episodes=0 --run-dir ratios" BF16);
    json_t *lines = json_lines("ratios", "metrics.jsonl");
    assert_int_equal(json_array_size(lines), 20);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        assert_true(number_in(json_array_get(lines, i), "clip_fraction") == 0);
        assert_true(number_in(json_array_get(lines, i), "kl") < 1e-5);
    }
    json_decref(lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bf16_changes_the_bits_and_threads_do_not),
        cmocka_unit_test(a_killed_run_resumes_to_the_same_bits),
        cmocka_unit_test(pairs_resume_anywhere_with_the_same_bits),
        cmocka_unit_test(a_run_that_loses_amx_goes_on_in_pairs_and_says_so),
        cmocka_unit_test(it_is_refused_where_it_would_do_nothing),
        cmocka_unit_test(the_presets_that_are_scored_in_bf16_have_a_layer_for_it),
        cmocka_unit_test(it_is_suggested_for_heavy_updates_on_a_cpu_that_gains),
        cmocka_unit_test(the_first_ratios_of_ppo_stay_near_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
