// Every kind of layer, and every option of an algorithm that has kernels of its own, needs a row
// here to be checked on a GPU. An algorithm with no row gets plain_check.c's. Keep a row small, and
// let all that can change from update to update do so.
#include "tools/selftest/updates.h"
#include "tools/workload/synthetic.h"

// Twelve rounds of 24 steps.
#define ROUNDS "run.shards=2 run.envs=3 run.rollout=4 run.steps=288 "

// The replay fills and then wraps, the rate falls, and the target is copied within rounds.
#define DQN                                                                    \
    ROUNDS "algo.name=dqn replay.start=48 replay.capacity=150 algo.updates=2 " \
           "algo.target_every=3 algo.lr=0.002 algo.lr_end=0.0001 algo.lr_schedule=linear "

// Minibatches do not divide a round.
#define ON_POLICY                                                                    \
    ROUNDS "algo.batch=10 algo.lr=0.002 algo.lr_end=0.0001 algo.lr_schedule=linear " \
           "algo.entropy=0.01 net.activation=tanh "
#define PPO ON_POLICY "algo.name=ppo algo.epochs=2 algo.clip_end=0.1 algo.clip_schedule=linear "
#define NORMALIZED "algo.normalize_observations=true algo.normalize_rewards=true "

// The actor's turns fall differently in each round.
#define OFF_POLICY                                                             \
    ROUNDS "replay.start=48 replay.capacity=150 algo.updates=2 algo.lr=0.002 " \
           "algo.lr_schedule=linear algo.tau=0.05 net.activation=tanh "
#define TWO_RANGES                                                       \
    {                                                                    \
        .continuous = true, .count = 2, .low = {-2, 0}, .high = { 2, 1 } \
    }

#define PIXELS \
    { .name = "pixels", .type = FIELD_U8, .rank = 2, .shape = {3, 3}, .history = 3, .high = 255 }

#define SCREEN \
    { .name = "screen", .type = FIELD_U8, .rank = 2, .shape = {7, 8}, .history = 4, .high = 255 }
#define PRICES \
    { .name = "prices", .type = FIELD_F32, .rank = 1, .shape = {3}, .history = 5, .high = 1 }

