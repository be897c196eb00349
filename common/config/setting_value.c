#include "common/config/setting_value.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/base/number.h"

static double upper_limit(const Setting *setting) {
    return setting->max == 0 && setting->min >= 0 ? INFINITY : setting->max;
}

static int64_t saturate(double value) {
    if (value >= 0x1p63) return INT64_MAX;
    return value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

// As integers, because a double cannot tell neighbouring 64-bit values apart.
static int64_t lowest(const Setting *setting) {
    return MAX(saturate(setting->min), setting->type == SETTING_LIST ? INT_MIN : INT64_MIN);
}

static int64_t highest(const Setting *setting) {
    return MIN(saturate(upper_limit(setting)), setting->type == SETTING_LIST ? INT_MAX : INT64_MAX);
}

int64_t setting_clamp(const Setting *setting, double value) {
    int64_t whole = saturate(round(value));
    return MAX(lowest(setting), MIN(whole, highest(setting)));
}

// The position of `word` in "one|two|three", in any letter case, or -1.
static int choice_index(const char *choices, const char *word) {
    for (int index = 0;; index++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && strncasecmp(choices, word, length) == 0) return index;
        if (!choices[length]) return -1;
        choices += length + 1;
    }
}

static bool parse_bounded(int64_t *value, const Setting *setting, const char *text) {
    return number_read_int(value, text) && *value >= lowest(setting) && *value <= highest(setting);
}

static bool parse_int(int64_t *value, const Setting *setting, const char *text) {
    *value = 0;
    return (setting->automatic && strcasecmp(text, "auto") == 0) ||
           parse_bounded(value, setting, text);
}

static bool parse_real(double *value, const Setting *setting, const char *text) {
    return number_read_real(value, text) && *value >= setting->min &&
           *value <= upper_limit(setting);
}

static bool parse_bool(bool *value, const char *text) {
    *value = choice_index("true|yes|on|1", text) >= 0;
    return *value || choice_index("false|no|off|0", text) >= 0;
}

static bool parse_choice(int *value, const Setting *setting, const char *text) {
    *value = choice_index(setting->choices, text);
    return *value >= 0;
}

static char *without_brackets(char *text) {
    bool enclosed = (text[0] == '[' && text_ends_with(text, "]")) ||
                    (text[0] == '(' && text_ends_with(text, ")"));
    if (enclosed) text[strlen(text) - 1] = '\0';
    return text + enclosed;
}

static bool parse_list(IntList *list, const Setting *setting, const char *text) {
    *list = (IntList){0};
    if (choice_index("none|[]|()", text) >= 0) return true;
    char copy[CONFIG_VALUE_SIZE], *rest = NULL;
    if (!text_copy(copy, sizeof copy, text)) return false;
    for (char *word = strtok_r(without_brackets(copy), ", \t", &rest); word;
         word = strtok_r(NULL, ", \t", &rest)) {
        // "1,024" is more likely one number than 1 and 24.
        bool padded = word[0] == '0' && word[1];
        int64_t item = 0;
        if (padded || list->count == SETTING_LIST_MAX || !parse_bounded(&item, setting, word))
            return false;
        list->items[list->count++] = (int)item;
    }
    return list->count > 0;
}

static bool parse_span(Span *span, const Setting *setting, const char *text) {
    *span = (Span){.steps = -1, .percent = -1};
    if (!text_ends_with(text, "%")) return parse_bounded(&span->steps, setting, text);
    char share[CONFIG_VALUE_SIZE];
    int length = (int)strlen(text) - (text_ends_with(text, " %") ? 2 : 1);
    return text_format(share, sizeof share, "%.*s", length, text) &&
           number_read_real(&span->percent, share) && span->percent >= 0 && span->percent <= 100;
}

