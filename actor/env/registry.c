#include "actor/env/registry.h"

#include <strings.h>

#include "actor/env/classic/acrobot.h"
#include "actor/env/classic/cartpole.h"
#include "actor/env/classic/pendulum.h"
#include "actor/env/control/balance.h"
#include "actor/env/control/reacher.h"
#include "actor/env/recall/recall.h"
#include "actor/env/snake/snake.h"
#include "actor/env/tictactoe/tictactoe.h"
#include "actor/env/trading/trading.h"
#include "actor/env/uav/uav.h"
#include "common/base/buffer.h"

const RondoEnv *const builtin_envs[] = {&snake_env,   &cartpole_env, &acrobot_env,   &pendulum_env,
                                        &balance_env, &swingup_env,  &reacher_env,   &trading_env,
                                        &uav_env,     &recall_env,   &tictactoe_env, NULL};

static const struct {
    const char *name;
    const RondoEnv *env;
} gymnasium_names[] = {
    {"CartPole-v1", &cartpole_env},
    {"Acrobot-v1", &acrobot_env},
    {"Pendulum-v1", &pendulum_env},
};

const RondoEnv *env_find(const char *name, Error *err) {
    for (int i = 0; builtin_envs[i]; i++)
        if (strcasecmp(name, builtin_envs[i]->name) == 0) return builtin_envs[i];
    for (int i = 0; i < COUNT_OF(gymnasium_names); i++)
        if (strcasecmp(name, gymnasium_names[i].name) == 0) return gymnasium_names[i].env;

    Buffer known = {0};
    for (int i = 0; builtin_envs[i]; i++)
        buffer_print(&known, "%s%s", i ? ", " : "", builtin_envs[i]->name);
    error_set(err, EXIT_BAD_INPUT,
              "env.name: there is no environment \"%.200s\"; choose from %s, or name a plug-in, "
              "such as ./my_env.so, or a Gymnasium environment, such as gym:LunarLander-v3",
              name, known.data);
    buffer_free(&known);
    return NULL;
}

MetricsSoFar env_metrics_so_far(const RondoEnv *env) {
    if (env == &trading_env) return trading_metrics;
    if (env == &uav_env) return uav_metrics;
    return env == &snake_env ? snake_metrics : NULL;
}
