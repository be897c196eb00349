// The settings and spaces of the large workloads, which the benchmark and the self-test share.
#pragma once

#include "tools/workload/synthetic.h"

// The network of Mnih et al. (2015), on four Atari screens.
#define NATURE " net.encoder=conv 32x8 stride 4, conv 64x4 stride 2, conv 64x3 net.hidden=512"
#define SCREENS \
    { .name = "screen", .type = FIELD_U8, .rank = 2, .shape = {84, 84}, .history = 4, .high = 255 }

#define ATARI_SPACES \
    { .agents = 1, .field_count = 1, .fields = {SCREENS}, .actions = ONE_OF(4) }

// The rows that are sized for a GPU name no preset, so that a change to one moves no result.
#define NATURE_DQN                                                                          \
    "algo.name=dqn algo.batch=32 algo.updates=2 algo.double=false run.shards=1 run.envs=2 " \
    "run.rollout=4 replay.start=512 replay.capacity=4096" NATURE
#define ATARI_PPO                                                                                  \
    "algo.name=ppo algo.lr=0.00025 algo.gamma=0.99 algo.lambda=0.95 algo.batch=256 algo.epochs=4 " \
    "algo.clip=0.1 algo.entropy=0.01 run.shards=8 run.envs=1 run.rollout=128" NATURE
#define DRQ_ORIGINAL                                                                            \
    "algo.name=drq algo.lr=0.0001 algo.gamma=0.99 algo.n_step=3 algo.batch=256 algo.critics=2 " \
    "algo.tau=0.01 algo.shift=4 algo.noise=1 algo.noise_end=0.1 algo.noise_steps=100000 "       \
    "algo.noise_clip=0.3 net.encoder=conv 32x3 stride 2, conv 32x3, conv 32x3, conv 32x3 "      \
    "net.trunk=50 net.hidden=1024,1024 run.steps=550000 run.shards=1 run.envs=1"

// The two views of uav-original on a map of 32x32.
#define VIEW(title, size) \
    { .name = (title), .type = FIELD_F32, .rank = 3, .shape = {size, size, 6}, .history = 1 }
#define UAV_DQN                                                                                 \
    "algo.name=dqn algo.updates=2 "                                                             \
    "net.encoder=conv 16x5, conv 16x5 net.hidden=256,256,256 algo.batch=128 algo.amsgrad=true " \
    "algo.tau=0.005 algo.loss=mse algo.clip_norm=0 algo.lr=0.00003 run.shards=1 run.envs=2 "    \
    "run.rollout=16 "                                                                           \
    "replay.start=1024 replay.capacity=4096"
#define UAV_SPACES                                                                         \
    {                                                                                      \
        .agents = 1, .field_count = 3,                                                     \
        .fields = {VIEW("global", 21), VIEW("local", 17), FLOATS(1)}, .actions = ONE_OF(6) \
    }

#define WIDE_SAC "pendulum-sac net.hidden=256,256 algo.batch=256 algo.updates=16"
#define TORQUE                                                     \
    {                                                              \
        .continuous = true, .count = 1, .low = {-2}, .high = { 2 } \
    }
#define PENDULUM_SPACES \
    { .agents = 1, .field_count = 1, .fields = {FLOATS(3)}, .actions = TORQUE }
