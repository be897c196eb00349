// A registry row is all that an algorithm needs. This program's registry takes the real one's
// place.
#include "common/base/text.h"
#include "learner/algo/dqn/dqn.h"
#include "learner/settings/run_settings.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

typedef struct {
    Span patience;
} GuessConfig;

static const Setting guess_settings[] = {
    SETTING(SPAN, GuessConfig, patience, "10%", "steps before another guess", .min = 1),
    {0},
};

static const Algorithm algorithm_guess = {
    .name = "guess",
    .summary = "random search",
    .config_size = sizeof(GuessConfig),
    .sections = (const Section[]){{"algo", guess_settings, 0}, {0}},
};

const Algorithm *const algorithms[] = {&algorithm_dqn, &algorithm_guess, NULL};

const Algorithm *algorithm_find(const char *name, Error *err) {
    (void)err;
    return algorithms[text_equal(name, algorithm_guess.name)];
}

TEST(its_settings_are_read_and_listed) {
    Experiment experiment;
    Error err;
    assert_ok(load_words(&experiment, "env.name=x algo.name=guess run.steps=700", &err), err);
    assert_int_equal(((const GuessConfig *)experiment.algorithm_config)->patience.steps, 70);
    experiment_free(&experiment);

    Buffer help = {0};
    run_settings_print_help(&help);
    assert_contains(help.data, "With algo.name = guess (random search):\n  algo.patience = 10%");
    buffer_free(&help);
}

TEST(a_key_of_another_algorithm_says_whose_it_is) {
    assert_words_refused("snake algo.patience=3",
                         "command line: algo.patience is a setting of guess, but algo.name is dqn");
    assert_words_refused("env.name=x algo.name=guess replay.start=3",
                         "replay.start is a setting of dqn, but algo.name is guess");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_settings_are_read_and_listed),
        cmocka_unit_test(a_key_of_another_algorithm_says_whose_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
