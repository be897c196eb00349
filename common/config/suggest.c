#include "common/config/suggest.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"

enum { SHORTEST_PREFIX = 3, CLOSE_EDITS = 2 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b.
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, CONFIG_KEY_SIZE - 1), columns = (int)strnlen(b, CONFIG_KEY_SIZE - 1);
    uint8_t cost[CONFIG_KEY_SIZE][CONFIG_KEY_SIZE] = {{0}};
    for (int j = 0; j <= columns; j++) cost[0][j] = (uint8_t)j;
    for (int i = 1; i <= rows; i++) {
        cost[i][0] = (uint8_t)i;
        for (int j = 1; j <= columns; j++) {
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

static const char *without_section(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

void suggestion_offer(Suggestion *suggestion, const char *name) {
    const char *given = suggestion->given;
    // A wrong or missing section counts as one edit, and so does a missing end. Between equals,
    // the whole names decide.
    int whole = edit_distance(given, name);
    int distance = MIN(whole, 1 + edit_distance(without_section(given), without_section(name)));
    if (strlen(given) >= SHORTEST_PREFIX && text_starts_with(name, given))
        distance = MIN(distance, 1);
    bool nearer =
        !suggestion->nearest[0] || distance < suggestion->distance ||
        (distance == suggestion->distance && whole < edit_distance(given, suggestion->nearest));
    if (!nearer) return;
    text_copy(suggestion->nearest, sizeof suggestion->nearest, name);
    suggestion->distance = distance;
}

bool suggestion_is_close(const Suggestion *suggestion) {
    return suggestion->distance <= CLOSE_EDITS;
}
