// What the commands of `rondo` add for one built-in environment. Each such environment has a folder
// here and a row in extras.c; no other file of tools/ knows of it.
#pragma once

#include "tools/eval/scores.h"
#include "tools/export/export.h"
#include "tools/play/scene.h"

enum { EVAL_SEED = 1 }; // the default of --seed

#define SVG_RECORDING_MARK "<svg class=\"rondo-recording\""

// What `rondo eval` prints about a policy.
typedef struct {
    const Trained *trained;
    ScoreSetup setup;           // EnvExtras.evaluate corrects it if it plays other episodes
    const char *trades;         // --trades, or NULL
    const Arguments *arguments; // of `rondo eval`, or NULL
    Scores scores;
    Buffer text;  // printed after the scores
    json_t *json; // an object, whose keys join those of --json
} EvalReport;

// Prints the object, if it is not NULL, on one line, and takes it.
bool json_print_line(json_t *json, Error *err);

typedef enum { DATA_AS_TEXT, DATA_AS_JSON, DATA_AS_CSV } DataFormat;

// A kind of file that `rondo data` describes.
typedef struct {
    const RondoOption *options;             // the env.* settings that bear on reading it
    bool (*claims)(const RondoFile *first); // NULL takes the files that no other kind claims
    // Prints on standard output. The files' option is "data".
    bool (*describe)(const RondoSetup *setup, DataFormat format, Error *err);
} DataKind;

// Any field but `env` may be left out.
typedef struct {
    const RondoEnv *env;

    // `rondo eval`: plays in place of scores_measure, and adds to the text and the JSON.
    bool (*evaluate)(EvalReport *report, Error *err);
    bool writes_trades;  // `evaluate` honours --trades
    bool writes_flights; // and --paths and --plot
    // For --table: adds cells about an episode, each after a comma; or for -1, their names.
    bool (*describe_episode)(Buffer *row, const EvalReport *report, int episode, Error *err);

    // `rondo record`: plays for up to `steps`, and draws all of that as an SVG file that starts
    // with SVG_RECORDING_MARK.
    bool (*record_svg)(Buffer *file, Playback *playback, int64_t steps, bool captioned, Error *err);

    // `rondo report`: adds to the JSON of a run what its best policy does.
    bool (*report)(json_t *run, const Trained *trained, Error *err);

    // `rondo predict`: changes the env.* settings before the task opens, and then prints an action.
    AdjustSettings predict_settings;
    bool (*predict)(const Trained *trained, const Arguments *arguments, Error *err);

    bool (*walk_forward)(const Arguments *arguments, Error *err); // all of `rondo walk-forward`

    // `rondo play`: a vector's first game as text, in which moves are numbered from 1.
    void (*print_position)(Buffer *out, const void *vector);

    const InputTransform *emit_inputs; // `rondo export`
    const DataKind *data;              // `rondo data`
    const Scene *scene;                // `rondo watch` and `rondo record`
    // Changes a policy's stored settings when the command line gives another env.data.
    void (*new_data_settings)(Config *env);
} EnvExtras;

extern const EnvExtras *const all_env_extras[]; // ends with NULL

// Neither returns NULL: any other environment has a row of zeros. A plug-in may have a built-in's
// name, so go by name only for an env.name setting, which may be NULL.
const EnvExtras *env_extras(const RondoEnv *env);
const EnvExtras *env_extras_named(const char *name);
