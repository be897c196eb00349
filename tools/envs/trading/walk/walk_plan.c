#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "learner/settings/experiment.h"
#include "tools/envs/trading/walk/walk.h"
#include "tools/launch/streams.h"

enum { USUAL_SEEDS = 5, MAX_MOMENTS = 50000000, MAX_WORDS = OPTIONS_MAX_WORDS - 16 };

// The command line --------------------------------------------------------------------------------

// A run's config.ini lists every setting, and the folds replace these.
static bool is_chosen(const Request *request, const char *key) {
    const ConfigEntry *entry = config_find(&request->config, key);
    return entry && entry->value[0] && !text_equal(entry->value, "auto") &&
           !(request->is_resolved && entry->origin[0]);
}

static bool check_settings(const Request *request, Error *err) {
    static const char *const spans[] = {"env.validation", "env.validation_from", "env.test"};
    static const char *const past[] = {"env.seen", "env.seen_before", "env.in_sample"};
    static const char *const starts[] = {"run.init", "run.init_checkpoint", "run.init_replay"};
    for (int i = 0; i < COUNT_OF(spans); i++)
        if (is_chosen(request, spans[i]))
            return bad_input(err, "%s is for a single run; give --validation and --test", spans[i]);
    for (int i = 0; i < COUNT_OF(past); i++)
        if (is_chosen(request, past[i]))
            return bad_input(err, "%s is for a single run; leave it out", past[i]);
    if (is_chosen(request, "env.scaling"))
        return bad_input(err, "each fold fits its own env.scaling; leave it out");
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (config_get_text(&request->config, starts[i])[0])
            return bad_input(err,
                             "%s may have seen the test spans, so each fold starts from new "
                             "weights; give it no value",
                             starts[i]);
    return true;
}

static bool check_words(const Arguments *arguments, Error *err) {
    if (!streams_refuse(arguments, "fold", err)) return false;
    return arguments->count <= MAX_WORDS ||
           bad_input(err, "there may be at most %d arguments; put settings in an INI file",
                     MAX_WORDS);
}

static bool read_experiment(WalkForward *walk, Error *err) {
    Experiment experiment;
    bool ok = experiment_load(&experiment, walk->arguments, err) &&
              (experiment.eval.episodes > 0 ||
               bad_input(err, "validation picks each fold's policy, so eval.episodes cannot be 0"));
    walk->first_seed = experiment.run.seed;
    experiment_free(&experiment);
    return ok && (walk->first_seed <= INT64_MAX - WALK_MAX_SEEDS ||
                  bad_input(err, "run.seed is too large for more seeds to follow it"));
}

static bool read_arguments(WalkForward *walk, Error *err) {
    const Arguments *arguments = walk->arguments;
    Config *config = &walk->request.config;
    for (int i = 0; i < SCHEDULE_LENGTHS; i++) {
        const char *text = options_get(arguments, length_options[i] + strlen("--"));
        if (text && !length_parse(schedule_length(&walk->schedule, i), text, err))
            return failure_in(err, "%s", length_options[i]);
    }
    walk->schedule.expanding = options_get(arguments, "expanding");
    walk->schedule.start = START_NOT_SET;
    return check_words(arguments, err) &&
           options_get_int(&walk->seeds, arguments, "seeds", 1, WALK_MAX_SEEDS, err) &&
           request_read(&walk->request, arguments, err) && check_settings(&walk->request, err) &&
           read_experiment(walk, err) && env_paths_resolve(config, err) &&
           data_files_read(&walk->data, config, err);
}

// The data ----------------------------------------------------------------------------------------

static void ask_for_new_scaling(Config *settings, const WalkForward *walk) {
    if (config_get(&walk->request.config, "env.scaling"))
        config_set(settings, "env.scaling", "auto", "");
}

// The environment refuses a listed symbol with no candle, as before it was first traded. A comma
// makes even one symbol a list.
static void list_present_symbols(Config *settings, const WalkForward *walk, int fold) {
    if (!strchr(config_get_text(&walk->request.config, "env.symbol"), ',') ||
        __builtin_popcountll(walk->present[fold]) == (int)walk->symbols)
        return;
    Buffer list = {0};
    for (uint32_t i = 0; i < walk->symbols; i++)
        if (walk->present[fold] >> i & 1)
            buffer_print(&list, "%s,", json_string_value(json_array_get(walk->symbol_names, i)));
    config_set(settings, "env.symbol", list.data, "");
    buffer_free(&list);
}

void walk_fold_settings(Config *settings, const WalkForward *walk, int fold) {
    const Fold *dates = &walk->folds[fold];
    config_set(settings, "env.from", candle_time_label(dates->from).text, "");
    config_set(settings, "env.validation_from", candle_time_label(dates->validation_from).text, "");
    config_set(settings, "env.test_from", candle_time_label(dates->test_from).text, "");
    int64_t end = walk->timeline.times[walk->timeline.count - 1] + 1;
    config_set(settings, "env.until", candle_time_label(MIN(dates->until, end)).text, "");
    list_present_symbols(settings, walk, fold);
    ask_for_new_scaling(settings, walk);
}

// Frees `changes`.
static Task *open_with(const WalkForward *walk, Config *changes, Error *err) {
    Config config = {0};
    config_merge(&config, &walk->request.config, "env.");
    config_remove(&config, SEEN_BEFORE_KEY);
    config_merge(&config, changes, "");
    Task *task = task_open_with_data(&trading_env, &config, &walk->data, err);
    config_free(&config);
    config_free(changes);
    return task;
}

