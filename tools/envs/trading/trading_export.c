#include "tools/envs/trading/trading_extras.h"

#include <stdlib.h>

#include "actor/env/trading/trading.h"
#include "common/base/memory.h"
#include "common/base/number.h"

// What the environment does to a frame before a policy sees it: scaling_apply for the market's
// features, and the same without rounding for the account's values.
typedef struct {
    float mean[TRADING_FRAME + CANDLES_MAX_EXTRAS], scale[TRADING_FRAME + CANDLES_MAX_EXTRAS];
    int width;
} FrameScaling;

// With env.pixels, a trading policy sees pictures instead.
static bool reads_candles(const PolicyFile *policy) {
    const Spaces *spaces = &policy->spec.spaces;
    const Field *field = &spaces->fields[0];
    return spaces->field_count == 1 && field->type == FIELD_F32 && field->rank == 1 &&
           field->shape[0] >= TRADING_FRAME;
}

static float inverse(double std) { return std > 0 ? (float)(1 / std) : 0; }

static bool take_scaling(FrameScaling *out, const PolicyFile *policy, Error *err) {
    const char *text = config_get(&policy->env, "env.scaling");
    FeatureScaling fitted;
    out->width = (int)policy->spec.spaces.fields[0].shape[0];
    bool usable = text && scaling_parse(&fitted, text, err) &&
                  out->width == TRADING_FRAME + (int)fitted.column_count;
    for (int i = ACCOUNT_VALUES; usable && i < out->width; i++) {
        bool built_in = i < TRADING_FRAME;
        out->mean[i] = (float)(built_in ? fitted.means[i - ACCOUNT_VALUES]
                                        : fitted.columns[i - TRADING_FRAME].centre);
        out->scale[i] = inverse(built_in ? fitted.stds[i - ACCOUNT_VALUES]
                                         : fitted.columns[i - TRADING_FRAME].spread);
        usable = fmath_finite(out->mean[i]) && fmath_finite(out->scale[i]);
    }
    if (!usable) return bad_input(err, "this trading policy holds no usable env.scaling");
    for (int i = 0; i < ACCOUNT_VALUES; i++) out->scale[i] = 1;
    out->scale[SEEN_RETURN] = inverse(fitted.stds[FEATURE_CLOSE]);
    return true;
}

static bool check_scaling(const PolicyFile *policy, Error *err) {
    return take_scaling(&(FrameScaling){0}, policy, err) &&
           positions_parse(&(Positions){0}, config_get_text(&policy->env, "env.positions"), err);
}

// frame[length] for each frame of the window. The caller frees it.
static float *repeated(const float *frame, int length, int width) {
    float *all = NEW_ARRAY(float, width);
    for (int i = 0; i < width; i++) all[i] = frame[i % length];
    return all;
}

// x with zeros in place of the account's values, or of the market's features.
static Symbol only(Emitter *e, Symbol x, int length, bool market) {
    float frame[TRADING_FRAME + CANDLES_MAX_EXTRAS];
    for (int i = 0; i < COUNT_OF(frame); i++) frame[i] = (i >= ACCOUNT_VALUES) == market;
    float *ones = repeated(frame, length, x.width);
    x = e->binary(e, BINARY_MULTIPLY, x, e->constant(e, ones, x.width));
    free(ones);
    return x;
}

static Symbol emit_scaling(Emitter *e, const PolicyFile *policy, Symbol x) {
    FrameScaling scaling = {0};
    Error err;
    CHECK(take_scaling(&scaling, policy, &err));
    float *mean = repeated(scaling.mean, scaling.width, x.width);
    float *scale = repeated(scaling.scale, scaling.width, x.width);
    x = emit_standardize(e, x, mean, scale, FEATURE_LIMIT);
    free(mean);
    free(scale);

    // Training keeps the market's features in 16 bits.
    Symbol account = only(e, x, scaling.width, false), unit = emit_number(e, FEATURE_UNIT);
    Symbol steps = e->binary(e, BINARY_MULTIPLY, only(e, x, scaling.width, true), unit);
    steps = e->unary(e, UNARY_TRUNCATE, e->binary(e, BINARY_MIN, steps, emit_number(e, INT16_MAX)));
    return e->binary(e, BINARY_ADD, account, e->binary(e, BINARY_DIVIDE, steps, unit));
}

static void describe_actions(Buffer *out, const Config *env) {
    Positions positions;
    Error err;
    CHECK(positions_parse(&positions, config_get_text(env, "env.positions"), &err));
    if (!positions.count) {
        buffer_print(out, "The actions are 0 hold, 1 buy and 2 sell.\n");
        return;
    }
    buffer_print(out,
                 "Action 0 holds. The others trade until the coin is a share of the net worth,\n"
                 "unless it is within 5%% of that share already:\n");
    for (uint32_t i = 0; i < positions.count; i++)
        buffer_print(out, "  action %u: position %s\n", i + 1,
                     label_real(positions.listed[i]).text);
}

// By their keys, which hold nothing that could end a comment in C.
static void describe_columns(Buffer *out, const Config *env) {
    FeatureScaling fitted;
    Error err;
    CHECK(scaling_parse(&fitted, config_get(env, "env.scaling"), &err));
    if (fitted.column_count)
        buffer_print(
            out,
            "Then come the columns of env.features. For an empty cell, repeat the last value.\n");
    for (uint32_t i = 0; i < fitted.column_count; i++)
        buffer_print(out, "  %u: %s %s\n", TRADING_FRAME + i,
                     extra_key(fitted.columns[i].name).text,
                     column_form_texts[fitted.columns[i].form]);
}

static void describe(Buffer *out, const PolicyFile *policy) {
    const char *text = config_get(&policy->env, "env.interval");
    int64_t interval = 0;
    if (text && number_read_int(&interval, text) && interval > 0)
        buffer_print(out, "It was trained on candles of %s.\n",
                     candle_interval_label(interval).text);
    buffer_print(
        out,
        "Give the features unscaled: the training span's scaling is built in. A frame is:\n"
        "  0 cash and 4 coin, as shares of the net worth; 1 its log return; 2 bought; 3 sold;\n"
        "  5 open and 6 close, against the close before; 7 high and 8 low, against the close;\n"
        "  9 volume against its mean of 20; then, against the close, 10-12 the means of 7, 25 and\n"
        "  99 closes, 13-15 Bollinger's middle, upper and lower bands, 16 SAR; 17 RSI / 100.\n"
        "\"a against b\" is 2 (a - b) / (|a| + |b|).\n");
    describe_columns(out, &policy->env);
    describe_actions(out, &policy->env);
}

const InputTransform trading_inputs = {"features", reads_candles, check_scaling, emit_scaling,
                                       describe};
