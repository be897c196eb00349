#include "learner/algo/off_policy.h"

#define KEY(...) SETTING_NAMED(OffPolicyConfig, __VA_ARGS__)

const Setting off_policy_settings[] = {
    KEY(REAL, "lr", lr.start, "0.0003", "Adam's learning rate at the start", .min = 0, .max = 1000),
    KEY(REAL, "lr_end", lr.end, "0.00003", "the learning rate that its schedule ends at", .min = 0,
        .max = 1000),
    KEY(CHOICE, "lr_schedule", lr.kind, "constant", "how the learning rate moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "lr_steps", lr.length, "100%", "steps over which the learning rate moves", .min = 1,
        .max = 1e15),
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
