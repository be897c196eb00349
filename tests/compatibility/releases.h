// The folders under releases/.
#pragma once

#include <glob.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define RELEASES SOURCE_DIR "/tests/compatibility/releases"

// Calls `check` with each path that the pattern matches, in any release. There must be one.
static inline void for_each_released(const char *pattern, void (*check)(const char *path)) {
    Buffer whole = {0};
    for (const char *c = RELEASES; *c; c++) // the source tree's own path is no pattern
        buffer_print(&whole, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buffer_print(&whole, "/*/%s", pattern);
    glob_t found;
    assert_int_equal(glob(whole.data, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) check(found.gl_pathv[i]);
    globfree(&found);
    buffer_free(&whole);
}

// One of the plug-ins of the release that holds `path`. `header` is "frozen" or "current".
static inline Path released_plugin(const char *path, const char *header, const char *name) {
    const char *version = path + sizeof RELEASES;
    Path plugin;
    assert_true(text_format(plugin.text, sizeof plugin.text,
                            "%s/plugins/%s-header/%.*s/plugin/%s.so", BUILD_DIR, header,
                            (int)strcspn(version, "/"), version, name));
    return plugin;
}
