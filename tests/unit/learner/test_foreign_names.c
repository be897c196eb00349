// Other libraries' names for settings get ours as their suggestion.
#include "common/base/text.h"
#include "common/config/foreign_names.h"
#include "learner/settings/run_settings.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

static Bindings bindings_of(const Algorithm *algorithm) {
    Bindings bindings = {0};
    bindings_add_general(&bindings, NULL);
    bindings_add_algorithm(&bindings, algorithm, NULL);
    return bindings;
}

static void assert_note_names_real_keys(const char *note, const Bindings *bindings) {
    char copy[256], *rest = NULL;
    assert_true(text_copy(copy, sizeof copy, note));
    for (char *word = strtok_r(copy, " ,;=", &rest); word; word = strtok_r(NULL, " ,;=", &rest))
        if (strchr(word, '.') && word[0] >= 'a' &&
            !settings_find(bindings->items, bindings->count, word))
            fail_msg("there is no %s", word);
}

// How many algorithms get this row for the name. The keys of env.* are the environment's.
static int check_name(const ForeignName *row, const char *name) {
    int reached = 0;
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        Bindings own = bindings_of(*algorithm);
        if (foreign_name_find(own.items, own.count, name) != row ||
            !(text_starts_with(row->key, "env.") || foreign_name_fits(row, own.items, own.count)))
            continue;
        reached++;
        if (row->note) assert_note_names_real_keys(row->note, &own);
        char line[128], wanted[128];
        text_format(line, sizeof line, "env.name=x algo.name=%s %s=1", (*algorithm)->name, name);
        text_format(wanted, sizeof wanted, "unknown setting %s; did you mean %s?", name, row->key);
        assert_words_refused(line, wanted);
    }
    return reached;
}

TEST(every_name_leads_to_a_key_that_exists) {
    for (const ForeignName *row = foreign_names; row->names; row++) {
        char copy[128], *rest = NULL;
        assert_true(text_copy(copy, sizeof copy, row->names));
        for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
            if (check_name(row, name) == 0) fail_msg("%s never leads to %s", name, row->key);
    }
}

TEST(the_suggestion_suits_the_algorithm_in_any_section) {
    static const char *const cases[][2] = {
        {"ppo algo.learning_rate=1", "unknown setting algo.learning_rate; did you mean algo.lr?"},
        {"ppo Learning-Rate=1", "did you mean algo.lr?"},
        {"ppo policy_kwargs.net_arch=1", "did you mean net.hidden?"},
        {"ppo run.n_steps=1", "did you mean run.rollout?"},
        {"sac run.n_steps=1", "did you mean algo.n_step?"},
        {"ppo algo.ent_coef=1", "did you mean algo.entropy?"},
        {"sac algo.ent_coef=1", "did you mean algo.temperature?"},
        {"dqn algo.target_update_interval=1", "algo.target_every? It counts updates"},
        {"ppo net.log_std_init=1", "net.deviation? It is the std itself"},
        {"dqn algo.clip_range=1", "ppo has it as algo.clip, but algo.name is dqn"},
        {"ppo net.lstm_hidden_size=64", "did you mean net.recurrent?"},
        {"sac net.lstm_hidden_size=64", "ppo, impala and pqn have it as net.recurrent"},
        {"ppo algo.frame_stack=4", "did you mean env.history?"},
        {"sac run.env_wrapper=x", "did you mean env.wrappers?"},
        {"dqn algo.alpha=1", "did you mean replay.alpha?"},
        {"sac algo.alpha=1", "did you mean algo.temperature?"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) assert_words_refused(cases[i][0], cases[i][1]);
}

// An environment checks its own section, and knows no other.
TEST(an_environment_suggests_the_runs_key) {
    static const Setting table[] = {{.name = "seen"}, {0}};
    static const char *const cases[][2] = {{"env.n_envs", "did you mean run.envs?"},
                                           {"env.frame_stack", "did you mean env.history?"},
                                           {"env.seed", "did you mean env.seen?"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Config config = {0};
        Error err;
        config_set(&config, cases[i][0], "1", "");
        assert_false(settings_check_keys(&(Binding){"env", table, NULL}, 1, &config, NULL, &err));
        assert_contains(err.text, cases[i][1]);
        config_free(&config);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_leads_to_a_key_that_exists),
        cmocka_unit_test(the_suggestion_suits_the_algorithm_in_any_section),
        cmocka_unit_test(an_environment_suggests_the_runs_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
