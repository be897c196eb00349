#include "learner/dashboard/document.h"

#include <string.h>

#include "common/base/json.h"
#include "learner/dashboard/curves.h"
#include "learner/report/run_stats.h"

// The files of web/, as tools/make/embed.sh names them.
extern const char page_html[], page_css[], elements_js[], chart_js[], groups_js[], cards_js[],
    page_js[];

static int add_escaped(const char *text, size_t bytes, void *out) {
    for (const char *angle; (angle = memchr(text, '<', bytes)); text = angle + 1) {
        buffer_add(out, text, (size_t)(angle - text));
        buffer_print(out, "\\u003c");
        bytes -= (size_t)(angle + 1 - text);
    }
    buffer_add(out, text, bytes);
    return 0;
}

void document_write_json(Buffer *out, json_t *data) {
    size_t layout = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7);
    CHECK(json_dump_callback(data, add_escaped, out, layout) == 0);
    json_decref(data);
}

// Copies up to the mark, and returns what follows it.
static const char *copy_until(Buffer *out, const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    CHECK(found);
    buffer_add(out, text, (size_t)(found - text));
    return found + strlen(mark);
}

void document_write(Buffer *out, json_t *data) {
    const char *rest = copy_until(out, page_html, "{{style}}");
    buffer_print(out, "%s", page_css);
    rest = copy_until(out, rest, "{{data}}");
    document_write_json(out, data ? data : json_null());
    rest = copy_until(out, rest, "{{script}}");
    buffer_print(out, "%s\n%s\n%s\n%s\n%s%s", elements_js, chart_js, groups_js, cards_js, page_js,
                 rest);
}

json_t *document_run(const char *name, const char *directory, const Config *settings) {
    json_t *run = json_made(json_object()), *pairs = json_made(json_array());
    for (int i = 0; i < settings->count; i++)
        json_add(pairs, json_made(json_pack("[oo]", json_of_text(settings->entries[i].key),
                                            json_of_text(settings->entries[i].value))));
    json_put(run, "name", json_of_text(name));
    json_put(run, "settings", pairs);
    json_put(run, "metrics",
             curves_read(path_join(directory, jsonl_log_names[JSONL_LOG_METRICS]).text));
    json_put(run, "evaluations",
             curves_read(path_join(directory, jsonl_log_names[JSONL_LOG_EVALUATIONS]).text));
    return run;
}
