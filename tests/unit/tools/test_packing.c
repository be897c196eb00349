#include <stdlib.h>

#include "tests/support/testing.h"
#include "tools/jobs/packing.h"

// Returns how many fit.
static int fill(JobSeat *seats, const JobPacking *packing) {
    int count = 0;
    while (packing_find_seat(&seats[count], packing, seats, count)) count++;
    return count;
}

TEST(jobs_share_the_cores_and_stay_within_memory) {
    JobSeat seats[17];
    JobPacking packing = {.most = 16, .cores = 16, .memory = 100};
    assert_int_equal(fill(seats, &packing), 1); // until its memory is known
    static const int cases[][3] = {{1, 16, 1}, {25, 4, 4}, {26, 3, 5}, {200, 1, 16}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        packing.job_memory = cases[i][0];
        assert_int_equal(fill(seats, &packing), cases[i][1]);
        assert_int_equal(seats[0].cores, cases[i][2]);
        assert_int_equal(seats[0].card, NO_CARD);
    }
}

TEST(each_card_has_one_job_and_the_next_takes_the_free_one) {
    JobSeat seats[17];
    JobPacking packing = {
        .most = 16, .cores = 12, .cards = 3, .memory = 100, .job_memory = 1, .on_gpu = true};
    assert_int_equal(fill(seats, &packing), 3);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(seats[i].card, i);
        assert_int_equal(seats[i].cores, 4);
    }
    seats[1] = seats[2];
    assert_true(packing_find_seat(&seats[2], &packing, seats, 2));
    assert_int_equal(seats[2].card, 1);
}

TEST(a_job_that_may_yet_choose_the_card_holds_it) {
    JobPacking packing = {.most = 4, .cores = 4, .cards = 1, .memory = 100, .job_memory = 1};
    JobSeat seat, taken[] = {{.card = NO_CARD}, {.card = 0}};
    assert_true(packing_find_seat(&seat, &packing, taken, 1));
    assert_false(packing_find_seat(&seat, &packing, taken, 2));
}

TEST(a_card_is_counted_among_those_that_the_user_left_visible) {
    static const char VISIBLE[] = "CUDA_VISIBLE_DEVICES";
    static const char *const names[] = {"5", "GPU-8f2a", "0"};
    for (int card = 0; card < COUNT_OF(names); card++) {
        assert_int_equal(setenv(VISIBLE, "5,GPU-8f2a,0", true), 0);
        assert_true(cards_show_only(card));
        assert_string_equal(getenv(VISIBLE), names[card]);
    }
    assert_int_equal(unsetenv(VISIBLE), 0);
    assert_true(cards_show_only(2));
    assert_string_equal(getenv(VISIBLE), "2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_share_the_cores_and_stay_within_memory),
        cmocka_unit_test(each_card_has_one_job_and_the_next_takes_the_free_one),
        cmocka_unit_test(a_job_that_may_yet_choose_the_card_holds_it),
        cmocka_unit_test(a_card_is_counted_among_those_that_the_user_left_visible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