const Workload update_checks[] = {
    {"dqn", DQN "algo.batch=32 algo.double=false algo.loss=mse algo.clip_norm=0 net.hidden=24,16",
     PLAIN_SPACES(11, 3)},
    {"dqn: double, masks, histories",
     DQN "algo.batch=19 algo.n_step=3 algo.clip_norm=0.5 net.hidden=21 net.activation=tanh",
     {.agents = 2,
      .field_count = 2,
      .fields = {PIXELS, FLOATS(2)},
      .actions = {.count = 1, .choices = {5}, .masked = true}}},
    {"dqn: convolutions, pooling",
     DQN "algo.batch=5 net.hidden=12 net.activation=tanh net.encoder=screen: conv 9x3 stride 2 "
         "same tanh, avgpool 2, conv 4x1 linear, prices: conv 6x4 same tanh, maxpool 2",
     {.agents = 1,
      .field_count = 3,
      .fields = {SCREEN, FLOATS(2), PRICES},
      .actions = {.count = 1, .choices = {3}}}},
    {"dqn: norm, dueling, AMSGrad",
     DQN "algo.batch=9 net.hidden=35,6 net.activation=tanh net.layer_norm=true algo.dueling=true "
         "algo.amsgrad=true algo.tau=0.05",
     PLAIN_SPACES(7, 4)},
    // Rewards dwarf the network's values, so that its rounding does not change which rows are
    // drawn.
    {"dqn: priorities",
     DQN "algo.batch=6 algo.n_step=2 algo.reward_scale=1e6 net.hidden=8 net.activation=tanh "
         "replay.prioritized=true",
     {.agents = 1, .field_count = 1, .fields = {PRICES}, .actions = ONE_OF(3)}},
    {"dqn: normalized",
     DQN NORMALIZED "algo.batch=5 algo.n_step=2 net.hidden=8 net.activation=tanh",
     {.agents = 2, .field_count = 2, .fields = {PIXELS, FLOATS(2)}, .actions = ONE_OF(3)}},
    {"ppo: masks, parts, agents",
     PPO "net.hidden=13 net.critic_hidden=9,7",
     {.agents = 2,
      .field_count = 2,
      .fields = {PIXELS, FLOATS(2)},
      .actions = {.count = 4, .choices = {2, 3, 4, 5}, .masked = true}}},
    {"ppo: continuous, normalized",
     PPO NORMALIZED "net.hidden=16 net.deviation=1",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(5)}, .actions = TWO_RANGES}},
    {"ppo: shared encoder",
     PPO NORMALIZED "net.hidden=8 net.encoder=conv 4x3 same tanh, avgpool 2",
     {.agents = 1, .field_count = 1, .fields = {PRICES}, .actions = ONE_OF(3)}},
    {"ppo: value clip, recomputed",
     PPO "algo.batch=13 algo.value_clip=0.002 algo.recompute_advantages=true net.hidden=6",
     PLAIN_SPACES(4, 2)},
    // A round's first step passes the target by far, so that rounding does not decide where it
    // stops.
    {"ppo: target KL",
     ROUNDS "algo.name=ppo algo.batch=13 algo.epochs=2 algo.lr=0.01 algo.target_kl=0.0001 "
            "net.hidden=6 net.activation=tanh net.deviation=0.1",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(5)}, .actions = TWO_RANGES}},
    {"impala", ON_POLICY "algo.name=impala algo.epochs=2 net.hidden=16", PLAIN_SPACES(6, 3)},
    {"ppo: GRU, agents, masks",
     PPO NORMALIZED "net.recurrent=gru 5 net.hidden=6 algo.recompute_advantages=true",
     {.agents = 2,
      .field_count = 1,
      .fields = {PRICES},
      .actions = {.count = 1, .choices = {3}, .masked = true}}},
    {"impala: LSTM, cut sequences",
     ON_POLICY
     "algo.name=impala run.envs=1 run.steps=96 algo.batch=3 net.recurrent=lstm 3 net.hidden=4",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(5)}, .actions = TWO_RANGES}},
    {"pqn: MinGRU",
     ROUNDS "algo.name=pqn algo.batch=10 algo.epochs=1 algo.lr=0.005 net.recurrent=mingru 7 "
            "net.hidden=5 net.activation=tanh",
     PLAIN_SPACES(4, 3)},
    {"sac",
     OFF_POLICY "algo.name=sac algo.batch=19 net.hidden=20,18",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(5)}, .actions = TWO_RANGES}},
    {"sac: normalized",
     OFF_POLICY NORMALIZED "algo.name=sac algo.batch=7 net.hidden=8",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(9)}, .actions = TWO_RANGES}},
    {"sac: REDQ, norm",
     OFF_POLICY "algo.name=sac algo.batch=6 algo.critics=5 algo.target_critics=2 "
                "algo.actor_every=3 net.hidden=9,7 net.layer_norm=true",
     {.agents = 2, .field_count = 2, .fields = {PIXELS, FLOATS(2)}, .actions = TWO_RANGES}},
    {"td3: encoder",
     OFF_POLICY "algo.name=td3 algo.batch=7 algo.n_step=2 algo.actor_every=3 net.hidden=12 "
                "net.encoder=conv 4x3 same tanh, avgpool 2",
     {.agents = 1, .field_count = 1, .fields = {PRICES}, .actions = TWO_RANGES}},
    {"drq: shifts, three critics",
     ROUNDS "algo.name=drq replay.start=48 replay.capacity=150 algo.updates=2 algo.batch=5 "
            "algo.lr=0.002 algo.lr_schedule=linear algo.noise_steps=100% algo.shift=2 "
            "algo.critics=3 net.trunk=7 net.hidden=9 net.activation=tanh "
            "net.encoder=pixels: conv 5x3 stride 2 tanh, conv 4x2 tanh",
     {.agents = 1,
      .field_count = 3,
      .fields = {PICTURES(7, 9), SCREEN, FLOATS(2)},
      .actions = TWO_RANGES}},
    {"pqn: normalized convolutions",
     ROUNDS NORMALIZED
     "algo.name=pqn algo.batch=10 algo.epochs=1 algo.lr=0.005 algo.lr_end=0.001 "
     "algo.lr_schedule=linear net.layer_norm=true net.hidden=9 net.activation=tanh "
     "net.encoder=conv 5x3 tanh",
     {.agents = 1,
      .field_count = 2,
      .fields = {PRICES, FLOATS(2)},
      .actions = {.count = 1, .choices = {5}, .masked = true}}},
    {"flashsac",
     ROUNDS "algo.name=flashsac replay.start=48 replay.capacity=150 algo.updates=2 algo.batch=9 "
            "algo.lr=0.002 algo.lr_schedule=linear algo.tau=0.05 algo.actor_every=3 algo.atoms=19 "
            "net.blocks=1 net.width=3 net.critic_width=5",
     {.agents = 1, .field_count = 1, .fields = {FLOATS(5)}, .actions = TWO_RANGES}},
    {0},
};
