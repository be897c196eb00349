// The command line that a sweep or a walk-forward keeps in its directory, so that --run-dir alone
// resumes it, from any working directory.
#pragma once

#include "common/base/folder.h"
#include "common/config/options.h"

#define WALK_KEPT_OPTIONS "expanding" // its definition has the others

// `options` names those that are kept, with spaces between them. The plain words always are.
bool kept_arguments_write(const Folder *folder, const Arguments *arguments, const char *options,
                          Error *err);

// Puts those of --run-dir before the given ones, which replace any of the same name. They borrow
// from `text`, which stays empty if the directory keeps none.
bool kept_arguments_add(Arguments *arguments, Buffer *text, const char *options, Error *err);
