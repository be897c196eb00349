#include "learner/parts/off_policy.h"

const Setting off_policy_settings[] = {
    LEARNING_RATE_SETTINGS(OffPolicyConfig, "0.0003", "0.00003"),
    SETTING(
        REAL, OffPolicyConfig, critic_lr, "0",
        "the critics' rate at the start, which then moves in proportion to algo.lr; 0 for algo.lr",
        .min = 0, .max = 1000),
    SETTING(REAL, OffPolicyConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(INT, OffPolicyConfig, batch, "256", "transitions in an update", .min = 1, .max = 65536),
    SETTING(INT, OffPolicyConfig, updates, "auto", "updates in each round; auto is one a step",
            .min = 1, .max = 1e6, .automatic = true),
    SETTING(INT, OffPolicyConfig, n_step, "1",
            "steps of reward before the target critics take over", .min = 1, .max = 256),
    SETTING(REAL, OffPolicyConfig, reward_scale, "1", "multiplies the rewards that are trained on",
            .min = 1e-9, .max = 1e9),
    SETTING(BOOL, OffPolicyConfig, random_start, "true",
            "all actions are random until training starts"),
    {0},
};
