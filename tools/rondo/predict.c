#include <stdio.h>
#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "tools/eval/evaluation.h"
#include "tools/eval/trading_backtest.h"
#include "tools/rondo/commands.h"

static const Command predict_command = {
    .name = "rondo predict",
    .usage = "[DIR | FILE.safetensors] env.data=CANDLES env.position=cash|coin",
    .summary = "Gives a trading policy's action at the close of the newest candle, which must be a "
               "finished one.\nIt places no order. The default is the newest run under ./runs.",
    .options = (const Option[]){
        {"latest", NULL, "take the run's latest policy, and not its best"},
        {"json", NULL, "print one JSON object"},
        {0},
    }};

static bool choose_order(Order *order, const Trained *trained, Error *err) {
    const Market *market = trained->task->handle;
    bool in_coin = market->settings.starts_in_coin;
    Isa isa;
    Policy *policy = cpu_choose_isa(&isa, err) ? policy_new(&trained->policy.spec, isa, err) : NULL;
    if (!policy) return false;

    float *frames = NEW_ARRAY(float, market->settings.window *TRADING_FRAME), log_prob;
    trading_observe_window(frames, market, market->spans[RONDO_TEST].last, in_coin);
    int32_t action = ORDER_HOLD;
    PolicyBatch batch = {.count = 1,
                         .rows = (int[]){0},
                         .frames = {frames},
                         .actions = &action,
                         .log_probs = &log_prob};
    bool ok = policy_act(policy, &batch, trained->policy.weights, NULL, err);
    *order = order_in_effect((Order)action, in_coin);
    free(frames);
    policy_free(policy);
    return ok;
}

static bool predict(const Trained *trained, bool as_json, Error *err) {
    if (trained->task->env != &trading_env)
        return bad_input(err, "predict is for trading policies, and this one is for %s",
                         trained->task->env->name);
    if (trained->task->pixels)
        return bad_input(err, "predict needs a policy that reads candles, not env.pixels");
    Order order;
    if (!choose_order(&order, trained, err)) return false;
    const Market *market = trained->task->handle;
    const Bar *newest = &market->bars[market->spans[RONDO_TEST].last];
    Label time = candle_time_label(bar_time(newest));
    const char *position = market->settings.starts_in_coin ? "coin" : "cash";
    if (as_json)
        return json_print_line(
            json_pack("{ss ss ss sI sf sb ss so}", "action", order_names[order], "position",
                      position, "time", time.text, "unix_time", (json_int_t)bar_time(newest),
                      "close", newest->close, "synthetic", market->is_synthetic, "notes",
                      market->source_notes.data, "policy", json_of_text(trained->path.text)),
            err);
    printf("%safter the candle of %s UTC, which closed at %.10g, with the account in %s: %s\n",
           market->source_notes.data, time.text, newest->close, position, order_names[order]);
    return true;
}

// New data is not split, so it needs only the candles of one observation.
static void keep_data_whole(Config *env) {
    const char *name = config_get(env, "env.name");
    if (name && text_equal(name, trading_env.name)) config_set(env, "env.test", "1", "");
}

bool command_predict(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &predict_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    Trained trained;
    bool ok = trained_from_arguments_with(&trained, &arguments, keep_data_whole, err) &&
              predict(&trained, options_get(&arguments, "json") != NULL, err);
    trained_close(&trained);
    return ok;
}
