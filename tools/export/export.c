// What an export takes and gives, whatever its format.
#include "tools/export/export.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/version.h"

int port_size(const Port *port) {
    int size = 1;
    for (int i = 0; i < port->rank; i++) size *= port->shape[i];
    return size;
}

static Port port_of_field(const Field *field) {
    Port port = {.type = field->type == FIELD_U8 ? PORT_U8 : PORT_F32};
    text_copy(port.name, sizeof port.name, field->name);
    if (field->history > 1) port.shape[port.rank++] = field->history;
    for (int i = 0; i < field->rank; i++) port.shape[port.rank++] = field->shape[i];
    return port;
}

static bool names_a_field(const Spaces *spaces, const char *name) {
    for (int f = 0; f < spaces->field_count; f++)
        if (text_equal(spaces->fields[f].name, name)) return true;
    return false;
}

// A field keeps its name, so one of ours gives way.
static Port own_port(const Spaces *spaces, const char *name, PortType type, int size) {
    Port port = {.type = type, .rank = 1, .shape = {size}};
    text_copy(port.name, sizeof port.name, name);
    while (names_a_field(spaces, port.name)) port.name[strlen(port.name)] = '_';
    return port;
}

// With env.pixels, a trading policy sees pictures instead.
static bool reads_candles(const PolicyFile *policy) {
    const char *name = config_get(&policy->env, "env.name");
    const Spaces *spaces = &policy->spec.spaces;
    const Field *field = &spaces->fields[0];
    return name && text_equal(name, trading_env.name) && spaces->field_count == 1 &&
           field->type == FIELD_F32 && field->rank == 1 && field->shape[0] == TRADING_FRAME;
}

static float inverse(double deviation) { return deviation > 0 ? (float)(1 / deviation) : 0; }

static bool take_scaling(FrameScaling *out, const Config *env, Error *err) {
    const char *text = config_get(env, "env.scaling");
    Scaling fitted;
    bool usable = text && scaling_parse(&fitted, text, err);
    for (int i = 0; usable && i < MARKET_FEATURES; i++) {
        out->mean[ACCOUNT_VALUES + i] = (float)fitted.means[i];
        out->scale[ACCOUNT_VALUES + i] = inverse(fitted.deviations[i]);
        usable = fmath_finite(out->mean[ACCOUNT_VALUES + i]) &&
                 fmath_finite(out->scale[ACCOUNT_VALUES + i]);
    }
    if (!usable) return bad_input(err, "this trading policy holds no usable env.scaling");
    for (int i = 0; i < ACCOUNT_VALUES; i++) out->scale[i] = 1;
    out->scale[SEEN_RETURN] = inverse(fitted.deviations[FEATURE_CLOSE]);
    return true;
}

bool export_plan(Export *plan, const PolicyFile *policy, Error *err) {
    const Spaces *spaces = &policy->spec.spaces;
    PortType action_type = spaces->actions.continuous ? PORT_F32 : PORT_CHOICE;
    *plan = (Export){
        .policy = policy,
        .mask = own_port(spaces, "mask", PORT_U8, spaces_choice_count(spaces)),
        .action = own_port(spaces, "action", action_type, spaces->actions.count),
        .outputs = own_port(spaces, "outputs", PORT_F32, net_outputs(&policy->spec.net)),
        .scales_frames = reads_candles(policy),
    };
    for (int f = 0; f < spaces->field_count; f++)
        plan->fields[f] = port_of_field(&spaces->fields[f]);
    if (!plan->scales_frames) return true;
    // These are not the numbers of the environment's field, and so do not take its name.
    text_copy(plan->fields[0].name, PORT_NAME_SIZE, "features");
    return take_scaling(&plan->scaling, &policy->env, err);
}

// Describing --------------------------------------------------------------------------------------

// As in a URL, %XX stands for a byte that could end a comment, join two lines, form a trigraph,
// steer a terminal or be invalid UTF-8.
static void add_foreign_text(Buffer *out, const char *text) {
    for (const uint8_t *c = (const uint8_t *)text; *c; c++)
        buffer_print(out, *c < ' ' || *c > '~' || strchr("%\\?*", *c) ? "%%%02X" : "%c", *c);
}

