#include "learner/report/progress.h"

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

static Label label_rate(const Stretch *stretch, int64_t count) {
    double rate = stretch_rate(stretch, (double)count);
    return rate < 10 ? label_score(round(100 * rate) / 100) : label_count(rate);
}

ProgressLine progress_line(const Ledger *ledger, const Stretch *recent, int64_t rounds,
                           Limit limit) {
    double speed = stretch_rate(recent, (double)recent->rounds);
    bool moving = speed > 0 && limit != LIMIT_NO_ACTORS;
    Label left = moving ? label_seconds((double)(rounds - ledger->run.rounds) / speed) : UNKNOWN;
    Label evaluation =
        ledger->latest.exists ? label_score(ledger->latest.means[EPISODE_RETURN]) : UNKNOWN;
    ProgressLine line;
    text_format(line.text, sizeof line.text,
                "%2d%% %s steps, %s/s, %s updates/s, return %s, eval %s, %s left, busy %.0f%%, %s",
                (int)(100 * (double)ledger->run.rounds / (double)rounds),
                label_count((double)ledger->run.steps).text, label_rate(recent, recent->steps).text,
                label_rate(recent, recent->updates).text,
                label_score(ledger_recent_mean(ledger, EPISODE_RETURN)).text, evaluation.text,
                left.text, 100 * stretch_busy(recent), limit_words[limit].hint);
    return line;
}

void progress_say_closing(const Ledger *ledger, Limit limit, bool finished) {
    const Stretch *run = &ledger->run;
    console_say("%s %s steps in %s: %s steps/s, %s updates/s, learner busy %.0f%%",
                finished ? "trained" : "stopped after", label_count((double)run->steps).text,
                label_seconds(run->seconds).text, label_rate(run, run->steps).text,
                label_rate(run, run->updates).text, 100 * stretch_busy(run));
    console_say("limited by the %s: %s", limit_words[limit].name, limit_words[limit].advice);
    const Evaluation *best = &ledger->best;
    if (best->exists)
        console_say("best evaluation: mean return %s (standard error %s) at %s steps",
                    label_score(best->means[EPISODE_RETURN]).text,
                    label_score(best->standard_error).text, label_count((double)best->steps).text);
}
