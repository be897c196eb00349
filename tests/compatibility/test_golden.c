// Short CPU runs must end on the bits that they have always ended on. A change that is meant to
// alter training puts the hashes that this test prints into the tables below.
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "tests/compatibility/resumed.h"

typedef struct {
    const char *name;
    uint64_t policy, training; // of the exported policy; of all weights, targets and moments
    const char *settings;
} Golden;

#define REPLAY "replay.capacity=192 replay.start=64 algo.updates=6 "
#define PIXELS "env.name=cartpole-balance env.repeat=25 env.pixels=12 env.frame_stack=2 "
#define MAPS                                                                          \
    "env.name=uav env.task=coverage env.city_width=8 env.city_height=8 env.drones=1 " \
    "env.budget=10-20 env.global_pool=3 env.local_size=5 env.mask=true "
#define RAW "algo.normalize_observations=false algo.normalize_rewards=false "

// A name begins with its algorithm. What it leaves out has its default, as both normalizers do.
static const Golden new_runs[] = {
    {"dqn-plain", 0x31ef88a002b302a1, 0x89b8cd3328e18952,
     REPLAY RAW "env.name=cartpole algo.double=false algo.target_every=7"},
    {"dqn-rainbow", 0x41a1239756ece70f, 0x9c9a0450ace2f895,
     REPLAY "env.name=acrobot algo.dueling=true replay.prioritized=true algo.n_step=3 "
            "algo.amsgrad=true net.layer_norm=true algo.tau=0.1 algo.loss=mse"},
    {"dqn-maps", 0x964dee275fce17aa, 0x99235096354b5fdf,
     REPLAY MAPS "algo.exploration=softmax algo.dueling=true algo.target_every=7 "
                 "'net.encoder=global: avgpool 2, conv 3x2, local: conv 2x3 same tanh, maxpool 2'"},
    {"ppo-discrete", 0x0342e24db8bc69a8, 0x906b577ede935718,
     RAW "env.name=cartpole algo.entropy=0.01 net.init=uniform"},
    {"ppo-gaussian", 0x07b001074f93290a, 0x403461259668d875,
     "env.name=reacher env.repeat=25 net.layer_norm=true net.critic_hidden=7"},
    {"ppo-maps", 0x60bd3b9afdd8351e, 0xc95699114fb586bd,
     MAPS "'net.encoder=global: conv 3x2, avgpool 2, local: conv 2x3, maxpool 2'"},
    {"impala-sequence", 0x029dc525ee956563, 0x67160c007398390f,
     "env.name=trading env.candles=3000 env.window=6 env.episode=24 "
     "'net.encoder=conv 4x2, maxpool 2'"},
    {"impala-gaussian", 0xf714d90321eb81fd, 0xf2fd35bae985c8c9, "env.name=pendulum"},
    {"sac-ensemble", 0xc8a2c186cd8ccf47, 0xe12fa4625acfca63,
     REPLAY "env.name=reacher env.repeat=25 algo.critics=5 algo.target_critics=2 "
            "net.layer_norm=true algo.actor_every=2"},
    {"sac-pixels", 0x16abdf7ac511afa9, 0x60a802ba4d17aabf,
     REPLAY PIXELS "'net.encoder=conv 2x3 stride 2, maxpool 2'"},
    {"td3-plain", 0x2a86173b7e03f95d, 0x5fc522eb692dd80b,
     REPLAY RAW "env.name=pendulum net.activation=tanh algo.n_step=2"},
    {"td3-pixels", 0x1ad47fdac34e2302, 0x8c97c0dc948f20c6,
     REPLAY PIXELS "'net.encoder=avgpool 2, conv 3x3'"},
    {"drq-pixels", 0xb2db2df7dc838f97, 0x8663504698d5de60,
     REPLAY PIXELS "'net.encoder=conv 2x3 stride 2, conv 3x2' net.trunk=6 algo.shift=1"},
};

