// A setting that the user gives has an effect, or is refused by name.
#include "common/base/text.h"
#include "learner/settings/presets.h"
#include "tests/support/process.h"

#define BRIEF " run.steps=1 run.shards=1 run.envs=2 run.rollout=4 --page=off "
#define TRAIN "rondo train" BRIEF "eval.episodes=0 "

static void write_file(const char *name, const char *text) {
    Error err;
    assert_ok(file_write(scratch_path(name).text, text, strlen(text), &err), err);
}

TEST(one_on_the_command_line_is_refused) {
    static const char *const cases[][2] = {
        {"cartpole-dqn", "algo.lr_end=0.0001"},
        {"cartpole-ppo", "env.frame_stack=3"},
        {"cartpole-ppo", "net.deviation=0.5"},
        {"pendulum-ppo", "algo.clip_steps=50%"},
        {"ppo env.name=cartpole algo.epochs=1", "algo.recompute_advantages=true"},
        {"ppo env.name=cartpole algo.epochs=1 algo.batch=8", "algo.target_kl=0.01"},
        {"ppo env.name=cartpole algo.recompute_advantages=true", "algo.value_clip=0.2"},
        {"ppo env.name=cartpole algo.value_weight=0", "algo.value_clip=0.2"},
        {"snake", "replay.alpha=0.5"},
        {"snake", "algo.temperature=1"},
        {"snake algo.tau=0.01", "algo.target_every=5"},
        {"snake algo.exploration=softmax", "algo.epsilon_end=0"},
        {"snake net.hidden=none", "net.activation=tanh"},
        {"snake net.hidden=none", "net.layer_norm=true"},
        {"pqn net.hidden=none net.encoder=none", "net.layer_norm=false"},
        {"pqn net.hidden=none", "net.layer_norm=true"},
        {"pqn net.hidden=none env.pixels=8 'net.encoder=avgpool 2'", "net.layer_norm=true"},
        {"pqn net.hidden=none env.pixels=8 'net.encoder=conv 2x3 norm'", "net.layer_norm=false"},
        {"snake env.pixels=8", "env.view=grid"},
        {"pendulum-sac algo.learn_temperature=no", "algo.target_entropy=-2"},
        {"env.name=pendulum algo.name=drq", "algo.shift=2"},
        {"trading env.candles=9000 env.market=walk", "env.signal=0.1"},
        {"trading env.candles=9000", "env.interval=60"},
        {"trading env.candles=9000 env.positions=0,0.5,1", "env.margin=0.2"},
        {"uav", "env.local_size=9"},
        {"uav", "env.camera_reach=1"},
        {"uav env.fixed_budgets=60", "env.budget=70"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char wanted[128];
        const char *word = cases[i][1];
        text_format(wanted, sizeof wanted, "command line: %.*s has no effect",
                    (int)strcspn(word, "="), word);
        assert_contains(run_expecting(2, TRAIN "%s %s", cases[i][0], word), wanted);
    }
    assert_false(directory_exists(scratch_path("runs").text));
}

TEST(pqns_layer_norm_passes_with_a_convolution_alone_and_again_on_resuming) {
    for (int i = 0; i < 2; i++)
        run_expecting(0, TRAIN "pqn net.hidden=none env.pixels=8 net.layer_norm=true --run-dir q");
}

TEST(a_line_of_a_file_is_refused_unless_the_command_line_makes_it_idle) {
    write_file("idle.ini", "env.name = cartpole\nalgo.lr_end = 0\n");
    assert_contains(run_expecting(2, TRAIN "idle.ini"), "idle.ini:2: algo.lr_end has no effect");
    run_expecting(0, TRAIN "idle.ini algo.lr_schedule=linear");
    write_file("fine.ini", "env.name = cartpole\nalgo.lr_end = 0\nalgo.lr_schedule = linear\n");
    run_expecting(0, TRAIN "fine.ini algo.lr_schedule=constant");
    write_file("kl.ini", "env.name = cartpole\n[algo]\nname = ppo\nepochs = 1\ntarget_kl = 0.01\n");
    assert_contains(run_expecting(0, TRAIN "kl.ini"), "without effect here: algo.target_kl");
    run_expecting(0, TRAIN "kl.ini algo.target_kl=0.02 algo.batch=7");
    assert_contains(run_expecting(0, TRAIN "snake eval.every=4 run.device=cpu run.tf32=false"),
                    "without effect here: eval.every run.tf32");
}

TEST(the_lines_of_a_preset_and_of_a_config_pass) {
    run_expecting(0, TRAIN "snake algo.lr_schedule=constant algo.exploration=softmax --run-dir a");
    assert_contains(run_expecting(0, "rondo train a/config.ini --page=off"),
                    "without effect here: env.frame_stack");
    run_expecting(2, "rondo train a/config.ini algo.lr_end=0");
    run_expecting(0, "rondo train --run-dir a algo.lr_end=0 --page=off"); // as it was begun
    assert_contains(run_expecting(2, "rondo eval a env.frame_stack=3"), "has no effect");
    assert_contains(run_expecting(2, "rondo check-env snake env.frame_stack=4"), "has no effect");
}

// Those of Python environments differ from the others only in env.*.
TEST(a_copy_of_a_preset_has_none) {
    for (const Preset *preset = presets; preset->name; preset++) {
        if (strstr(preset->text, "name = atari:") || strstr(preset->text, "name = dmc:") ||
            strstr(preset->text, "name = gym:") || strstr(preset->text, "name = pettingzoo:"))
            continue;
        write_file("copy.ini", preset->text);
        // It is checked before the replay, whose size ends the run.
        const char *large = strstr(preset->text, "[replay]") ? "replay.capacity=1e12" : "";
        const char *said = run_expecting(*large ? 2 : 0, TRAIN "copy.ini %s", large);
        if (*large) assert_contains(said, "the replay needs");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_on_the_command_line_is_refused),
        cmocka_unit_test(pqns_layer_norm_passes_with_a_convolution_alone_and_again_on_resuming),
        cmocka_unit_test(a_line_of_a_file_is_refused_unless_the_command_line_makes_it_idle),
        cmocka_unit_test(the_lines_of_a_preset_and_of_a_config_pass),
        cmocka_unit_test(a_copy_of_a_preset_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
