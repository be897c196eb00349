#include "common/data/match.h"

#include <math.h>

#include "common/base/text.h"

const char *const side_names[SIDES] = {"first", "second"};
const char *const opponent_names[OPPONENT_POLICY] = {"self", "scripted", "random", "stubborn"};

SideResults side_results(int side, const float *results, int64_t count, int width) {
    SideResults sum = {0};
    double total = 0;
    for (int64_t i = side; i < count; i += SIDES) {
        const float *episode = results + i * width;
        if (episode[width - 1] > 0)
            sum.wins++;
        else if (episode[width - 1] < 0)
            sum.losses++;
        else
            sum.draws++;
        total += episode[EPISODE_RETURN];
    }
    sum.mean_return = side_games(&sum) ? total / (double)side_games(&sum) : NAN;
    return sum;
}

MatchMetric match_metric(const SideResults sides[SIDES], int index) {
    static const char *const names[] = {"wins", "draws", "losses", "return"};
    int side = index / COUNT_OF(names), column = index % COUNT_OF(names);
    const SideResults *results = &sides[side];
    double values[] = {(double)results->wins, (double)results->draws, (double)results->losses,
                       results->mean_return};
    MatchMetric metric = {.value = values[column], .is_count = column < COUNT_OF(names) - 1};
    text_format(metric.name, sizeof metric.name, "%s_%s", side_names[side], names[column]);
    return metric;
}
