#include "learner/algo/dqn/dqn.h"
#include "learner/parts/q_learning.h"

#define KEY(...) SETTING_NAMED(DqnConfig, __VA_ARGS__)

static const Setting dqn_settings[] = {
    LEARNING_RATE_SETTINGS(DqnConfig, "0.001", "0.0001"),
    SETTING(BOOL, DqnConfig, amsgrad, "false", "Adam divides by the largest variance so far"),
    SETTING(REAL, DqnConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(INT, DqnConfig, batch, "64", "transitions in an update", .min = 1, .max = 65536),
    SETTING(INT, DqnConfig, updates, "32", "updates in each round", .min = 1, .max = 1e6),
    SETTING(INT, DqnConfig, n_step, "1", "steps of reward before the target network takes over",
            .min = 1, .max = 256),
    KEY(BOOL, "double", double_q, "true", "the online network chooses the next action"),
    SETTING(BOOL, DqnConfig, dueling, "false", "the last layer gives a value and advantages"),
    SETTING(CHOICE, DqnConfig, loss, "huber", "the penalty on an error", .choices = "huber|mse"),
    SETTING(REAL, DqnConfig, clip_norm, "10", "the largest norm of a gradient; 0 for no limit",
            .min = 0, .max = 1e9),
    SETTING(INT, DqnConfig, target_every, "100", "updates between copies to the target network",
            .min = 1, .max = 1e9),
    SETTING(REAL, DqnConfig, tau, "0",
            "how far the target network follows after each update; 0 for copies instead", .min = 0,
            .max = 1),
    SETTING(REAL, DqnConfig, reward_scale, "1", "multiplies the rewards that are trained on",
            .min = 1e-9, .max = 1e9),
    SETTING(CHOICE, DqnConfig, exploration, "epsilon",
            "random actions by chance, or a softmax of the values", .choices = "epsilon|softmax"),
    SETTING(REAL, DqnConfig, temperature, "0.1", "divides the values in that softmax", .min = 1e-9,
            .max = 1e9),
    SETTING(BOOL, DqnConfig, random_start, "false", "all actions are random until training starts"),
    EPSILON_SETTINGS(DqnConfig),
    SETTING(REAL, DqnConfig, epsilon_spread, "0",
            "environment i of n has the chance epsilon^(1 + spread * i / (n - 1))", .min = 0,
            .max = 100),
    {0},
};

static const Setting priority_settings[] = {
    SETTING(BOOL, DqnConfig, prioritized, "false",
            "transitions with large errors are drawn more often"),
    SETTING(REAL, DqnConfig, alpha, "0.6", "a priority is an error to this power", .min = 0,
            .max = 1),
    KEY(REAL, "beta", beta.start, "0.4",
        "how fully weights undo the priorities' bias, at the start", .min = 0, .max = 1),
    KEY(REAL, "beta_end", beta.end, "1", "the beta that its schedule ends at", .min = 0, .max = 1),
    KEY(CHOICE, "beta_schedule", beta.kind, "linear", "how beta moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "beta_steps", beta.length, "100%", "steps over which beta moves", .min = 1,
        .max = 1e15),
    {0},
};

const Section dqn_sections[] = {
    {"algo", dqn_settings, 0},
    {"algo", normalize_settings, offsetof(DqnConfig, normalize)},
    {"replay", replay_settings, offsetof(DqnConfig, replay)},
    {"replay", priority_settings, 0},
    {"net", net_settings, offsetof(DqnConfig, net)},
    {0},
};
