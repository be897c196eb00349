// What a policy has seen of a recorded series, such as price candles, as spans of time. It travels
// as text in two settings, which an environment that replays such a series declares:
//
//     env.seen_before   what the weights had seen when the environment was opened
//     env.seen          that, and what a run on these data adds; the environment resolves it
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#define SEEN_KEY "env.seen"
#define SEEN_BEFORE_KEY "env.seen_before"
#define SEEN_UNKNOWN "unknown"

enum { SEEN_MAX_SPANS = 64 }; // so that the text fits a setting

// All files are one source, since the same dates of another file or symbol are no fresh test. Any
// other source is the seed of a generated series.
enum { SOURCE_FILES = -1 };

typedef enum { USE_TRAIN = 1, USE_VALIDATION = 2, USE_ANY = 3 } SeenUse;

typedef struct {
    int64_t from, to; // Unix seconds; `to` is not included
    int64_t source;
    SeenUse use;
} SeenSpan;

// Starts as {0}.
typedef struct {
    SeenSpan spans[SEEN_MAX_SPANS]; // sorted; those of one source and use are apart
    int count;
    bool unknown; // more may have been seen, of which there is no record
} Seen;

bool seen_add(Seen *seen, SeenSpan span, Error *err);
// Whether any part of `span` was seen in one of its uses.
bool seen_overlaps(const Seen *seen, SeenSpan span);

// "train:0/7200,validation:7200/9000,train:0/500@7,unknown". The same spans give the same text,
// in whatever order they were added. Parsing adds to `seen`.
void seen_print(Buffer *out, const Seen *seen);
bool seen_parse(Seen *seen, const char *text, Error *err);
