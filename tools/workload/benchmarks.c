#include "tools/workload/workload.h"

#include "common/base/text.h"
#include "tools/workload/large.h"

// The rate never falls to zero, however long the timing takes.
#define STEADY " algo.lr_schedule=constant"

// A short fill of a small replay.
#define BRIEF " run.rollout=16 algo.updates=1 replay.start=512 replay.capacity=1024"

const Workload benchmark_workloads[] = {
    {"snake", "snake" STEADY, PLAIN_SPACES(11, 3)},
    {"snake-prioritized", "snake replay.prioritized=true" STEADY, PLAIN_SPACES(11, 3)},
    {"snake-layer-norm", "snake net.layer_norm=true" STEADY, PLAIN_SPACES(11, 3)},
    {"cartpole-dqn", "cartpole-dqn" STEADY, PLAIN_SPACES(4, 2)},
    {"large-mlp", "algo.name=dqn algo.batch=512 algo.updates=4 net.hidden=1024,1024,1024" STEADY,
     PLAIN_SPACES(128, 18)},
    {"nature-dqn", NATURE_DQN STEADY, ATARI_SPACES},
    {"atari-ppo", ATARI_PPO STEADY, ATARI_SPACES},
    {"uav-dqn", UAV_DQN STEADY, UAV_SPACES},
    {"cartpole-ppo", "cartpole-ppo" STEADY, PLAIN_SPACES(4, 2)},
    {"cartpole-impala", "cartpole-impala" STEADY, PLAIN_SPACES(4, 2)},
    {"pendulum-ppo", "pendulum-ppo run.envs=32 algo.batch=256 algo.epochs=2" STEADY,
     PENDULUM_SPACES},
    {"pendulum-sac", "pendulum-sac" STEADY, PENDULUM_SPACES},
    {"pendulum-td3", "pendulum-td3" STEADY, PENDULUM_SPACES},
    {"pendulum-redq", "pendulum-redq algo.updates=40" STEADY, PENDULUM_SPACES},
    {"wide-sac", WIDE_SAC STEADY, PENDULUM_SPACES},
    {"wide-ppo",
     "algo.name=ppo run.shards=4 run.envs=256 run.rollout=32 algo.batch=4096 algo.epochs=1 "
     "net.hidden=128",
     PLAIN_SPACES(4, 2)},
    {"drq-small", "drq-small" BRIEF " algo.updates=32", PIXEL_SPACES(48, 48)},
    {"drq-original", DRQ_ORIGINAL BRIEF, PIXEL_SPACES(84, 84)},
    {0},
};

const Workload *benchmark_workload(const char *name) {
    for (const Workload *workload = benchmark_workloads; workload->name; workload++)
        if (text_equal(workload->name, name)) return workload;
    return NULL;
}
