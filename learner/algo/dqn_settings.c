#include "learner/algo/dqn.h"

// Like SETTING, for a key that is not its field's name.
#define KEY(kind, key, field, text, ...)                                             \
    {                                                                                \
        .name = (key), .type = SETTING_##kind, .offset = offsetof(DqnConfig, field), \
        .initial = (text), .help = __VA_ARGS__                                       \
    }

static const Setting dqn_settings[] = {
    KEY(REAL, "lr", lr.start, "0.001", "Adam's learning rate at the start", .min = 0, .max = 1000),
    KEY(REAL, "lr_end", lr.end, "0.0001", "the learning rate that its schedule ends at", .min = 0,
        .max = 1000),
    KEY(CHOICE, "lr_schedule", lr.kind, "constant", "how the learning rate moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "lr_steps", lr.length, "100%", "steps over which the learning rate moves", .min = 1,
        .max = 1e15),
    SETTING(REAL, DqnConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(INT, DqnConfig, batch, "64", "transitions in an update", .min = 1, .max = 65536),
    SETTING(INT, DqnConfig, updates, "32", "updates in each round", .min = 1, .max = 1e6),
    SETTING(INT, DqnConfig, n_step, "1", "steps of reward before the target network takes over",
            .min = 1, .max = 256),
    KEY(BOOL, "double", double_q, "true", "the online network chooses the next action"),
    SETTING(CHOICE, DqnConfig, loss, "huber", "the penalty on an error", .choices = "huber|mse"),
    SETTING(REAL, DqnConfig, clip_norm, "10", "the largest norm of a gradient; 0 for no limit",
            .min = 0, .max = 1e9),
    SETTING(INT, DqnConfig, target_every, "100", "updates between copies to the target network",
            .min = 1, .max = 1e9),
    SETTING(REAL, DqnConfig, reward_scale, "1", "multiplies the rewards that are trained on",
            .min = 1e-9, .max = 1e9),
    KEY(REAL, "epsilon", epsilon.start, "1", "the chance of a random action at the start", .min = 0,
        .max = 1),
    KEY(REAL, "epsilon_end", epsilon.end, "0.05", "the chance that its schedule ends at", .min = 0,
        .max = 1),
    KEY(CHOICE, "epsilon_schedule", epsilon.kind, "linear", "how that chance moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "epsilon_steps", epsilon.length, "20%", "steps over which that chance moves",
        .min = 1, .max = 1e15),
    {0},
};

const Section dqn_sections[] = {
    {"algo", dqn_settings, 0},
    {"replay", replay_settings, offsetof(DqnConfig, replay)},
    {"net", net_settings, offsetof(DqnConfig, net)},
    {0},
};
