#include "common/base/rng.h"
#include "learner/rounds/placement.h"
#include "tests/support/testing.h"

static int holders_chosen(RoundCosts costs, int count) {
    static ActorCandidate alike[1024];
    for (int i = 0; i < count; i++) alike[i] = (ActorCandidate){i, 2, 0.1, 0};
    placement_choose(&costs, alike, count);
    int shards = 0;
    for (int i = 0; i < count; i++) shards += alike[i].quota;
    assert_int_equal(shards, costs.shards);
    return placement_holders(alike, count);
}

// One actor takes 0.8 seconds for 16 shards.
TEST(it_takes_the_fewest_actors_that_keep_the_learner_busy) {
    assert_int_equal(holders_chosen((RoundCosts){16, 1, 2.0, 0}, 20), 1);
    assert_int_equal(holders_chosen((RoundCosts){16, 1, 0.5, 0}, 20), 2);
    assert_int_equal(holders_chosen((RoundCosts){16, 1, 0, 0}, 20), 8);
    assert_int_equal(holders_chosen((RoundCosts){16, 1, 0, 0.25}, 20), 2);
    assert_int_equal(holders_chosen((RoundCosts){2048, 1, 0, 0}, 1024), 1024);
}

TEST(shards_follow_speed_and_a_holder_beats_its_near_equal) {
    ActorCandidate unequal[] = {{0, 1, 0.1, 0}, {1, 1, 0.3, 0}, {2, 4, 50, 0}};
    placement_spread(8, unequal, 3);
    assert_true(unequal[0].quota == 6 && unequal[1].quota == 2 && unequal[2].quota == 0);
    ActorCandidate rivals[] = {{0, 1, 0.10, 0}, {1, 1, 0.11, 4}};
    placement_choose(&(RoundCosts){4, 1, 9, 0}, rivals, 2);
    assert_true(rivals[0].actor == 1 && rivals[0].quota == 4 && rivals[1].quota == 0);
}

TEST(no_split_of_three_actors_is_sooner_than_the_spread) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        ActorCandidate three[3];
        for (int i = 0; i < 3; i++) {
            uint64_t bits = rng_split(seed, i);
            three[i] =
                (ActorCandidate){i, 1 + (int)rng_below(bits, 4), 0.01 + rng_uniform(bits), 0};
        }
        int shards = 1 + (int)seed % 20;
        placement_spread(shards, three, 3);
        assert_int_equal(three[0].quota + three[1].quota + three[2].quota, shards);
        double spread = placement_acting_seconds(three, 3);
        for (three[0].quota = 0; three[0].quota <= shards; three[0].quota++)
            for (three[1].quota = 0; three[0].quota + three[1].quota <= shards; three[1].quota++) {
                three[2].quota = shards - three[0].quota - three[1].quota;
                assert_true(spread <= 1.002 * placement_acting_seconds(three, 3));
            }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_the_fewest_actors_that_keep_the_learner_busy),
        cmocka_unit_test(shards_follow_speed_and_a_holder_beats_its_near_equal),
        cmocka_unit_test(no_split_of_three_actors_is_sooner_than_the_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
