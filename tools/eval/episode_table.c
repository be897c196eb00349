#include "tools/eval/episode_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "actor/rollout/evaluator.h"
#include "common/base/text.h"
#include "common/config/word_list.h"
#include "tools/chart/markup.h"

#define FIRST_COLUMNS "episode,seed,episode_seed,return,length,cut"
#define MATCH_COLUMNS "side,outcome"

const OutputKind episode_table_kind = {"a table of episodes", FIRST_COLUMNS, 0};

static void add_metric_name(Buffer *out, const char *name) {
    bool taken = word_is_listed(name, FIRST_COLUMNS "," MATCH_COLUMNS, ","), plain = true;
    for (const char *at = name; *at; at++) plain &= isalnum((unsigned char)*at) || *at == '_';
    buffer_print(out, ",%s%s", taken ? "env." : "", plain ? name : "");
    if (!plain) markup_csv_cell(out, name);
}

// With the fewest digits that read back exactly. No value is an empty cell.
static void add_number(Buffer *out, float value) {
    char text[32] = "";
    for (int digits = 7; digits <= 9 && isfinite(value); digits++) {
        text_format(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value) break;
    }
    buffer_print(out, ",%s", text);
}

static bool end_row(Buffer *out, const EvalReport *report, int episode, Error *err) {
    const EnvExtras *extras = env_extras(report->trained->task->env);
    bool ok = !extras->describe_episode || extras->describe_episode(out, report, episode, err);
    buffer_print(out, "\n");
    return ok;
}

static bool add_row(Buffer *out, const EvalReport *report, uint32_t episode, const float *results,
                    int width, Error *err) {
    const ScoreSetup *setup = &report->setup;
    uint64_t seed = evaluator_episode_seed(
        &(EvaluatorSetup){.seed = setup->seed, .purpose = RONDO_TEST}, episode);
    buffer_print(out, "%u,%" PRIu64 ",", episode, setup->seed);
    // A back-test has none. A spreadsheet would round so long a number, but leaves hexadecimal.
    if (!env_extras(report->trained->task->env)->writes_trades)
        buffer_print(out, "0x%016" PRIx64, seed);
    add_number(out, results[EPISODE_RETURN]);
    add_number(out, results[EPISODE_LENGTH]);
    buffer_print(out, ",%d",
                 report->scores.cut_episodes && results[EPISODE_LENGTH] >= (float)setup->max_steps);
    bool is_match = setup->opponent != OPPONENT_SELF;
    for (int i = EPISODE_METRICS; i < width - is_match; i++) add_number(out, results[i]);
    if (is_match) {
        float outcome = results[width - 1];
        buffer_print(out, ",%s,%s", side_names[side_in_episode(episode)],
                     outcome > 0   ? "win"
                     : outcome < 0 ? "loss"
                                   : "draw");
    }
    return end_row(out, report, (int)episode, err);
}

bool episode_table_write(const char *path, const EvalReport *report, Error *err) {
    const Task *task = report->trained->task;
    Spaces spaces;
    task_spaces(task, &spaces);
    int width = evaluation_width(&spaces, report->setup.opponent);
    float only[COUNT_OF(report->scores.means)];
    for (int i = 0; i < COUNT_OF(only); i++) only[i] = (float)report->scores.means[i];
    const Buffer *kept = report->setup.results;
    if (!kept->size && report->setup.episodes != 1)
        return bad_input(err, "this evaluation of %s has no episodes to list", task->env->name);
    const float *results = kept->size ? (const float *)kept->data : only;
    size_t count = MAX(kept->size / sizeof(float) / (size_t)width, 1);

    Buffer csv = {0};
    buffer_print(&csv, FIRST_COLUMNS);
    for (int i = 0; i < spaces.metric_count; i++) add_metric_name(&csv, spaces.metrics[i]);
    if (report->setup.opponent != OPPONENT_SELF) buffer_print(&csv, "," MATCH_COLUMNS);
    bool ok = end_row(&csv, report, -1, err);
    for (uint32_t episode = 0; ok && episode < count; episode++)
        ok = add_row(&csv, report, episode, results + episode * (size_t)width, width, err);
    ok = ok && output_write(path, &episode_table_kind, &csv, err);
    buffer_free(&csv);
    return ok;
}
