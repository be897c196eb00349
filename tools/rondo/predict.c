#include "tools/envs/extras.h"
#include "tools/rondo/commands.h"

const Command predict_command = {
    .name = "rondo predict",
    .usage = "[DIR | FILE.safetensors] env.data=CANDLES [env.position=cash|coin|SHARE]",
    .summary =
        "Gives a trading policy's action at the close of the newest finished candle, for the "
        "position or for each.\nIt places no order. The default is the newest finished run "
        "under ./runs.",
    .options = (const Option[]){
        LATEST_OPTION,
        {"finished", NULL, "the file's last candle is finished, whatever the clock says"},
        {"json", NULL, "print one JSON object"},
        {0},
    }};

static void adjust_settings(Config *env) {
    const EnvExtras *extras = env_extras_named(config_get(env, "env.name"));
    if (extras->predict_settings) extras->predict_settings(env);
}

static bool predict(const Trained *trained, const Arguments *arguments, Error *err) {
    const RondoEnv *env = trained->task->env;
    const EnvExtras *extras = env_extras(env);
    if (extras->predict) return extras->predict(trained, arguments, err);
    return bad_input(err, "predict is for trading policies, and this one is for %s", env->name);
}

bool command_predict(const Arguments *arguments, Error *err) {
    Trained trained;
    bool ok = trained_from_arguments(&trained, arguments, adjust_settings, err) &&
              predict(&trained, arguments, err);
    trained_close(&trained);
    return ok;
}