bool setting_parse(void *value, const Setting *setting, const char *text) {
    switch (setting->type) {
    case SETTING_INT: return parse_int(value, setting, text);
    case SETTING_REAL: return parse_real(value, setting, text);
    case SETTING_BOOL: return parse_bool(value, text);
    case SETTING_CHOICE: return parse_choice(value, setting, text);
    case SETTING_TEXT: return text_copy(value, CONFIG_VALUE_SIZE, text);
    case SETTING_LIST: return parse_list(value, setting, text);
    case SETTING_SPAN: return parse_span(value, setting, text);
    }
    return false;
}

static void print_int(Buffer *out, const Setting *setting, int64_t value) {
    if (setting->automatic && value == 0)
        buffer_print(out, "auto");
    else
        buffer_print(out, "%" PRId64, value);
}

static void print_choice(Buffer *out, const char *choices, int index) {
    for (; index > 0; index--) {
        choices = strchr(choices, '|');
        CHECK(choices);
        choices++;
    }
    buffer_add(out, choices, strcspn(choices, "|"));
}

static void print_list(Buffer *out, const IntList *list) {
    if (list->count == 0) buffer_print(out, "none");
    for (int i = 0; i < list->count; i++) buffer_print(out, "%s%d", i ? ", " : "", list->items[i]);
}

// As steps once they are known, so that extending a run does not lengthen its schedules.
static void print_span(Buffer *out, const Span *span) {
    if (span->steps < 0)
        buffer_print(out, "%s%%", label_real(span->percent).text);
    else
        buffer_print(out, "%" PRId64, span->steps);
}

void setting_print(Buffer *out, const Setting *setting, const void *value) {
    switch (setting->type) {
    case SETTING_INT: print_int(out, setting, *(const int64_t *)value); break;
    case SETTING_REAL: buffer_print(out, "%s", label_real(*(const double *)value).text); break;
    case SETTING_BOOL: buffer_print(out, "%s", *(const bool *)value ? "true" : "false"); break;
    case SETTING_CHOICE: print_choice(out, setting->choices, *(const int *)value); break;
    case SETTING_TEXT: buffer_print(out, "%s", (const char *)value); break;
    case SETTING_LIST: print_list(out, value); break;
    case SETTING_SPAN: print_span(out, value); break;
    }
}

static void describe_integers(Buffer *out, const Setting *setting, const char *before,
                              const char *after) {
    buffer_print(out, "%s from %" PRId64 " to ", before, lowest(setting));
    if (highest(setting) == INT64_MAX)
        buffer_print(out, "2^63-1%s", after);
    else
        buffer_print(out, "%" PRId64 "%s", highest(setting), after);
}

static void describe_real(Buffer *out, const Setting *setting) {
    bool has_min = setting->min > -DBL_MAX, has_max = upper_limit(setting) < DBL_MAX;
    buffer_print(out, "a number");
    if (has_min) buffer_print(out, " from %s", label_real(setting->min).text);
    if (has_min != has_max) buffer_print(out, " up");
    if (has_max) buffer_print(out, " to %s", label_real(setting->max).text);
}

static void describe_choices(Buffer *out, const char *choices) {
    for (const char *bar; (bar = strchr(choices, '|')); choices = bar + 1)
        buffer_print(out, "%.*s%s", (int)(bar - choices), choices,
                     strchr(bar + 1, '|') ? ", " : " or ");
    buffer_print(out, "%s", choices);
}

void setting_describe(Buffer *out, const Setting *setting) {
    switch (setting->type) {
    case SETTING_INT:
        describe_integers(out, setting, "an integer", setting->automatic ? ", or auto" : "");
        break;
    case SETTING_REAL: describe_real(out, setting); break;
    case SETTING_BOOL: describe_choices(out, "true|false"); break;
    case SETTING_CHOICE: describe_choices(out, setting->choices); break;
    case SETTING_TEXT: buffer_print(out, "text of up to %d bytes", CONFIG_VALUE_SIZE - 1); break;
    case SETTING_LIST:
        buffer_print(out, "a list of up to %d ", SETTING_LIST_MAX);
        describe_integers(out, setting, "integers", ", or none");
        break;
    case SETTING_SPAN:
        describe_integers(out, setting, "steps", ", or 0% to 100% of the run");
        break;
    }
}