Task *walk_open_fold(const WalkForward *walk, int fold, Error *err) {
    Config changes = {0};
    walk_fold_settings(&changes, walk, fold);
    Task *task = open_with(walk, &changes, err);
    if (!task) (void)failure_in(err, "fold %d", fold + 1);
    return task;
}

static int compare_times(const void *a, const void *b) {
    int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;
    return (one > other) - (one < other);
}

static WalkTimeline timeline_of(const Market *markets) {
    WalkTimeline timeline = {.lead_in = WARM_UP_CANDLES + markets->settings.window};
    size_t all = 0;
    for (uint32_t symbol = 0; symbol < market_count(markets); symbol++) {
        const Market *market = market_at(markets, symbol);
        timeline.times =
            memory_resize(timeline.times, (all + market->candles.count + 1) * sizeof(int64_t));
        for (size_t row = 0; row < market->candles.count; row++)
            timeline.times[all++] = bar_time(&market->bars[row]);
    }
    CHECK(timeline.times);
    qsort(timeline.times, all, sizeof(int64_t), compare_times);
    for (size_t i = 0; i < all; i++)
        if (i == 0 || timeline.times[i] != timeline.times[timeline.count - 1])
            timeline.times[timeline.count++] = timeline.times[i];
    return timeline;
}

// Close the task whether or not this succeeds.
static bool read_data(Task **whole, WalkForward *walk, Error *err) {
    Config changes = {0};
    config_set(&changes, "env.validation_from", "", "");
    config_set(&changes, "env.test_from", "", "");
    ask_for_new_scaling(&changes, walk);
    Task *task = *whole = open_with(walk, &changes, err);
    if (!task) return false;
    walk->symbols = market_count(task->handle);
    walk->symbol_names = json_made(json_array());
    for (uint32_t i = 0; i < walk->symbols; i++)
        json_add(walk->symbol_names, json_of_text(market_at(task->handle, i)->symbol));
    walk->timeline = timeline_of(task->handle);
    DateOrder order = candle_options_from(task->values, task->setup.value_count).date_order;
    const char *start = config_get_text(&walk->request.config, "env.test_from");
    return !start[0] || candle_time_parse(&walk->schedule.start, start, order, err) ||
           failure_in(err, "env.test_from");
}

static void find_present(WalkForward *walk, const Market *markets) {
    _Static_assert(CANDLES_MAX_SYMBOLS <= 64, "each has a bit");
    for (uint32_t symbol = 0; symbol < walk->symbols; symbol++) {
        const Market *market = market_at(markets, symbol);
        size_t row = 0, count = market->candles.count;
        for (int fold = 0; fold < walk->fold_count; fold++) {
            while (row < count && bar_time(&market->bars[row]) < walk->folds[fold].from) row++;
            if (row < count && bar_time(&market->bars[row]) < walk->folds[fold].until)
                walk->present[fold] |= (uint64_t)1 << symbol;
        }
    }
}

// Of all that a training observes and is paid by.
static uint64_t training_hash(const Market *markets, int64_t test_from) {
    uint64_t hash = 0, bits;
    float *features = NEW_ARRAY(float, trading_frame(markets));
    for (uint32_t symbol = 0; symbol < market_count(markets); symbol++) {
        const Market *market = market_at(markets, symbol);
        for (uint32_t row = 0; row < market->candles.count; row++) {
            const Bar *bar = &market->bars[row];
            if (bar_time(bar) >= test_from) break;
            market_observe(features, market, row);
            double values[] = {(double)bar_time(bar), bar->open, bar->close};
            for (int i = 0; i < COUNT_OF(values) + (int)trading_frame(market); i++) {
                double value = i < COUNT_OF(values) ? values[i] : features[i - COUNT_OF(values)];
                memcpy(&bits, &value, sizeof bits);
                hash = rng_mix(hash ^ bits);
            }
        }
    }
    free(features);
    return hash;
}

// So a fold that the environment refuses is known before any training.
static bool hash_folds(WalkForward *walk, Error *err) {
    walk->hashes = json_made(json_array());
    for (int fold = 0; fold < walk->fold_count; fold++) {
        Task *task = walk_open_fold(walk, fold, err);
        if (!task) return false;
        uint64_t hash = training_hash(task->handle, walk->folds[fold].test_from);
        json_add(walk->hashes, json_made(json_sprintf("%016" PRIx64, hash)));
        task_close(task);
    }
    return true;
}

static bool check_size(const WalkForward *walk, Error *err) {
    size_t candles = walk->timeline.count - timeline_find(&walk->timeline, walk->schedule.start);
    return (double)candles * (walk->symbols + 1) * (walk->seeds + 1) <= MAX_MOMENTS ||
           bad_input(err,
                     "%zu test candles, %u symbol%s and %d seeds are too many: (seeds + 1) times "
                     "(symbols + 1) times the candles may be at most %d",
                     candles, walk->symbols, walk->symbols == 1 ? "" : "s", walk->seeds,
                     MAX_MOMENTS);
}

static bool plan_folds(WalkForward *walk, Error *err) {
    if (!walk->seeds) walk->seeds = USUAL_SEEDS;
    schedule_complete(&walk->schedule, &walk->timeline);
    return walk_check_same_settings(walk, err) &&
           schedule_folds(walk->folds, &walk->fold_count, &walk->schedule, &walk->timeline, err);
}

bool walk_plan(WalkForward *walk, Error *err) {
    Task *whole = NULL;
    bool ok = read_arguments(walk, err) && read_data(&whole, walk, err) &&
              walk_read_directory(walk, err) && plan_folds(walk, err);
    if (ok) find_present(walk, whole->handle);
    if (whole) task_close(whole);
    return ok && check_size(walk, err) && hash_folds(walk, err) && walk_check_same_past(walk, err);
}
