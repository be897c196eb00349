// The makers of Atari and DeepMind Control by themselves. emulators.py has the checks.
#include "tests/support/process.h"

// One thread, as in the bridge: on a busy machine, more make each small product crawl.
static void check_maker(void **name) {
    run_expecting(0, "env OPENBLAS_NUM_THREADS=1 python3 '%s/tests/python/emulators.py' %s",
                  SOURCE_DIR, (char *)*name);
}
#define MAKER_TEST(name) \
    { #name, check_maker, NULL, NULL, #name }

int main(void) {
    const struct CMUnitTest tests[] = {
        MAKER_TEST(atari_frames_match_gymnasium),
        MAKER_TEST(atari_pictures_are_exact_means_at_any_size),
        MAKER_TEST(atari_plays_at_60_frames_a_second),
        MAKER_TEST(atari_state_is_exact),
        MAKER_TEST(atari_state_is_exact_between_lives),
        MAKER_TEST(atari_scores_are_whole_and_raw),
        MAKER_TEST(atari_fires_for_an_idle_player),
        MAKER_TEST(atari_actions_stick_as_often_as_asked),
        MAKER_TEST(atari_refuses_mistakes),
        MAKER_TEST(ale_is_seeded_alike_without_loading_its_rom),
        MAKER_TEST(dmc_bounds_motors_that_have_no_limit),
        MAKER_TEST(dmc_matches_the_suite),
        MAKER_TEST(dmc_pictures_match_the_suite),
        MAKER_TEST(dmc_state_is_exact),
        MAKER_TEST(dmc_refuses_mistakes),
        MAKER_TEST(dmc_without_opengl_says_what_to_install),
        MAKER_TEST(mujoco_state_is_exact_or_not_used),
        MAKER_TEST(mujoco_draws_each_of_several_with_no_display),
        MAKER_TEST(pictures_of_any_number_type_become_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
