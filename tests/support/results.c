#include "tests/support/results.h"

#include <xxhash.h>

#include "common/policy/policy_file.h"
#include "tests/support/process.h"

Path run_file(const char *run, const char *name) { return path_join(scratch_path(run).text, name); }

uint64_t tensors_hash(const char *run, const char *name) {
    PolicyFile file;
    Error err;
    assert_ok(policy_file_read(&file, run_file(run, name).text, &err), err);
    uint64_t hash =
        XXH3_64bits(file.weights, (size_t)policy_weight_count(&file.spec) * sizeof(float));
    policy_file_free(&file);
    return hash;
}

void assert_same_tensors(const char *run, const char *other) {
    static const char *const names[] = {"policy.safetensors", "best.safetensors"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (tensors_hash(run, names[i]) != tensors_hash(other, names[i]))
            fail_msg("%s differs between %s and %s", names[i], run, other);
}

json_t *json_lines(const char *run, const char *name) {
    json_t *lines = json_array();
    Buffer text = {0};
    Error err;
    Path path = run_file(run, name);
    if (file_exists(path.text)) assert_ok(file_read(&text, path.text, 256 << 20, &err), err);
    for (const char *at = text.data, *end; at && (end = strchr(at, '\n')); at = end + 1) {
        json_t *line = json_loadb(at, (size_t)(end - at), JSON_REJECT_DUPLICATES, NULL);
        if (!line) fail_msg("not JSON: %.200s", at);
        json_array_append_new(lines, line);
    }
    buffer_free(&text);
    return lines;
}

double number_in(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_number(value)) fail_msg("%s is not a number", key);
    return json_number_value(value);
}

static double take_number(json_t *object, const char *key) {
    double value = number_in(object, key);
    json_decref(object);
    return value;
}

double latest_steps(const char *run) {
    json_t *lines = json_lines(run, "metrics.jsonl");
    size_t count = json_array_size(lines);
    double steps = count ? number_in(json_array_get(lines, count - 1), "steps") : 0;
    json_decref(lines);
    return steps;
}

double summary_number(const char *run, const char *key) {
    return take_number(json_load_file(run_file(run, "summary.json").text, 0, NULL), key);
}

double eval_number(const char *arguments, const char *key) {
    return take_number(json_loads(run_expecting(0, "rondo eval %s --json", arguments), 0, NULL),
                       key);
}

static json_t *timeless_lines(const char *run, const char *name) {
    static const char *const timed[] = {"seconds", "learner_busy", "steps_per_second",
                                        "updates_per_second", "rss_mb"};
    json_t *lines = json_lines(run, name);
    for (size_t i = 0; i < json_array_size(lines); i++)
        for (int key = 0; key < COUNT_OF(timed); key++)
            json_object_del(json_array_get(lines, i), timed[key]);
    return lines;
}

void assert_same_run(const char *run, const char *other) {
    static const char *const names[] = {"metrics.jsonl", "evaluations.jsonl", "episodes.jsonl"};
    assert_same_tensors(run, other);
    for (int i = 0; i < COUNT_OF(names); i++) {
        json_t *ours = timeless_lines(run, names[i]), *theirs = timeless_lines(other, names[i]);
        if (json_array_size(ours) == 0 || !json_equal(ours, theirs))
            fail_msg("%s differs between %s and %s", names[i], run, other);
        json_decref(ours);
        json_decref(theirs);
    }
}
