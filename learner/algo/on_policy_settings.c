#include "learner/algo/on_policy.h"

#define KEY(...) SETTING_NAMED(OnPolicyConfig, __VA_ARGS__)

const Setting on_policy_settings[] = {
    LEARNING_RATE_SETTINGS(OnPolicyConfig, "0.0003", "0"),
    SETTING(REAL, OnPolicyConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(INT, OnPolicyConfig, batch, "256", "transitions in an update", .min = 1,
            .max = 1 << 20),
    SETTING(REAL, OnPolicyConfig, entropy, "0", "the weight of the bonus for the policy's entropy",
            .min = 0, .max = 1000),
    SETTING(REAL, OnPolicyConfig, value_weight, "0.5", "the weight of the critic's squared error",
            .min = 0, .max = 1000),
    SETTING(REAL, OnPolicyConfig, clip_norm, "0.5",
            "the largest norm of a gradient; 0 for no limit", .min = 0, .max = 1e9),
    KEY(REAL, "reward_scale", scaling.reward_scale, "1",
        "multiplies the rewards that are trained on", .min = 1e-9, .max = 1e9),
    KEY(BOOL, "normalize_observations", scaling.observations, "false",
        "standardize each number by its running mean and deviation"),
    KEY(BOOL, "normalize_rewards", scaling.rewards, "false",
        "divide rewards by the running deviation of the discounted return"),
    KEY(BOOL, "normalize_advantages", scaling.advantages, "true",
        "standardize the advantages of each round"),
    {0},
};

const Setting actor_critic_settings[] = {
    KEY(LIST, "critic_hidden", net.critic_hidden, "none",
        "the width of each of the critic's hidden layers; none for the actor's", .min = 1,
        .max = NET_MAX_WIDTH),
    KEY(REAL, "deviation", net.deviation, "0.5",
        "of continuous actions at the start, where their bounds are -1 and 1", .min = 1e-6,
        .max = 1000),
    {0},
};
