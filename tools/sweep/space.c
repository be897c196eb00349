#include "tools/sweep/space.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/history.h"
#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "common/base/dmath.h"
#include "common/base/memory.h"
#include "common/base/number.h"
#include "learner/settings/run_settings.h"

typedef enum { NUMBER_UNKNOWN, NUMBER_INTEGER, NUMBER_REAL } NumberType;

static NumberType type_among(const Binding *bindings, int count, const char *key) {
    const Setting *row = settings_find(bindings, count, key);
    if (!row) return NUMBER_UNKNOWN;
    if (row->type == SETTING_REAL) return NUMBER_REAL;
    bool whole = row->type == SETTING_INT || row->type == SETTING_SPAN || row->type == SETTING_LIST;
    return whole ? NUMBER_INTEGER : NUMBER_UNKNOWN;
}

// Unknown too if the algorithms or the built-in environments disagree.
static NumberType type_of(const char *key) {
    bool found[3] = {false};
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    found[type_among(general.items, general.count, key)] = true;
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        Bindings own = {0};
        bindings_add_algorithm(&own, *algorithm, NULL);
        found[type_among(own.items, own.count, key)] = true;
    }
    for (const RondoEnv *const *env = builtin_envs; *env; env++) {
        Setting *table = task_settings(*env);
        Binding both[] = {{"env", table, NULL}, {"env", history_settings, NULL}};
        found[type_among(both, COUNT_OF(both), key)] = true;
        free(table);
    }
    if (found[NUMBER_INTEGER] == found[NUMBER_REAL]) return NUMBER_UNKNOWN;
    return found[NUMBER_INTEGER] ? NUMBER_INTEGER : NUMBER_REAL;
}

static double to_scale(const Dimension *dimension, double value) {
    if (dimension->scale == SCALE_LOG) return dmath_log(value);
    return dimension->scale == SCALE_NEAR_ONE ? -dmath_log(1 - value) : value;
}

static double from_scale(const Dimension *dimension, double x) {
    if (dimension->scale == SCALE_LOG) return dmath_exp(x);
    return dimension->scale == SCALE_NEAR_ONE ? 1 - dmath_exp(-x) : x;
}

// To the coarsest power of ten that leaves a range 300 values or more.
static double round_real(const Dimension *dimension, double value, double scaled_width) {
    double width = scaled_width;
    if (dimension->scale != SCALE_LINEAR)
        width = MIN(scaled_width, 3) * (dimension->scale == SCALE_LOG ? value : 1 - value);
    int exponent = (int)floor(dmath_log(width / 300) / dmath_log(10));
    long long digits = llround(value / dmath_exp(exponent * dmath_log(10)));
    Label text;
    text_format(text.text, sizeof text.text, "%llde%d", digits, exponent);
    CHECK(number_read_real(&value, text.text));
    return value;
}

static double value_in_range(const Dimension *dimension, double position, double margin) {
    if (position <= 0) return dimension->low;
    if (position >= 1) return dimension->high;
    double start = to_scale(dimension, dimension->low - margin);
    double width = to_scale(dimension, dimension->high + margin) - start;
    double value = from_scale(dimension, start + position * width);
    value = dimension->integer ? floor(value + 0.5) : round_real(dimension, value, width);
    return MIN(MAX(value, dimension->low), dimension->high);
}

// Without it, the first and the last integer would be drawn half as often as the others.
static double margin_of(const Dimension *dimension) { return dimension->integer ? 0.5 : 0; }

double dimension_value(const Dimension *dimension, double position) {
    if (!dimension->count) return value_in_range(dimension, position, margin_of(dimension));
    int index = MIN(MAX((int)(position * dimension->count), 0), dimension->count - 1);
    return dimension->values ? dimension->values[index] : index;
}

double dimension_position(const Dimension *dimension, double value) {
    if (dimension->scale == SCALE_CHOICES) return value;
    if (dimension->values) {
        int index = 0;
        while (index + 1 < dimension->count && dimension->values[index] < value) index++;
        return (index + 0.5) / dimension->count;
    }
    double start = to_scale(dimension, dimension->low - margin_of(dimension));
    double end = to_scale(dimension, dimension->high + margin_of(dimension));
    return (to_scale(dimension, value) - start) / (end - start);
}

int64_t dimension_size(const Dimension *dimension) {
    if (dimension->count) return dimension->count;
    return dimension->integer ? (int64_t)(dimension->high - dimension->low) + 1 : 0;
}

