// Words of a command line that name a pipe or a device, which can be read only once.
#pragma once

#include "common/config/options.h"

bool argument_is_stream(const Argument *item);

// For a command whose every `reader` ("seed") reads the words again. A stream is bad input.
bool streams_refuse(const Arguments *arguments, const char *reader, Error *err);
