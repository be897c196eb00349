// The files that a sweep, a walk-forward or a run leaves for later commands, and lists of keys.
#include <stdlib.h>
#include <string.h>

#include "common/wire/keys.h"
#include "tests/fuzz/config_parts.h"
#include "tools/compare/seed_curves.h"
#include "tools/envs/trading/walk/walk.h"
#include "tools/jobs/kept_arguments.h"
#include "tools/sweep/sweep_files.h"

// The definition holds --tune and --across as they were typed.
bool run_sweep(Blob *input) {
    Path path = write_files(input, "sweep",
                            (const char *[]){SWEEP_DEFINITION, "trials.jsonl", SWEEP_RESULT, NULL});
    Sweep sweep = {0};
    bool accepted = sweep_read(&sweep, path.text, &(Error){0});
    if (accepted && sweep.count) free(sweep_ranking(&sweep, sweep.count));
    sweep_free(&sweep);
    return accepted;
}

void seed_sweep(void) {
    static const char files[] =
        "{\"format\":1,\"settings\":{\"run.seed\":\"3\"},\"tune\":[\"algo.batch=8,16\"],"
        "\"across\":[\"net.hidden=[4,4],8\"],\"grid\":false,\"repeats\":1,\"lag\":8,"
        "\"stopping\":true,\"score\":\"end\"}\0"
        "{\"trial\":0,\"settings\":{\"algo.batch\":\"8\"},\"runs\":["
        "{\"variant\":0,\"seed\":1,\"state\":\"finished\",\"steps\":[5,9],\"returns\":[1,2]},"
        "{\"variant\":1,\"seed\":1,\"state\":\"finished\",\"steps\":[5],\"returns\":[0.5]}]}\n\0"
        "{\"trials\":1,\"best\":0,\"seeds\":[4,5],\"variants\":["
        "{\"best\":[1,2],\"untuned\":[0,1]},"
        "{\"best\":[1,3],\"untuned\":[2,1]}]}";
    seed_add(files, sizeof files - 1);
}

bool run_walk(Blob *input) {
    static WalkForward walk;
    Path path = write_files(input, "walk", (const char *[]){WALK_DEFINITION, NULL});
    Arguments arguments = {{{"run-dir", path.text}}, .count = 1};
    walk = (WalkForward){.arguments = &arguments};
    Error err;
    bool accepted = walk_read_directory(&walk, &err) && walk_check_same_settings(&walk, &err);
    json_decref(walk.stored);
    run_dir_close(&walk.dir);
    walk.arguments = NULL;
    return accepted;
}

void seed_walk(void) {
    Buffer seed = {0};
    buffer_print(&seed,
                 "{\"format\":1,\"seeds\":2,\"start\":\"2024-01-02 00:00:00\",\"folds\":[\"a\"],"
                 "\"settings\":{\"%s\":\"1 year\",\"%s\":\"2 weeks\",\"%s\":\"90 days\"}}",
                 length_options[0], length_options[1], length_options[2]);
    seed_add_buffer(&seed);
}

bool run_kept(Blob *input) {
    Path path = write_files(input, "kept", (const char *[]){"arguments", NULL});
    Arguments arguments = {{{"run-dir", path.text}, {"tune", "algo.lr=1,2"}}, .count = 2};
    Buffer text = {0};
    bool accepted = kept_arguments_add(&arguments, &text, "tune grid", &(Error){0});
    buffer_free(&text);
    return accepted && arguments.count > 2;
}

void seed_kept(void) {
    static const char words[] = "\0snake\0tune\0algo.lr=3,4\0grid\0";
    seed_add(words, sizeof words);
}

bool run_keys(Blob *input) {
    Keys keys = {.folder = write_files(input, "keys", (const char *[]){KEYS_ALLOWED, NULL})};
    bool allowed;
    return keys_allow(&allowed, &keys, &(Key){{1}}, &(Error){0});
}

void seed_keys(void) {
    Buffer seed = {0};
    buffer_print(&seed, "# actors\r\n");
    key_print(&seed, &(Key){{1}}, false);
    buffer_print(&seed, " first\n");
    seed_add_buffer(&seed);
}

bool run_metrics(Blob *input) {
    Path path =
        write_files(input, "run", (const char *[]){"metrics.jsonl", "evaluations.jsonl", NULL});
    SeedCurve curve = {0};
    bool accepted =
        seed_curve_read(&curve, &(SeedRun){.directory = path.text}, "eval/return", &(Error){0});
    free(curve.samples);
    return accepted && curve.count > 0;
}

void seed_metrics(void) {
    static const char files[] = "{\"steps\":4,\"seconds\":1}\n{\"steps\":9,\"seconds\":2.5}\n\0"
                                "{\"steps\":2,\"return\":-1}\n{\"steps\":8,\"return\":3}\n";
    seed_add(files, sizeof files - 1);
}
