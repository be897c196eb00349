#include "actor/env/trading/positions.h"

#include <string.h>
#include <strings.h>

#include "common/base/number.h"

bool positions_borrow(const Positions *positions) {
    for (uint32_t i = 0; i < positions->count; i++)
        if (position_borrows(positions->listed[i])) return true;
    return false;
}

static bool add_position(Positions *positions, const char *word, Error *err) {
    double position;
    if (!number_read_real(&position, word) || fabs(position) > MAX_LEVERAGE)
        return bad_input(err,
                         "env.positions must be numbers from -%d to %d, as in -1,0,1, not \"%s\"",
                         MAX_LEVERAGE, MAX_LEVERAGE, word);
    if (positions->count == MAX_POSITIONS)
        return bad_input(err, "env.positions may list at most %d", MAX_POSITIONS);
    for (uint32_t i = 0; i < positions->count; i++) {
        double other = positions->listed[i];
        if (!position_differs(other, position) || !position_differs(position, other))
            return bad_input(err, "env.positions has %g and %g, which are within 5%% of each other",
                             other, position);
    }
    uint32_t place = positions->count++;
    for (; place && positions->listed[place - 1] < position; place--)
        positions->listed[place] = positions->listed[place - 1];
    positions->listed[place] = position == 0 ? 0 : position; // not -0
    return true;
}

bool positions_parse(Positions *positions, const char *text, Error *err) {
    static const char separators[] = ", \t[]()";
    *positions = (Positions){0};
    for (const char *at = text; *(at += strspn(at, separators));) {
        size_t length = strcspn(at, separators);
        char word[64];
        text_format(word, sizeof word, "%.*s", (int)MIN(length, sizeof word - 1), at);
        if (!add_position(positions, word, err)) return false;
        at += length;
    }
    return !text[0] || positions->count >= 2 ||
           bad_input(err, "env.positions needs at least two positions, as in -1,0,1");
}

bool position_parse(double *position, const char *text, const Positions *positions, Error *err) {
    // A position with a loan grows as it loses, so it may be beyond any that is listed.
    bool borrows = positions_borrow(positions);
    double low = borrows ? -20 : 0, high = borrows ? 20 : 1;
    *position = strcasecmp(text, "coin") == 0;
    if (*position || strcasecmp(text, "cash") == 0) return true;
    bool read = number_read_real(position, text);
    if (*position == 0) *position = 0; // not -0
    if (!positions->count)
        return (read && (*position == 0 || *position == 1)) ||
               bad_input(err,
                         "env.position must be cash or coin without env.positions, not \"%.80s\"",
                         text);
    return (read && *position >= low && *position <= high) ||
           bad_input(err,
                     "env.position must be cash, coin or a number from %g to %g, not \"%.80s\"",
                     low, high, text);
}

bool positions_check_costs(const Positions *positions, const Costs *costs, Error *err) {
    double cost = (1 + costs->slippage) / (1 - costs->fee) - 1;
    for (uint32_t i = 0; i < positions->count; i++) {
        double position = positions->listed[i];
        if (!position_borrows(position)) continue;
        if (costs->margin <= cost)
            return bad_input(
                err, "env.margin must be above %g, the fee and slippage of closing a position",
                cost);
        if (fabs(position) * costs->margin >= 1)
            return bad_input(err, "with env.margin=%g, the position %g would be liquidated at once",
                             costs->margin, position);
    }
    return true;
}

Label position_label(double position) {
    Label label = label_real(position);
    if (position == 0 || position == 1)
        text_format(label.text, sizeof label.text, "%s", position ? "coin" : "cash");
    return label;
}
