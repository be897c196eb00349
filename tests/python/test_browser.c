// The live page and reports, as Chromium draws them. browser.py has the checks.
#include "tests/support/process.h"

#define BROWSE "python3 '" SOURCE_DIR "/tests/python/browser.py' "

TEST(the_live_page_follows_a_run) { run_expecting(0, BROWSE "live"); }
TEST(a_report_and_a_comparison_have_intervals_across_seeds) { run_expecting(0, BROWSE "seeds"); }
TEST(a_sweeps_report_shows_what_mattered) { run_expecting(0, BROWSE "sweep"); }
TEST(a_trading_report_agrees_with_eval) { run_expecting(0, BROWSE "trading"); }
TEST(a_drone_report_has_its_maps) { run_expecting(0, BROWSE "drones"); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_live_page_follows_a_run),
        cmocka_unit_test(a_report_and_a_comparison_have_intervals_across_seeds),
        cmocka_unit_test(a_sweeps_report_shows_what_mattered),
        cmocka_unit_test(a_trading_report_agrees_with_eval),
        cmocka_unit_test(a_drone_report_has_its_maps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
