// cmocka, and the checks that every test shares.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/base/folder.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

// Written so that a NaN fails.
#define assert_close(got, want, tolerance)                            \
    do {                                                              \
        double got_ = (got), want_ = (want);                          \
        if (!(fabs(got_ - want_) <= (tolerance) * (1 + fabs(want_)))) \
            fail_msg("%s is %.9g, not %.9g", #got, got_, want_);      \
    } while (0)

#define assert_contains(text, part)                                                \
    do {                                                                           \
        if (!strstr((text), (part))) fail_msg("no \"%s\" in: %s", (part), (text)); \
    } while (0)

// For a call that fills `err` when it returns false or NULL.
#define assert_ok(call, err)                                \
    do {                                                    \
        if (!(call)) fail_msg("%s: %s", #call, (err).text); \
    } while (0)

// A path inside this test program's own directory, which is removed when the program exits.
Path scratch_path(const char *name);

// Opens a directory for the rest of the program, and makes it if it is missing.
const Folder *test_folder(const char *path);
