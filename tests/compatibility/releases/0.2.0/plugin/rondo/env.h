// Rondo's environment interface. Built-in environments and plug-ins implement the same RondoEnv.
//
// A TASK is what the settings describe. It is opened once in a process, never changes, and is
// shared by all threads. A VECTOR is a number of environments of one task, used by one thread at a
// time. All that an episode does must follow from its seed and its actions.
#ifndef RONDO_ENV_H
#define RONDO_ENV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Structs with a `size` may gain members at their end; the version changes only on a break.
#define RONDO_ENV_VERSION 1

enum {
    RONDO_NAME_SIZE = 32, // names are letters, digits and '_', and end with a NUL
    RONDO_MAX_RANK = 4,
    RONDO_MAX_FIELDS = 16,
    RONDO_MAX_HISTORY = 1024,
    RONDO_MAX_ACTIONS = 64,
    RONDO_MAX_AGENTS = 64,
    RONDO_MAX_FIGURES = 16,
};

// Settings --------------------------------------------------------------------------------------

enum {
    RONDO_OPTION_INT,
    RONDO_OPTION_REAL,
    RONDO_OPTION_BOOL,
    RONDO_OPTION_CHOICE,
    RONDO_OPTION_TEXT,
};

// Declares the setting env.NAME. Rondo parses it and checks its range.
typedef struct {
    const char *name; // NULL ends a table
    uint32_t type;
    const char *initial; // as a user would write it
    const char *help;
    double min, max;
    const char *choices; // "solid|wrap"
} RondoOption;

typedef struct {
    const char *name;
    const char *text;
    double number; // the value, 0 or 1, or the index of the choice
} RondoValue;

// A file that env.data or env.map names. The learner reads it; an environment opens no paths.
// To take such files, declare a text option called "data" or "map".
typedef struct {
    const char *option; // "data" or "map"
    const char *name;   // without its directory
    const void *data;   // aligned to 16 bytes, and followed by a NUL
    size_t bytes;
} RondoFile;

// All of it stays valid until the task is closed.
typedef struct {
    uint32_t size;
    uint32_t value_count, file_count;
    const RondoValue *values; // in the order of the options
    const RondoFile *files;
    const void *env; // the RondoEnv being opened, for code that serves several
} RondoSetup;

// Spaces ----------------------------------------------------------------------------------------

enum { RONDO_U8, RONDO_F32 };

// One part of an observation. The observation is the field's last `history` frames.
typedef struct {
    char name[RONDO_NAME_SIZE];
    uint32_t type;
    uint32_t rank, shape[RONDO_MAX_RANK]; // of one frame; images are height, width, channels
    uint32_t history;
    float low, high; // may be infinite for f32. A network sees u8 values divided by `high`.
} RondoField;

enum { RONDO_DISCRETE, RONDO_CONTINUOUS };

// An action is `count` numbers: int32_t choices, or bounded floats.
typedef struct {
    uint32_t kind, count;
    uint32_t choices[RONDO_MAX_ACTIONS];                   // discrete
    uint32_t masked;                                       // discrete: steps write a mask
    float low[RONDO_MAX_ACTIONS], high[RONDO_MAX_ACTIONS]; // continuous
} RondoActions;

enum {
    RONDO_COSTLY_LOAD = 1,  // `load` is slow, so its shards move as seldom as they can
    RONDO_UNREPEATABLE = 2, // the same seed and actions may give another episode
};

// Arrives zeroed but for `size`.
typedef struct {
    uint32_t size;
    uint32_t flags;
    uint32_t agents; // that share the policy, in each environment
    uint32_t field_count, figure_count;
    RondoField fields[RONDO_MAX_FIELDS];
    RondoActions actions;
    char figures[RONDO_MAX_FIGURES][RONDO_NAME_SIZE]; // reported for each episode, such as "score"
    uint64_t state_bytes;                             // the most that `save` needs, per environment

    // Both are optional, and stay valid until the task is closed.
    const char *notes; // lines for the user, such as what was read; the learner prints them once
    // New texts for the environment's own options, such as what it has fitted to its data. They
    // reach config.ini and the policy files, and so come back as given whenever those are used.
    const RondoValue *resolved;
    uint32_t resolved_count;
} RondoSpec;

// Stepping --------------------------------------------------------------------------------------

// Why a vector was made. A task with data may keep a part of it for each.
enum { RONDO_TRAINING, RONDO_VALIDATION, RONDO_TEST };

// What a reset or a step says of each agent.
enum {
    RONDO_IDLE,       // not its turn, or it has ended: no frame is written
    RONDO_ACTS,       // it acts next: its frames and mask are written
    RONDO_TERMINATED, // it ends here for good: its final frame is written
    RONDO_TRUNCATED,  // it is cut short, as by a time limit: its final frame is written
};

// The caller's buffers. A row is `environment * agents + agent`. Only the rows of the chosen
// environments are written; their statuses arrive as RONDO_IDLE and their rewards as 0.
//
// An agent's first observation of an episode fills all its `history` frames, oldest first. Each
// later one writes only the last of them. An episode is over when no agent acts next; by then every
// agent that has acted must have been terminated or truncated.
typedef struct {
    uint32_t size;
    void *frames[RONDO_MAX_FIELDS]; // for each field: [rows, history, frame]
    uint8_t *status;                // [rows]
    float *reward;                  // [rows]  idle agents may earn too; it counts at their turn
    uint8_t *mask;                  // [rows, all choices]  1 allows; only for masked actions
    float *figures;                 // [environments, figure_count]  at an ending; NaN for none
} RondoStep;

typedef struct {
    uint32_t width, height;
    uint8_t *pixels; // [height, width, 3]
} RondoImage;

enum {
    RONDO_OK,
    RONDO_FAILED, // with the cause in `why`
    RONDO_LOST,   // from `load`: the open episodes cannot be restored, and end as truncated
};

typedef struct {
    char text[1024];
} RondoWhy;

typedef struct {
    uint32_t version, size; // RONDO_ENV_VERSION, sizeof(RondoEnv)
    const char *name, *summary;
    const RondoOption *options; // may be NULL

    // Fills `spec` and sets *task. A failure here is the user's input.
    int (*open)(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why);
    void (*close)(void *task);

    int (*create)(void **vector, const void *task, uint32_t count, uint32_t purpose, RondoWhy *why);
    void (*destroy)(void *vector);

    // Both act on the environments whose `chosen` is not 0. The caller resets those that end.
    int (*reset)(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why);
    // `actions` is [rows, actions.count], and is set for the agents that were to act.
    int (*step)(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why);

    // The whole vector's state, in at most count * state_bytes, with no pointers or padding. One
    // that cannot be copied saves each episode's seed and the actions since, and loads by replaying
    // them. `load` is given bytes from another machine and must check them. If both are NULL, every
    // load is RONDO_LOST.
    int (*save)(void *vector, void *state, size_t *bytes, RondoWhy *why);
    int (*load)(void *vector, const void *state, size_t bytes, RondoWhy *why);

    // Paints one environment at the image's size. May be NULL.
    int (*draw)(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why);
} RondoEnv;

// What a plug-in defines.
extern __attribute__((visibility("default"))) const RondoEnv rondo_env;

#ifdef __cplusplus
}
#endif

#endif
