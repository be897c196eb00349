// A plug-in of any release works as it was built then, and builds against today's header.
#include <dlfcn.h>

#include "tests/compatibility/releases.h"

// As in layout.c.
typedef struct {
    const char *name;
    size_t value, bytes;
} LayoutRow;

static const LayoutRow *load_layout(const char *source, const char *header) {
    void *library = dlopen(released_plugin(source, header, "layout").text, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail_msg("%s", dlerror());
    const LayoutRow *rows = dlsym(library, "layout");
    assert_non_null(rows);
    return rows;
}

static void check_layout(const char *source) {
    const LayoutRow *then = load_layout(source, "frozen"), *now = load_layout(source, "current");
    assert_ptr_not_equal(then, now);
    for (; then->name; then++, now++)
        if (then->value != now->value || then->bytes != now->bytes)
            fail_msg("%s has changed since %s", then->name, source);
}

TEST(no_field_or_constant_has_moved) { for_each_released("plugin/layout.c", check_layout); }

static void check_trains_alike(const char *source) {
    static const char *const headers[] = {"frozen", "current"};
    run_expecting(0, "rm -rf frozen current");
    for (int i = 0; i < COUNT_OF(headers); i++)
        run_expecting(0,
                      "rondo train 'env.name=%s' --run-dir %s run.device=cpu run.steps=1024 "
                      "net.hidden=8 replay.start=256 algo.updates=2 eval.every=50%%",
                      released_plugin(source, headers[i], "catch").text, headers[i]);
    assert_true(summary_number("frozen", "updates") > 0);
    assert_same_run("frozen", "current");
}

TEST(both_builds_train_alike) { for_each_released("plugin/catch.c", check_trains_alike); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_field_or_constant_has_moved),
        cmocka_unit_test(both_builds_train_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