// The runs of 0.1.0, resumed for some rounds.
static const Golden resumed_runs[] = {
    {"dqn-cartpole", 0xf3660e98c5cb94d8, 0xb2ee66a040bbbe25, "run.steps=640"},
    {"dqn-plugin", 0x264b13d28b5606df, 0xc85c06a91f476aef, "run.steps=640"},
    {"dqn-snake", 0xf672a0505f31425e, 0x046b2f1ebdea6f2c, "run.steps=640"},
    {"dqn-uav", 0x3125c94d3f7b1206, 0xf39ca974338d019f, "run.steps=640"},
    {"drq-pixels", 0xdc519545cf133eae, 0xfb8fd96159f1db4b, "run.steps=640"},
    {"impala-acrobot", 0x2dfd90309da17650, 0x843d232bb69e88ad, "run.steps=2176"},
    {"impala-coverage", 0x60a05a1d1f02ab42, 0x0af14fbc481ef251, "run.steps=640"},
    {"ppo-pendulum", 0x794b2ba30fa2bc32, 0xf289b687cc6f301b, "run.steps=960"},
    {"ppo-trading", 0xbc8f253315bf8a59, 0xf386968558ad341f, "run.steps=640"},
    {"sac-swingup", 0xd7bdb78e83f4c754, 0xfbde6b64991e6bfa, "run.steps=640"},
    {"td3-reacher", 0xcfa190d20fe0fd75, 0x2f2ac6291a5ef493, "run.steps=640"},
};

// Zeros are left out, so that padding does not count. The order of the other numbers does.
static uint64_t hash_floats(const float *values, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0) hash = XXH3_64bits_withSeed(&values[i], sizeof(float), hash);
    return hash;
}

// A sum, so that neither the arrays' names nor their order counts. Scalars are left out: they show
// in the weights that they lead to.
static uint64_t hash_arrays(const StateList *list) {
    uint64_t sum = 0;
    for (int i = 0; i < list->count; i++) {
        size_t bytes = list->pieces[i].bytes;
        if (!list->pieces[i].is_computed || bytes < 16 * sizeof(float)) continue;
        float *values = fetch(list->device, list->pieces[i].data, bytes);
        sum += hash_floats(values, bytes / sizeof(float));
        free(values);
    }
    return sum;
}

static uint64_t hash_training(const char *run) {
    Resumed resumed;
    resumed_open(&resumed, scratch_path(run).text);
    uint64_t hash = hash_arrays(trainer_state(resumed.trainer));
    resumed_close(&resumed);
    return hash;
}

static bool matches(const char *folder, const Golden *golden) {
    uint64_t policy = tensors_hash(folder, "policy.safetensors"), training = hash_training(folder);
    if (policy == golden->policy && training == golden->training) return true;
    print_error("{\"%s\", 0x%016" PRIx64 ", 0x%016" PRIx64 ", // the policy %s\n", golden->name,
                policy, training, policy == golden->policy ? "is the same" : "differs");
    return false;
}

TEST(new_runs_end_on_the_same_bits) {
    int changed = 0;
    for (const Golden *run = new_runs; run < new_runs + COUNT_OF(new_runs); run++) {
        run_expecting(0,
                      "rondo train --run-dir %s --page off --actors 1 algo.name=%.*s "
                      "run.device=cpu run.threads=1 run.steps=384 run.shards=2 run.envs=2 "
                      "run.rollout=16 eval.episodes=0 net.hidden=12,9 algo.batch=16 "
                      "algo.lr=0.003 %s",
                      run->name, (int)strcspn(run->name, "-"), run->name, run->settings);
        changed += !matches(run->name, run);
    }
    assert_int_equal(changed, 0);
}

TEST(stored_runs_go_on_to_the_same_bits) {
    run_expecting(0, "cp -r '%s' stored", RELEASES "/0.1.0/runs");
    int changed = 0;
    for (const Golden *run = resumed_runs; run < resumed_runs + COUNT_OF(resumed_runs); run++) {
        Path copy = path_join("stored", run->name);
        run_expecting(0, "rondo train --run-dir %s --page off --actors 1 --allow-env '%s' %s",
                      copy.text, released_plugin(RELEASES "/0.1.0", "frozen", "catch").text,
                      run->settings);
        changed += !matches(copy.text, run);
    }
    assert_int_equal(changed, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_runs_end_on_the_same_bits),
        cmocka_unit_test(stored_runs_go_on_to_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
