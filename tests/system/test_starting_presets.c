// The presets dqn, pqn, ppo and sac fit themselves to an environment's spaces, or say which would.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define FAULTY " env.name=" BUILD_DIR "/plugins/faulty.so "
#define BRIEF " run.envs=2 run.rollout=4 run.steps=32 eval.episodes=0 algo.batch=4 "
#define EARLY " replay.start=8 algo.updates=1 "

TEST(each_trains_on_a_vector_and_a_picture_together) {
    run_expecting(0, "rondo train dqn" FAULTY BRIEF EARLY "env.side=10");
    assert_contains(run_expecting(0, "cat runs/dqn-faulty-1/config.ini"),
                    "encoder = picture: conv 16x3 relu\n");
    assert_contains(run_expecting(0, "cat runs/dqn-faulty-1/config.ini"), "capacity = 1000000\n");
    run_expecting(0, "rondo train ppo" FAULTY BRIEF "env.side=84 env.parts=2");
    assert_contains(run_expecting(0, "cat runs/ppo-faulty-1/config.ini"),
                    "picture: conv 32x8 stride 4 relu, conv 64x4 stride 2 relu, conv 64x3 relu\n");
    run_expecting(0, "rondo train sac" FAULTY BRIEF EARLY "env.continuous=true");
    assert_contains(run_expecting(0, "cat runs/sac-faulty-1/config.ini"), "encoder = none\n");
    run_expecting(0, "rondo train ppo env.name=uav" BRIEF);
    run_expecting(0, "rondo train dqn env.name=trading" BRIEF EARLY);
}

// Ten by ten is the size of MinAtar's games.
TEST(pqn_normalizes_its_convolutions_and_repeats_from_the_config) {
    const char *line = "rondo train pqn" FAULTY BRIEF "env.side=10 net.hidden=8 run.horizon=64";
    run_expecting(0, "%s --run-dir halves", line);
    run_expecting(0, "%s --run-dir halves run.steps=64", line);
    assert_contains(run_expecting(0, "cat halves/config.ini"),
                    "encoder = picture: conv 16x3 norm relu\n");
    run_expecting(0, "%s run.steps=64 'net.encoder=picture: conv 16x3' --run-dir written", line);
    run_expecting(0, "rondo train halves/config.ini --run-dir repeated");
    uint64_t hash = tensors_hash("halves", "policy.safetensors");
    assert_true(tensors_hash("written", "policy.safetensors") == hash);
    assert_true(tensors_hash("repeated", "policy.safetensors") == hash);
    assert_contains(run_expecting(2, "%s 'net.encoder=picture: conv 1x3'", line),
                    "at least 2 filters");
}

TEST(what_was_chosen_stays_through_a_resume_and_repeats_from_the_config) {
    const char *line = "rondo train dqn" FAULTY BRIEF EARLY "env.side=6 run.horizon=64";
    run_expecting(0, "%s --run-dir parts", line);
    run_expecting(0, "%s --run-dir parts run.steps=64", line);
    run_expecting(0, "rondo train parts/config.ini --run-dir whole");
    assert_true(tensors_hash("parts", "policy.safetensors") ==
                tensors_hash("whole", "policy.safetensors"));
    assert_contains(run_expecting(2, "%s --run-dir parts run.steps=64 net.encoder=none", line),
                    "cannot resume with net.encoder=none");
}

TEST(a_run_normalizes_if_the_policy_that_it_starts_from_did) {
    const char *line = "rondo train sac" BRIEF EARLY;
    run_expecting(0, "%s algo.normalize_observations=false --run-dir raw", line);
    run_expecting(0, "%s run.init=raw --run-dir later", line);
    assert_contains(run_expecting(0, "cat later/config.ini"), "normalize_observations = false\n");
    assert_contains(run_expecting(2, "%s run.init=raw algo.normalize_observations=true", line),
                    "it needs algo.normalize_observations=false");
}

TEST(unsuitable_actions_name_the_right_preset) {
    assert_contains(run_expecting(2, "rondo train dqn env.name=pendulum"), "preset sac or ppo");
    assert_contains(run_expecting(2, "rondo train pqn env.name=pendulum"), "pqn needs discrete");
    assert_contains(run_expecting(2, "rondo train sac env.name=snake"), "preset dqn or ppo");
    assert_contains(run_expecting(2, "rondo train dqn" FAULTY "env.parts=2"), "preset ppo");
    assert_contains(run_expecting(2, "rondo train sac" FAULTY "env.parts=2"), "preset ppo");
}

TEST(a_built_in_environment_gets_only_the_settings_that_it_has) {
    const char *small = "rondo train drq-small" BRIEF EARLY;
    assert_contains(run_expecting(0, "%s env.name=pendulum --run-dir swung", small),
                    "written for cartpole-balance, and now gives pendulum its env.pixels=48;");
    run_expecting(0, "%s env.name=reacher --run-dir reached", small);
    assert_contains(run_expecting(0, "cat reached/config.ini"), "repeat = 6\n");
    assert_contains(run_expecting(2, "%s env.name=pendulum env.repeat=3", small),
                    "unknown setting env.repeat");
}

TEST(the_settings_of_another_environment_are_explained) {
    assert_contains(run_expecting(2, "rondo train snake-grid" FAULTY),
                    "its env.view=grid; to leave one out, give it no value, as in env.view=\n");
    run_expecting(0, "rondo train snake-grid" FAULTY BRIEF "env.view= net.encoder=none");
    assert_null(
        strstr(run_expecting(0, "rondo train snake env.name=cartpole" BRIEF), "written for"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_trains_on_a_vector_and_a_picture_together),
        cmocka_unit_test(pqn_normalizes_its_convolutions_and_repeats_from_the_config),
        cmocka_unit_test(what_was_chosen_stays_through_a_resume_and_repeats_from_the_config),
        cmocka_unit_test(a_run_normalizes_if_the_policy_that_it_starts_from_did),
        cmocka_unit_test(unsuitable_actions_name_the_right_preset),
        cmocka_unit_test(a_built_in_environment_gets_only_the_settings_that_it_has),
        cmocka_unit_test(the_settings_of_another_environment_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
