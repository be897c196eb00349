// A file of JSON lines, thinned to what a chart can show. Only the lines that are kept are read, so
// a week of them costs as little as a minute, and nothing need be remembered across a resume.
#pragma once

#include <jansson.h>

enum { CURVES_MAX_POINTS = 512, CURVES_MAX_COLUMNS = 64 };

// An object with an array for each key that has numbers. All are as long, with null for a gap.
// The first and the last whole line are always kept. A missing file is an empty one, and a damaged
// line is left out.
json_t *curves_read(const char *path);