const char *dimension_text(const Dimension *dimension, double value, Label *label) {
    if (dimension->scale == SCALE_CHOICES) return dimension->choices[(int)value];
    text_format(label->text, sizeof label->text, "%s%s", label_real(value).text,
                dimension->percent ? "%" : "");
    return label->text;
}

static bool read_number(double *value, const char *text, bool percent) {
    char number[64];
    if (!text_copy(number, sizeof number, text) || text_ends_with(text, "%") != percent)
        return false;
    if (percent) number[strlen(number) - 1] = '\0';
    return number_read_real(value, number);
}

bool dimension_read(double *value, const Dimension *dimension, const char *text) {
    if (dimension->scale == SCALE_CHOICES) {
        for (int i = 0; i < dimension->count; i++) {
            if (!text_equal(dimension->choices[i], text)) continue;
            *value = i;
            return true;
        }
        return false;
    }
    double number = 0;
    if (!read_number(&number, text, dimension->percent) || number < dimension->low ||
        number > dimension->high || (dimension->integer && number != floor(number)))
        return false;
    if (dimension->values &&
        dimension_value(dimension, dimension_position(dimension, number)) != number)
        return false;
    *value = number;
    return true;
}

static bool add_choice(Dimension *dimension, const char *choice, Error *err) {
    double index = 0;
    if (!*choice) return bad_input(err, "a choice is empty");
    if (dimension_read(&index, dimension, choice))
        return bad_input(err,
                         "\"%.80s\" is there twice; a choice that holds commas goes in brackets, "
                         "as in [64,64],[256,256]",
                         choice);
    if (dimension->count == SEARCH_MAX_CHOICES)
        return bad_input(err, "there may be at most %d choices", SEARCH_MAX_CHOICES);
    dimension->choices[dimension->count++] = memory_text(choice);
    return true;
}

static char *trimmed(char *text) {
    text += strspn(text, " ");
    for (size_t size = strlen(text); size && text[size - 1] == ' '; size--) text[size - 1] = '\0';
    return text;
}

static bool parse_choices(Dimension *dimension, char *text, Error *err) {
    dimension->scale = SCALE_CHOICES;
    dimension->choices = NEW_ARRAY(char *, SEARCH_MAX_CHOICES);
    for (bool last = false; !last;) {
        char *end = text;
        int depth = 0;
        for (; *end && depth >= 0 && (depth || *end != ','); end++)
            depth += (*end == '[') - (*end == ']');
        if (depth) return bad_input(err, "the brackets do not match");
        last = !*end;
        *end = '\0';
        char *choice = trimmed(text);
        if (*choice == '[') {
            if (!text_ends_with(choice, "]")) return bad_input(err, "a comma must follow ]");
            choice[strlen(choice) - 1] = '\0';
            choice = trimmed(choice + 1);
        }
        if (!add_choice(dimension, choice, err)) return false;
        text = end + 1;
    }
    return dimension->count > 1 || bad_input(err, "one choice leaves nothing to tune");
}

static bool take_prefix(char **text, const char *prefix) {
    if (!text_starts_with(*text, prefix)) return false;
    *text += strlen(prefix);
    return true;
}

static bool check_ends(const Dimension *dimension, Error *err) {
    double low = dimension->low, high = dimension->high, largest = MAX(fabs(low), fabs(high));
    if (low >= high) return bad_input(err, "LOW must be below HIGH");
    if (largest > 1e12) return bad_input(err, "the ends must be within 1e12 of 0");
    if (dimension->scale == SCALE_NEAR_ONE) largest = 1; // 1 - x has no finer digits
    if (high - low < MAX(1e-9 * largest, 1e-100)) return bad_input(err, "the range is too narrow");
    if (dimension->scale == SCALE_LOG && low < 1e-100)
        return bad_input(err, "a logarithmic range must start above 0");
    if (dimension->scale == SCALE_NEAR_ONE && (low < 0 || high > 1 - 1e-9 || dimension->integer))
        return bad_input(err, "near1 takes real numbers from 0 to below 1, as in near1:0.9:0.999");
    if (dimension->integer && (low != floor(low) || high != floor(high)))
        return bad_input(err, "the ends of a range of integers must be whole");
    return true;
}

static bool space_evenly(Dimension *dimension, const char *text, Error *err) {
    int64_t count = 0;
    if (!number_read_int(&count, text) || count < 2 || count > SEARCH_MAX_CHOICES)
        return bad_input(err, "in LOW:HIGH:COUNT, the count of values is from 2 to %d",
                         SEARCH_MAX_CHOICES);
    dimension->count = (int)count;
    double *values = dimension->values = NEW_ARRAY(double, count);
    for (int i = 0; i < count; i++) {
        values[i] = value_in_range(dimension, i / (double)(count - 1), 0);
        if (i && values[i] <= values[i - 1])
            return bad_input(err, "the range has no %d different, evenly spaced values",
                             (int)count);
    }
    return true;
}

