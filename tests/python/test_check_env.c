// `rondo check-env` sees through the bridge.
#include "tests/support/process.h"

#define CHECK_WALK                \
    "env PYTHONPATH='" SOURCE_DIR \
    "/tests/python' rondo check-env gym:mistaken:FaultyWalk --steps 50 "

TEST(a_sound_environment_passes) {
    const char *output = run_expecting(0, CHECK_WALK);
    assert_contains(output, "ok       save and load");
    assert_contains(output, "steps/s");
}

TEST(its_mistakes_are_named) {
    assert_contains(run_expecting(1, CHECK_WALK "env.fault=far"), "is 21, outside its bounds");
    assert_contains(run_expecting(1, CHECK_WALK "env.fault=nan"), "NaN");
    // The bridge plays a few steps as it opens.
    assert_contains(run_expecting(2, CHECK_WALK "env.fault=raises"), "ValueError: off the map");
    assert_contains(run_expecting(0, CHECK_WALK "env.fault=own_chance"), "warning  same seed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_environment_passes),
        cmocka_unit_test(its_mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
