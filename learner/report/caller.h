// For a program that runs a long `rondo` command and waits for it, as the Python package does.
#pragma once

#include "common/base/error.h"

// If RONDO_CALLER holds a process id, marks the console's lines, and makes that process's death a
// request to stop. Call it before any other thread starts.
bool caller_attach(Error *err);

// Prints "[rondo directory] PATH" if there is a caller.
void caller_tell_directory(const char *path);
