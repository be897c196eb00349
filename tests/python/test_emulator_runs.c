// Atari and DeepMind Control: their presets, in whole runs.
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define SMALL_NET "'net.encoder=conv 8x8 stride 8' net.hidden=16 run.device=cpu run.threads=1 "
#define BREAKOUT                                                              \
    "breakout " SMALL_NET                                                     \
    "run.shards=2 run.envs=1 run.rollout=16 run.horizon=1000 algo.updates=1 " \
    "replay.capacity=200 replay.start=100 run.log_rounds=1 eval.every=640 eval.episodes=1 "

TEST(breakout_reports_whole_games_and_resumes_to_the_same_bits) {
    run_expecting(0, "rondo train " BREAKOUT "run.steps=640 --run-dir whole --actors 1");
    run_expecting(0, "rondo train " BREAKOUT "run.steps=320 eval.episodes=0 --run-dir parts");
    run_expecting(0, "rondo train run.steps=640 --run-dir parts --allow-env atari:Breakout");
    assert_true(tensors_hash("whole", "policy.safetensors") ==
                tensors_hash("parts", "policy.safetensors"));

    // Lives end well before the first game does, and have no score.
    json_t *lines = json_lines("whole", "metrics.jsonl"), *line;
    size_t index, scoreless = 0;
    json_array_foreach(lines, index, line) {
        double episodes = number_in(line, "episodes");
        if (episodes < 1 || episodes >= 5) continue;
        assert_true(json_is_null(json_object_get(line, "score_mean")));
        scoreless++;
    }
    json_decref(lines);
    assert_true(scoreless > 0);
    assert_true(summary_number("whole", "score_mean") > summary_number("whole", "return_mean"));

    json_t *evaluations = json_lines("whole", "evaluations.jsonl");
    const json_t *game = json_array_get(evaluations, 0);
    assert_close(number_in(game, "mean_score"), number_in(game, "mean_return"), 0);
    json_decref(evaluations);
}

static double training_bytes(int capacity) {
    const char *said = run_expecting(
        0, "rondo train " BREAKOUT "run.steps=32 eval.episodes=0 replay.capacity=%d --run-dir r%d",
        capacity, capacity);
    const char *amount = strstr(said, ", training ");
    assert_non_null(amount);
    char *unit;
    double megabytes = strtod(amount + strlen(", training "), &unit);
    assert_true(text_starts_with(unit, " MB"));
    return 1e6 * megabytes;
}

TEST(breakout_keeps_a_step_in_7300_bytes) {
    double step = (training_bytes(12000) - training_bytes(2000)) / 10000;
    print_message("%.0f bytes a step\n", step);
    assert_true(step > 84 * 84 && step <= 7300);
}

TEST(the_other_atari_presets_train) {
    run_expecting(0, "rondo train atari-dqn env.name=atari:Tetris " SMALL_NET
                     "run.shards=1 run.rollout=8 run.steps=64 replay.capacity=100 replay.start=32 "
                     "algo.updates=2 eval.episodes=0 --run-dir dqn");
    assert_true(isfinite(summary_number("dqn", "loss")));
    run_expecting(0, "rondo train atari-ppo env.name=atari:Tetris " SMALL_NET
                     "run.shards=2 run.steps=256 eval.episodes=0 --run-dir ppo");
    assert_true(isfinite(summary_number("ppo", "policy_loss")));
    run_expecting(0, "rondo train breakout-small run.device=cpu run.threads=1 run.shards=1 "
                     "run.envs=2 run.steps=64 eval.episodes=0 --run-dir pqn");
    assert_true(summary_number("pqn", "loss") > 0);
}

TEST(drq_trains_from_real_pixels_without_a_display) {
    run_expecting(
        0,
        "env -u DISPLAY -u MUJOCO_GL rondo train dmc-drq " SMALL_NET
        "env.plain=true env.size=24 env.repeat=10 algo.batch=8 run.steps=100 replay.capacity=100 "
        "run.shards=1 run.rollout=20 algo.updates=10 replay.start=20 eval.episodes=0 --run-dir "
        "drq");
    assert_close(summary_number("drq", "length_mean"), 100, 0);
    assert_true(summary_number("drq", "return_mean") > 0);
    assert_true(summary_number("drq", "critic_loss") > 0);
}

TEST(a_size_without_pictures_is_refused) {
    static const char *const spellings[] = {"", "env.from_pixels=False"};
    for (int i = 0; i < COUNT_OF(spellings); i++)
        assert_contains(run_expecting(2,
                                      "rondo train sac env.name=dmc:cartpole_balance run.steps=1 "
                                      "eval.episodes=0 env.size=32 %s",
                                      spellings[i]),
                        "env.size has no effect without env.from_pixels=true");
}

TEST(the_small_drq_preset_trains_ten_critics) {
    run_expecting(0, "rondo train dmc-drq-small algo.critics=10 algo.target_critics=2 "
                     "run.device=cpu run.threads=1 run.envs=1 run.steps=48 algo.updates=2 "
                     "replay.capacity=100 replay.start=16 eval.episodes=0 --run-dir small");
    assert_true(summary_number("small", "critic_loss") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(breakout_reports_whole_games_and_resumes_to_the_same_bits),
        cmocka_unit_test(breakout_keeps_a_step_in_7300_bytes),
        cmocka_unit_test(the_other_atari_presets_train),
        cmocka_unit_test(drq_trains_from_real_pixels_without_a_display),
        cmocka_unit_test(a_size_without_pictures_is_refused),
        cmocka_unit_test(the_small_drq_preset_trains_ten_critics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