static bool parse_range(Dimension *dimension, char *text, Error *err) {
    bool integer = take_prefix(&text, "int:");
    if (take_prefix(&text, "log:"))
        dimension->scale = SCALE_LOG;
    else if (take_prefix(&text, "near1:"))
        dimension->scale = SCALE_NEAR_ONE;
    const char *low = strsep(&text, ":"), *high = strsep(&text, ":");
    dimension->percent = text_ends_with(low, "%");
    if (!high || !read_number(&dimension->low, low, dimension->percent) ||
        !read_number(&dimension->high, high, dimension->percent))
        return bad_input(err, "expected LOW:HIGH, log:LOW:HIGH, near1:LOW:HIGH or choices A,B");

    NumberType type = dimension->percent ? NUMBER_REAL : type_of(dimension->key);
    bool looks_whole = !strpbrk(low, ".eE") && !strpbrk(high, ".eE");
    if (!integer && type == NUMBER_UNKNOWN && looks_whole &&
        text_starts_with(dimension->key, "env."))
        return bad_input(err, "write int:%s:%s for integers, or %s.0:%s.0 for real numbers", low,
                         high, low, high);
    dimension->integer = integer || type == NUMBER_INTEGER;
    return check_ends(dimension, err) && (!text || space_evenly(dimension, text, err));
}

static bool parse_dimension(Dimension *dimension, const SearchSpace *space, Error *err) {
    char *values = strchr(dimension->key, '=');
    if (!values) return bad_input(err, "expected KEY=LOW:HIGH, KEY=log:LOW:HIGH or KEY=A,B");
    *values++ = '\0';
    // The key as a configuration spells it.
    Config config = {0};
    char assignment[2 * CONFIG_KEY_SIZE];
    text_format(assignment, sizeof assignment, "%.*s=0", CONFIG_KEY_SIZE, dimension->key);
    bool ok = config_override(&config, assignment, err);
    if (ok) text_copy(dimension->key, strlen(dimension->key) + 1, config.entries[0].key);
    config_free(&config);
    if (!ok) return false;
    for (int i = 0; i < space->count; i++)
        if (text_equal(space->dimensions[i].key, dimension->key))
            return bad_input(err, "%s is tuned twice", dimension->key);
    if (strpbrk(values, ",[")) return parse_choices(dimension, values, err);
    return parse_range(dimension, values, err);
}

static void dimension_free(Dimension *dimension) {
    for (int i = 0; dimension->choices && i < dimension->count; i++) free(dimension->choices[i]);
    free(dimension->choices);
    free(dimension->values);
    free(dimension->key);
}

bool search_space_add(SearchSpace *space, const char *text, Error *err) {
    if (space->count == SEARCH_MAX_DIMENSIONS)
        return bad_input(err, "a sweep can tune at most %d settings", SEARCH_MAX_DIMENSIONS);
    Dimension dimension = {.key = memory_text(text)};
    if (!parse_dimension(&dimension, space, err)) {
        dimension_free(&dimension);
        return failure_in(err, "cannot tune \"%.200s\"", text);
    }
    space->dimensions[space->count++] = dimension;
    return true;
}

void search_space_free(SearchSpace *space) {
    for (int i = 0; i < space->count; i++) dimension_free(&space->dimensions[i]);
    space->count = 0;
}

bool search_grid_size(int *size, const SearchSpace *space, int limit, Error *err) {
    int64_t points = 1;
    for (int i = 0; i < space->count; i++) {
        int64_t values = dimension_size(&space->dimensions[i]);
        if (!values)
            return bad_input(err, "a grid needs a list for %s, or a count, as in LOW:HIGH:5",
                             space->dimensions[i].key);
        if (values > limit / points) return bad_input(err, "the grid has over %d points", limit);
        points *= values;
    }
    *size = (int)points;
    return true;
}

SearchPoint search_grid_point(const SearchSpace *space, int index) {
    SearchPoint point = {0};
    for (int i = space->count - 1; i >= 0; i--) {
        const Dimension *dimension = &space->dimensions[i];
        int size = (int)dimension_size(dimension);
        CHECK(size > 0);
        int at = index % size;
        point.values[i] = dimension->values ? dimension->values[at] : dimension->low + at;
        index /= size;
    }
    return point;
}
