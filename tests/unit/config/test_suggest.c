#include "common/config/suggest.h"

#include "tests/support/testing.h"

TEST(distance_counts_edits) {
    const struct {
        const char *given, *name;
        int distance;
    } cases[] = {{"kitten", "sitting", 3}, {"sanke", "snake", 1},    {"SNAKE", "snake", 0},
                 {"", "eval", 4},          {"run.lr", "algo.lr", 1}, {"lr", "algo.lr", 1}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Suggestion suggestion = {.given = cases[i].given};
        suggestion_offer(&suggestion, cases[i].name);
        assert_int_equal(suggestion.distance, cases[i].distance);
    }
}

TEST(the_nearer_section_breaks_a_tie) {
    Suggestion suggestion = {.given = "environment.name"};
    suggestion_offer(&suggestion, "algo.name");
    suggestion_offer(&suggestion, "env.name");
    suggestion_offer(&suggestion, "x.name");
    assert_string_equal(suggestion.nearest, "env.name");
}

TEST(long_words_are_cut) {
    char word[1000] = "";
    memset(word, 'x', sizeof word - 1);
    Suggestion suggestion = {.given = word};
    suggestion_offer(&suggestion, word);
    assert_int_equal(strlen(suggestion.nearest), CONFIG_KEY_SIZE - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distance_counts_edits),
        cmocka_unit_test(the_nearer_section_breaks_a_tie),
        cmocka_unit_test(long_words_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