typedef struct {
    Buffer *out;
    const char *choice_type;
    bool batched;
} Listing;

static void list_port(const Listing *listing, const char *way, const Port *port) {
    const char *types[] = {"uint8", "float32", listing->choice_type};
    buffer_print(listing->out, "%-6s  %s  %s [%s", way, port->name, types[port->type],
                 listing->batched ? "batch" : "");
    for (int i = 0; i < port->rank; i++)
        buffer_print(listing->out, "%s%d", i || listing->batched ? ", " : "", port->shape[i]);
    buffer_print(listing->out, "]");
}

static void describe_field(const Listing *listing, const Export *plan, int f) {
    const Field *field = &plan->policy->spec.spaces.fields[f];
    list_port(listing, "input", &plan->fields[f]);
    if (field->history > 1) buffer_print(listing->out, "  %d frames, oldest first", field->history);
    if (field->type == FIELD_U8)
        buffer_print(listing->out, "%s up to %g", field->history > 1 ? ";" : " ", field->high);
    buffer_print(listing->out, "\n");
}

static void describe_action(Buffer *out, const ActionSpace *actions) {
    enum { PARTS_ON_A_LINE = 4 };
    for (int i = 0; i < actions->count; i++) {
        buffer_print(out, "%s", i == 0 ? "  " : i % PARTS_ON_A_LINE ? ", " : ",\n          ");
        if (actions->continuous)
            buffer_print(out, "%g to %g", actions->low[i], actions->high[i]);
        else
            buffer_print(out, "0 to %d", actions->choices[i] - 1);
    }
    buffer_print(out, "\n");
}

static void describe_trading(Buffer *out, const Config *env) {
    const char *text = config_get(env, "env.interval");
    int64_t interval = 0;
    if (text && number_read_int(&interval, text) && interval > 0)
        buffer_print(out, "It was trained on candles of %s.\n",
                     candle_interval_label(interval).text);
    buffer_print(
        out,
        "Give the features unscaled: the training span's scaling is built in. A frame is:\n"
        "  0 in cash, 1 the account's log return, 2 bought, 3 sold, 4 in coin;\n"
        "  5 open and 6 close, against the close before; 7 high and 8 low, against the close;\n"
        "  9 volume against its mean of 20; then, against the close, 10-12 the means of 7, 25 and\n"
        "  99 closes, 13-15 Bollinger's middle, upper and lower bands, 16 SAR; 17 RSI / 100.\n"
        "\"a against b\" is 2 (a - b) / (|a| + |b|). The actions are 0 hold, 1 buy and 2 sell.\n");
}

void export_describe(Buffer *out, const Export *plan, const char *choice_type, bool batched) {
    static const char *const meanings[] = {
        [HEAD_EPSILON_GREEDY] = "the value of each choice",
        [HEAD_SOFTMAX] = "the logit of each choice",
        [HEAD_GAUSSIAN] = "the means, where the bounds are -1 and 1",
        [HEAD_TANH] = "the actions before tanh",
        [HEAD_SQUASHED_GAUSSIAN] = "the means before tanh, then the log deviations",
    };
    const PolicyFile *policy = plan->policy;
    const Spaces *spaces = &policy->spec.spaces;
    const char *name = config_get(&policy->env, "env.name");
    buffer_print(out, "A policy for \"");
    add_foreign_text(out, name ? name : "");
    buffer_print(out, "\" after %" PRId64 " steps, exported by Rondo " RONDO_VERSION ".\n",
                 policy->steps);

    Listing listing = {out, choice_type, batched};
    for (int f = 0; f < spaces->field_count; f++) describe_field(&listing, plan, f);
    if (spaces->actions.masked) {
        list_port(&listing, "input", &plan->mask);
        buffer_print(out, "  1 allows a choice, 0 forbids it\n");
    }
    list_port(&listing, "output", &plan->action);
    describe_action(out, &spaces->actions);
    list_port(&listing, "output", &plan->outputs);
    buffer_print(out, "  %s\n", meanings[policy->spec.head]);
    if (plan->scales_frames) describe_trading(out, &policy->env);
}
