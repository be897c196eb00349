#include "learner/report/progress.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/text.h"
#include "learner/report/console.h"

static const Label UNKNOWN = {"-"};

// Returns come in any size, and must not widen the line.
static Label label_score(double score) {
    if (!isfinite(score)) return UNKNOWN;
    Label label;
    bool whole = fabs(score) >= 100 && fabs(score) < 1e6;
    text_format(label.text, sizeof label.text, whole ? "%.*f" : "%.*g", whole ? 0 : 3, score);
    return label;
}

static Label label_rate(const Interval *interval, int64_t count) {
    double rate = interval_rate(interval, (double)count);
    return rate < 10 ? label_score(round(100 * rate) / 100) : label_count(rate);
}

// The percentages won, drawn and lost. Only 0 and 100 are exact, and so nothing is rounded to them.
static Label label_side(const SideResults *side) {
    int64_t counts[] = {side->wins, side->draws, side->losses}, games = MAX(side_games(side), 1);
    int shown[COUNT_OF(counts)];
    for (int i = 0; i < COUNT_OF(counts); i++) {
        int percent = (int)lrint(100.0 * (double)counts[i] / (double)games);
        shown[i] = counts[i] % games == 0 ? percent : MIN(MAX(percent, 1), 99);
    }
    Label label;
    text_format(label.text, sizeof label.text, "%d/%d/%d", shown[0], shown[1], shown[2]);
    return label;
}

ProgressLine progress_line(const RunStats *run_stats, const Interval *recent, int64_t rounds,
                           Limit limit) {
    double speed = interval_rate(recent, (double)recent->rounds);
    bool moving = speed > 0 && limit != LIMIT_NO_ACTORS;
    Label left = moving ? label_seconds((double)(rounds - run_stats->run.rounds) / speed) : UNKNOWN;
    Label evaluation =
        run_stats->latest.exists ? label_score(run_stats->latest.means[EPISODE_RETURN]) : UNKNOWN;
    const SideResults *sides = run_stats->latest.sides;
    char middle[160];
    if (eval_summary_is_match(&run_stats->latest))
        text_format(middle, sizeof middle, "eval %s, first %s, second %s", evaluation.text,
                    label_side(&sides[0]).text, label_side(&sides[1]).text);
    else
        text_format(middle, sizeof middle, "%s updates/s, return %s, eval %s",
                    label_rate(recent, recent->updates).text,
                    label_score(run_stats_recent_return(run_stats)).text, evaluation.text);
    ProgressLine line;
    text_format(line.text, sizeof line.text, "%2d%% %s steps, %s/s, %s, %s left, busy %.0f%%, %s",
                (int)(100 * (double)run_stats->run.rounds / (double)rounds),
                label_count((double)run_stats->run.steps).text,
                label_rate(recent, recent->steps).text, middle, left.text,
                100 * interval_busy(recent), limit_words[limit].hint);
    return line;
}

void progress_say_closing(const RunStats *run_stats, Limit limit, bool finished) {
    const Interval *run = &run_stats->run;
    console_say("%s %s steps in %s: %s steps/s, %s updates/s, learner busy %.0f%%",
                finished ? "trained" : "stopped after", label_count((double)run->steps).text,
                label_seconds(run->seconds).text, label_rate(run, run->steps).text,
                label_rate(run, run->updates).text, 100 * interval_busy(run));
    console_say("limited by the %s: %s", limit_words[limit].name, limit_words[limit].advice);
    const EvalSummary *best = &run_stats->best;
    char error[64] = "";
    if (isfinite(best->standard_error))
        text_format(error, sizeof error, " (standard error %s)",
                    label_score(best->standard_error).text);
    if (best->exists)
        console_say("best evaluation: mean return %s%s at %s steps",
                    label_score(best->means[EPISODE_RETURN]).text, error,
                    label_count((double)best->steps).text);
    for (int i = 0; eval_summary_is_match(best) && i < SIDES; i++)
        console_say("  as %s: won %" PRId64 ", drew %" PRId64 ", lost %" PRId64 "; mean return %s",
                    side_names[i], best->sides[i].wins, best->sides[i].draws, best->sides[i].losses,
                    label_score(best->sides[i].mean_return).text);
}
