#include "tools/envs/extras.h"

#include <stdio.h>
#include <strings.h>

extern const EnvExtras uav_extras, trading_extras, tictactoe_extras;

const EnvExtras *const all_env_extras[] = {&uav_extras, &trading_extras, &tictactoe_extras, NULL};

static const EnvExtras no_extras;

const EnvExtras *env_extras_named(const char *name) {
    for (const EnvExtras *const *row = all_env_extras; name && *row; row++)
        if (strcasecmp((*row)->env->name, name) == 0) return *row;
    return &no_extras;
}

const EnvExtras *env_extras(const RondoEnv *env) {
    const EnvExtras *extras = env_extras_named(env->name);
    return extras->env == env ? extras : &no_extras;
}

bool json_print_line(json_t *json, Error *err) {
    bool ok =
        json && json_dumpf(json, stdout, JSON_REAL_PRECISION(10)) == 0 && putchar('\n') != EOF;
    json_decref(json);
    return ok || failure(err, "cannot write JSON to standard output");
}
