// Which field holds what: from a header, from env.columns, or from the shape of the rows.
#pragma once

#include "actor/env/trading/candles/records.h"

// The time is ROLE_STAMP if that can be read, and otherwise ROLE_DATE with ROLE_CLOCK.
typedef enum {
    ROLE_STAMP,
    ROLE_DATE,
    ROLE_CLOCK,
    ROLE_OPEN,
    ROLE_HIGH,
    ROLE_LOW,
    ROLE_CLOSE,
    ROLE_VOLUME,
    ROLE_SYMBOL,
    ROLES
} ColumnRole;

typedef struct {
    char separator;
    int at[ROLES]; // the field's index, or -1
    const ExtraNames *extra_names;
    int extras[CANDLES_MAX_EXTRAS]; // their fields, as extra_find gives them
    int width;                      // a row with more fields is dropped
    bool stated;                    // by env.columns, so a header changes nothing
    uint32_t first_line;            // those before it are titles. 0 if the source is empty.
    bool by_name;                   // the columns are those of a header
    char description[256], unused[256];
} ColumnLayout;

// Looks at the start of the source.
bool layout_find(ColumnLayout *layout, const DataSource *source, const char *columns,
                 const ExtraNames *extras, Error *err);
// Bad input if a column of env.features is absent or ambiguous.
bool layout_check_extras(const ColumnLayout *layout, Error *err);

bool layout_names_close(const char *name);

// Whether the record is a header. If so it replaces the layout, since files get joined end to end.
// A header that cannot be used sets err->text.
bool layout_take_header(ColumnLayout *layout, Slice record, Error *err);
