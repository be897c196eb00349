// The page as one HTML text that loads nothing, and the JSON that it draws. Its sources are in
// web/.
#pragma once

#include <jansson.h>

#include "common/config/config.h"

// Takes `data`, which is {"runs": [...]}. With NULL, the page asks its server for data.json.
void document_write(Buffer *out, json_t *data);

// Takes `data`. The text is ASCII with no '<', so nothing in it can end a <script>.
void document_write_json(Buffer *out, json_t *data);

// What the page shows of any run: its name, its settings, and the curves from its directory.
json_t *document_run(const char *name, const char *directory, const Config *settings);
