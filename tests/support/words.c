#include "tests/support/words.h"

#include "common/base/text.h"
#include "learner/settings/command.h"
#include "tests/support/testing.h"

bool load_words(Experiment *experiment, const char *line, Error *err) {
    char copy[2 * PATH_MAX], *argv[OPTIONS_MAX_WORDS] = {"learner"}, *rest = NULL;
    CHECK(text_copy(copy, sizeof copy, line));
    int argc = 1;
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        CHECK(argc < OPTIONS_MAX_WORDS);
        argv[argc++] = word;
    }
    Arguments arguments;
    *experiment = (Experiment){0};
    return options_parse(&arguments, &learner_command, argc, argv, err) &&
           experiment_load(experiment, &arguments, err);
}

void assert_words_refused(const char *line, const char *part) {
    Experiment experiment;
    Error err = {0};
    if (load_words(&experiment, line, &err)) fail_msg("accepted: %s", line);
    experiment_free(&experiment);
    assert_contains(err.text, part);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
}
