#include "learner/parts/on_policy.h"

#define KEY(...) SETTING_NAMED(OnPolicyConfig, __VA_ARGS__)

const Setting on_policy_settings[] = {
    LEARNING_RATE_SETTINGS(OnPolicyConfig, "0.0003", "0"),
    // Larger than PyTorch's default, as is usual for PPO (Huang et al., 2022).
    SETTING(REAL, OnPolicyConfig, adam_epsilon, "1e-05",
            "what Adam adds to the root of its variance", .min = 1e-12, .max = 1),
    SETTING(REAL, OnPolicyConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(INT, OnPolicyConfig, batch, "256", "transitions in an update", .min = 1,
            .max = 1 << 20),
    SETTING(REAL, OnPolicyConfig, entropy, "0", "the weight of the bonus for the policy's entropy",
            .min = 0, .max = 1000),
    SETTING(REAL, OnPolicyConfig, value_weight, "0.5", "the weight of the critic's squared error",
            .min = 0, .max = 1000),
    SETTING(REAL, OnPolicyConfig, clip_norm, "0.5",
            "the largest norm of a gradient; 0 for no limit", .min = 0, .max = 1e9),
    KEY(BOOL, "normalize_advantages", normalize_advantages, "true",
        "standardize the advantages of each round"),
    {0},
};

const Setting rollout_normalize_settings[] = {
    SETTING(REAL, RunningStatsConfig, reward_scale, "1",
            "multiplies the rewards that are trained on", .min = 1e-9, .max = 1e9),
    SETTING_NAMED(RunningStatsConfig, BOOL, "normalize_observations", observations, "false",
                  "standardize each number by its running mean and std"),
    SETTING_NAMED(RunningStatsConfig, BOOL, "normalize_rewards", rewards, "false",
                  "divide rewards by the running std of the discounted return"),
    SETTING(BOOL, RunningStatsConfig, raw_images, "false",
            "images of bytes are left out of algo.normalize_observations"),
    {0},
};

const Setting actor_critic_settings[] = {
    KEY(LIST, "critic_hidden", net.critic_hidden, "none",
        "the width of each of the critic's hidden layers; none for the actor's", .min = 1,
        .max = NET_MAX_WIDTH),
    KEY(BOOL, "critic_state", critic_state, "false",
        "the critic also reads the environment's global state, as in MAPPO"),
    KEY(REAL, "deviation", net.initial_std, "0.5",
        "the std of continuous actions at the start, where their bounds are -1 and 1", .min = 1e-6,
        .max = 1000),
    KEY(CHOICE, "init", net.init, "uniform", "how the first weights are drawn",
        .choices = "uniform|orthogonal"),
    {0},
};
