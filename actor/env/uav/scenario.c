#include "actor/env/uav/scenario.h"

#include <math.h>
#include <string.h>

#include "common/base/number.h"

typedef struct {
    const char *example;
    int most;           // items
    int numbers, whole; // in an item; the first `whole` of them have no fraction
    double low, high;   // of the number that is no coordinate, if `high` is not 0
} Form;

static const Form starts_form = {"X,Y X,Y", UAV_MAX_DRONES, 2, 2, 0, 0};
static const Form budgets_form = {"BUDGET BUDGET", UAV_MAX_DRONES, 1, 1, 1, UAV_MAX_BUDGET};
static const Form devices_form = {"X,Y,DATA X,Y,DATA", UAV_MAX_DEVICES, 3, 2,
                                  UAV_LEAST_DATA,      UAV_MOST_DATA};
static const Form targets_form = {"X,Y,X,Y X,Y,X,Y", FIXED_MAX_ITEMS, 4, 4, 0, 0};

static const char SEPARATORS[] = " \t,;()[]";

static bool read_item(double *item, const char **text, Form form) {
    for (int i = 0; i < form.numbers; i++) {
        char word[64];
        size_t length = strcspn(*text, SEPARATORS), gap = strspn(*text + length, SEPARATORS);
        if (!text_format(word, sizeof word, "%.*s", (int)length, *text) ||
            !number_read_real(&item[i], word) || (i < form.whole && item[i] != floor(item[i])) ||
            (i + 1 < form.numbers && !memchr(*text + length, ',', gap)))
            return false;
        *text += length + gap;
    }
    return true;
}

static bool read_list(FixedList *list, const RondoValue *value, Form form, Error *err) {
    list->count = 0;
    for (const char *text = value->text + strspn(value->text, SEPARATORS); *text; list->count++) {
        if (list->count == form.most)
            return bad_input(err, "env.%s lists more than %d", value->name, form.most);
        double *item = list->items[list->count];
        if (!read_item(item, &text, form))
            return bad_input(err, "env.%s: item %d of \"%.100s\" does not fit the form \"%s\"",
                             value->name, list->count + 1, value->text, form.example);
        double amount = item[form.numbers - 1];
        if (form.high != 0 && !(form.low <= amount && amount <= form.high))
            return bad_input(err, "env.%s: %g is not within %g to %g", value->name, amount,
                             form.low, form.high);
    }
    return true;
}

bool scenario_read(Scenario *scenario, const RondoValue *values, Error *err) {
    if (!read_list(&scenario->starts, &values[0], starts_form, err) ||
        !read_list(&scenario->budgets, &values[1], budgets_form, err) ||
        !read_list(&scenario->devices, &values[2], devices_form, err) ||
        !read_list(&scenario->targets, &values[3], targets_form, err))
        return false;
    int starts = scenario->starts.count, budgets = scenario->budgets.count;
    if (!starts || !budgets || starts == budgets) return true;
    return bad_input(err, "env.%s lists %d and env.%s %d; each drone needs one of both",
                     values[0].name, starts, values[1].name, budgets);
}
