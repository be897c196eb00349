// The kinds of file that `rondo data` describes.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"

typedef enum { DATA_AS_TEXT, DATA_AS_JSON, DATA_AS_CSV } DataFormat;

typedef struct {
    const RondoOption *options; // the env.* settings that bear on reading it
    bool (*claims)(const RondoFile *first);
    // Prints on standard output. The files' option is "data".
    bool (*describe)(const RondoSetup *setup, DataFormat format, Error *err);
} DataKind;

extern const DataKind candle_data, map_data;
