// Compares what Rondo gives today with what a release gave.
#pragma once

#include "tests/compatibility/releases.h"

// Another build rounds differently, and the files have seven digits.
static const double TOLERANCE = 1e-3;

static inline json_t *load_json(const char *directory, const char *name) {
    json_t *json = json_load_file(path_join(directory, name).text, 0, NULL);
    if (!json) fail_msg("cannot read %s in %s", name, directory);
    return json;
}

static inline json_t *load_expected(const char *run, const char *kind) {
    char name[128];
    text_format(name, sizeof name, "../../expected/%s.%s.json", path_name(run), kind);
    return load_json(run, name);
}

static inline void assert_metric(const char *run, const char *key, double value,
                                 const json_t *expected) {
    double wanted = number_in(expected, key);
    if (!(fabs(value - wanted) <= TOLERANCE * (1e-2 + fabs(wanted))))
        fail_msg("%s: %s is %.7g, and was %.7g", run, key, value, wanted);
}

static inline void assert_keys_remain(const char *run, json_t *then, const json_t *now) {
    const char *key;
    json_t *value;
    json_object_foreach(then, key, value) {
        if (!json_object_get(now, key)) fail_msg("%s: the key %s is gone", run, key);
        assert_keys_remain(run, value, json_object_get(now, key));
    }
}

// Leaves two copies in the scratch directory: "stored" to compare with, and "copy" to go on.
static inline void copy_twice(const char *path) {
    run_expecting(0, "sh -c 'rm -rf stored copy && cp -r \"$0\" stored && cp -r stored copy' '%s'",
                  path);
}

// `run` is in the scratch directory, and has gone on from `stored` to the steps of `later`.
static inline void assert_went_on(const char *stored, const char *run, json_t *later) {
    json_t *before = load_json(stored, "summary.json");
    json_t *summary = load_json(scratch_path(run).text, "summary.json");
    assert_true(number_in(later, "episodes") > number_in(before, "episodes"));
    static const char *const keys[] = {"steps", "updates", "episodes", "return_mean",
                                       "length_mean"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        assert_metric(stored, keys[i], number_in(summary, keys[i]), later);
    assert_keys_remain(stored, later, summary);
    const json_t *arithmetic = json_object_get(later, "arithmetic"); // 0.1.0 had only one
    if (arithmetic) assert_true(json_equal(arithmetic, json_object_get(summary, "arithmetic")));
    json_decref(summary);
    json_decref(before);
}
