// The folders under releases/.
#pragma once

#include <glob.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define RELEASES SOURCE_DIR "/tests/compatibility/releases"

// There must be a match. `directory` is no pattern, whatever is in its name.
static inline void glob_in(glob_t *found, const char *directory, const char *pattern) {
    Buffer whole = {0};
    for (const char *c = directory; *c; c++)
        buffer_print(&whole, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buffer_print(&whole, "/%s", pattern);
    if (glob(whole.data, 0, NULL, found) != 0) fail_msg("%s has no %s", directory, pattern);
    buffer_free(&whole);
}

// Calls `check` with each path that the pattern matches in the releases from `first` on. Each of
// them must have one, so that a lost file cannot pass for a test.
static inline void for_each_released_since(const char *first, const char *pattern,
                                           void (*check)(const char *path)) {
    assert_true(directory_exists(path_join(RELEASES, first).text));
    glob_t releases, found;
    glob_in(&releases, RELEASES, "*");
    for (size_t r = 0; r < releases.gl_pathc; r++) {
        if (strverscmp(path_name(releases.gl_pathv[r]), first) < 0) continue;
        glob_in(&found, releases.gl_pathv[r], pattern);
        for (size_t i = 0; i < found.gl_pathc; i++) check(found.gl_pathv[i]);
        globfree(&found);
    }
    globfree(&releases);
}

static inline void for_each_released(const char *pattern, void (*check)(const char *path)) {
    for_each_released_since("0.1.0", pattern, check);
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
