// `rondo record` on Gymnasium environments.
#include "tests/support/probe.h"

#define SLIDER "gym:recordings:Slider"
#define EASEL "gym:recordings:Easel"
#define BLIND "gym:recordings:Blind"

static int copy_environments(void **state) {
    (void)state;
    run_expecting(0, "cp '" SOURCE_DIR "/tests/python/recordings.py' .");
    return 0;
}

TEST(a_recording_keeps_the_pixels_the_shape_and_the_pace) {
    run_expecting(0, "rondo train env.name=" SLIDER " " SHORT_RUN " --run-dir slider");
    assert_contains(
        run_expecting(0, "rondo record slider -o a.gif --no-caption --allow-env " SLIDER),
        "6 steps, return 6");
    run_expecting(0, "rondo record slider -o a.png --size 100x100 --allow-env " SLIDER);
    run_expecting(0, "python recordings.py a.gif a.png");
}

TEST(a_canvas_that_needs_the_mode_from_the_start_and_a_real_driver_is_drawn) {
    run_expecting(0, "rondo train env.name=" EASEL " " SHORT_RUN " --run-dir easel");
    run_expecting(0, "rondo record easel -o e.gif --no-caption --allow-env " EASEL);
    run_expecting(0, "rondo record easel -o e.png --size 100x100 --allow-env " EASEL);
    run_expecting(0, "python recordings.py e.gif e.png");
}

TEST(one_that_does_not_render_is_refused) {
    run_expecting(0, "rondo train env.name=" BLIND " " SHORT_RUN " --run-dir blind");
    assert_contains(run_expecting(2, "rondo record blind -o b.gif --allow-env " BLIND),
                    BLIND " cannot be shown: pictures need the render mode rgb_array");
    assert_false(file_exists(scratch_path("b.gif").text));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_keeps_the_pixels_the_shape_and_the_pace),
        cmocka_unit_test(a_canvas_that_needs_the_mode_from_the_start_and_a_real_driver_is_drawn),
        cmocka_unit_test(one_that_does_not_render_is_refused),
    };
    return cmocka_run_group_tests(tests, copy_environments, NULL);
}
