#include "learner/dashboard/status.h"

#include <string.h>

#include "common/base/json.h"
#include "learner/dashboard/document.h"

void status_copy(Status *out, const Status *status) {
    memcpy(out, status,
           offsetof(Status, actors) + (size_t)status->actor_count * sizeof(ActorStatus));
}

// With the keys of summary.json.
static void put_times(json_t *object, const Interval *interval) {
    json_put(object, "seconds", json_of_number(interval->seconds));
    json_put(object, "learner_busy", json_of_number(interval_busy(interval)));
    for (int i = 0; i < WAIT_KINDS; i++)
        json_put(object, wait_names[i], json_of_number(interval->waited_seconds[i]));
}

static json_t *summary_of(const Status *status) {
    json_t *summary = metrics_to_json(&status->training);
    put_times(summary, &status->run);
    json_put(summary, "limit", json_of_text(limit_words[status->limit].name));
    json_put(summary, "advice", json_of_text(limit_words[status->limit].advice));
    if (status->best.exists)
        json_put(summary, "best_evaluation", best_evaluation_to_json(&status->best));
    return summary;
}

static json_t *actors_of(const Status *status) {
    json_t *rows = json_made(json_array());
    for (const ActorStatus *a = status->actors; a < status->actors + status->actor_count; a++)
        json_add(rows, json_made(json_pack("{so si si si sI so}", "name", json_of_text(a->name),
                                           "threads", a->work.threads, "shards", a->work.shards,
                                           "evaluations", a->work.parts, "segments",
                                           (json_int_t)a->work.segments, "segment_seconds",
                                           json_of_number(a->work.segment_seconds))));
    return rows;
}

json_t *status_to_json(const Status *status, const RunFacts *facts) {
    json_t *run = document_run(facts->directory.text, status->location.text, &facts->settings);
    json_t *recent = json_made(json_object());
    put_times(recent, &status->recent);
    json_put(run, "summary", summary_of(status));
    json_put(run, "recent", recent);
    json_put(run, "actors", actors_of(status));
    json_put(run, "planned_steps", json_integer(facts->planned_steps));
    json_put(
        run, "memory_bound_mb",
        json_of_number((facts->memory_bound + facts->actor_memory * status->actor_count) / 1e6));
    return json_made(json_pack("{s[o]}", "runs", run));
}
