// The trading environment's settings and spaces.
#include <stdlib.h>

#include "actor/env/spec.h"
#include "actor/env/trading/trading.h"
#include "common/base/memory.h"

enum {
    DATA,
    FEE,
    SLIPPAGE,
    WINDOW,
    EPISODE,
    POSITION,
    POSITIONS,
    BORROW_RATE,
    MARGIN,
    VALIDATION,
    TEST,
    VALIDATION_FROM,
    TEST_FROM,
    MARKET,
    MARKET_SEED,
    CANDLES,
    VOLATILITY,
    SIGNAL,
    SCALING,
    INTERVAL,
    SEEN,
    SEEN_BEFORE,
    IN_SAMPLE,
};

const RondoOption trading_options[] = {
    [DATA] = {"data", RONDO_OPTION_TEXT, "",
              .help = "candles: a file, a folder or a pattern; without it, a synthetic market"},
    [FEE] = {"fee", RONDO_OPTION_REAL, "0.001", "the fraction of each order's value that is paid",
             .max = 0.1},
    [SLIPPAGE] = {"slippage", RONDO_OPTION_REAL, "0.0002",
                  "the fraction by which a fill is worse than the open", .max = 0.1},
    [WINDOW] = {"window", RONDO_OPTION_INT, "100", "candles in an observation", .min = 1,
                .max = RONDO_MAX_HISTORY},
    [EPISODE] = {"episode", RONDO_OPTION_INT, "500",
                 "the most steps in a training or validation episode", .min = 1, .max = 100000},
    [POSITION] = {"position", RONDO_OPTION_TEXT, "cash",
                  .help = "what the account holds at the start: cash, coin, or the coin's share"},
    [POSITIONS] = {"positions", RONDO_OPTION_TEXT, "",
                   .help = "the shares of net worth that may be held in coin, such as -1,0,1; "
                           "without it, 1 and 0"},
    [BORROW_RATE] = {"borrow_rate", RONDO_OPTION_REAL, "0.1",
                     "a year's interest on borrowed coin or cash, as a fraction", .max = 10},
    [MARGIN] = {"margin", RONDO_OPTION_REAL, "0.05",
                "a loan is liquidated when net worth falls to this share of the coin's value",
                .max = 0.9},
    [VALIDATION] = {"validation", RONDO_OPTION_REAL, "0.15",
                    "the share of the candles, before the test span, that picks the best policy",
                    .max = 1},
    [TEST] = {"test", RONDO_OPTION_REAL, "0.15",
              "the share of the candles, at the end, that only rondo eval sees", .max = 1},
    [VALIDATION_FROM] = {"validation_from", RONDO_OPTION_TEXT, "",
                         .help = "the date at which validation begins, in place of env.validation"},
    [TEST_FROM] = {"test_from", RONDO_OPTION_TEXT, "",
                   .help = "the date at which the test span begins, in place of env.test"},
    [MARKET] = {"market", RONDO_OPTION_CHOICE, "planted",
                "the synthetic market: with a planted signal, or a random walk",
                .choices = "planted|walk"},
    [MARKET_SEED] = {"market_seed", RONDO_OPTION_INT, "1", "fixes the synthetic market",
                     .max = UINT32_MAX},
    [CANDLES] = {"candles", RONDO_OPTION_INT, "400000", "the synthetic market's length", .min = 1,
                 .max = CANDLES_MAX_ROWS},
    [VOLATILITY] = {"volatility", RONDO_OPTION_REAL, "0.01",
                    "the standard deviation of a synthetic candle's noise, in log price",
                    .max = 0.05},
    [SIGNAL] =
        {"signal", RONDO_OPTION_REAL, "0.06",
         "the share of its distance from its mean that a planted price gives back each candle",
         .max = 1},
    [SCALING] =
        {"scaling", RONDO_OPTION_TEXT, "auto",
         .help = "each feature's mean and standard deviation; auto fits them on the train span"},
    [INTERVAL] = {"interval", RONDO_OPTION_INT, "0",
                  "seconds between the candles that env.scaling was fitted on; set with it",
                  .max = 1e12},
    [SEEN] = {"seen", RONDO_OPTION_TEXT, "",
              .help = "the times that the policy and env.scaling have seen; set by Rondo"},
    [SEEN_BEFORE] = {"seen_before", RONDO_OPTION_TEXT, "",
                     .help = "those that the weights had seen at the start; set from run.init"},
    [IN_SAMPLE] = {"in_sample", RONDO_OPTION_BOOL, "false",
                   .help = "play the whole of env.test, with any candles that the policy has seen"},
    CANDLE_OPTIONS,
    {0},
};

static MarketSettings settings_from(const RondoValue *values) {
    bool planted = text_equal(values[MARKET].text, "planted");
    return (MarketSettings){.costs = {values[FEE].number, values[SLIPPAGE].number,
                                      values[BORROW_RATE].number, values[MARGIN].number},
                            .window = (uint32_t)values[WINDOW].number,
                            .episode_steps = (uint32_t)values[EPISODE].number,
                            .validation_share = values[VALIDATION].number,
                            .test_share = values[TEST].number,
                            .validation_from = values[VALIDATION_FROM].text,
                            .test_from = values[TEST_FROM].text,
                            .scaling = values[SCALING].text,
                            .interval = (int64_t)values[INTERVAL].number,
                            .seen = values[SEEN].text,
                            .seen_before = values[SEEN_BEFORE].text,
                            .in_sample = values[IN_SAMPLE].number != 0,
                            .synthetic = {.seed = (uint64_t)values[MARKET_SEED].number,
                                          .count = (size_t)values[CANDLES].number,
                                          .volatility = values[VOLATILITY].number,
                                          .pull = planted ? values[SIGNAL].number : 0}};
}

static bool read_positions(MarketSettings *settings, const RondoValue *values, Error *err) {
    Positions *positions = &settings->positions;
    return positions_parse(positions, values[POSITIONS].text, err) &&
           positions_check_costs(positions, &settings->costs, err) &&
           position_parse(&settings->start_position, values[POSITION].text, positions, err);
}

static void describe(RondoSpec *spec, const Market *market) {
    *spec = (RondoSpec){
        .size = spec->size,
        .agents = 1,
        .field_count = 1,
        .figure_count = TRADING_METRICS,
        .fields = {{.name = "candles",
                    .type = RONDO_F32,
                    .rank = 1,
                    .shape = {trading_frame(market)},
                    .history = market->settings.window,
                    .low = -FEATURE_LIMIT,
                    .high = FEATURE_LIMIT}},
        .actions = {.kind = RONDO_DISCRETE,
                    .count = 1,
                    .choices = {positions_actions(&market->settings.positions)}},
        .figures =
            {[METRIC_NET_WORTH] = "net_worth", [METRIC_TRADES] = "trades", [METRIC_FEES] = "fees"},
        .state_bytes = trading_state_bytes(market),
        .notes = market->notes.data,
        .resolved = market->fitted,
        .resolved_count = COUNT_OF(market->fitted),
    };
}

int trading_open(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    MarketSettings settings = settings_from(setup->values);
    Market *market = NEW(Market);
    Error err;
    if (!read_positions(&settings, setup->values, &err) ||
        !market_open(market, &settings, setup, &err)) {
        trading_close(market);
        return refuse(why, "%s", err.text);
    }
    describe(spec, market);
    *task = market;
    return RONDO_OK;
}

void trading_close(void *task) {
    market_free(task);
    free(task);
}
