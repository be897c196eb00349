#include "actor/env/pixels.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "tests/support/testing.h"

TEST(only_numbers_and_flags_are_free_of_text) {
    const char *plain[] = {"3", "-1e-3", "true", "False", "None", "[[1, 2], [3.5]]"};
    const char *texts[] = {"os",      "..",         "1.2.3", "\"3\"", "['a']",
                           "[\"a\"]", "{\"a\": 1}", "[1",    ""};
    for (int i = 0; i < COUNT_OF(plain); i++) assert_false(env_value_has_text(plain[i]));
    for (int i = 0; i < COUNT_OF(texts); i++) assert_true(env_value_has_text(texts[i]));
}

TEST(rondos_own_settings_are_no_keywords) {
    assert_string_equal(env_keyword("env.map_name"), "map_name");
    const char *own[] = {"env.name", "env.map", "env.data", "run.seed"};
    for (int i = 0; i < COUNT_OF(own); i++) assert_null(env_keyword(own[i]));
    for (const Setting *setting = pixel_settings; setting->name; setting++) {
        char key[CONFIG_KEY_SIZE];
        text_format(key, sizeof key, "env.%s", setting->name);
        assert_null(env_keyword(key));
    }
}

TEST(a_stored_history_that_was_ignored_becomes_one) {
    const struct {
        const char *name;
        int stored_history;
        const char *setting;
    } cases[] = {{"dmc:walker_walk", 1, "1"}, {"dmc:walker_walk", 3, "3"}, {"gym:Own-v0", 1, "3"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Config stored = {0};
        config_set(&stored, "env.name", cases[i].name, "");
        config_set(&stored, "env.history", "3", "");
        env_settings_upgrade(&stored, cases[i].stored_history);
        assert_string_equal(config_get(&stored, "env.history"), cases[i].setting);
        config_free(&stored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_numbers_and_flags_are_free_of_text),
        cmocka_unit_test(rondos_own_settings_are_no_keywords),
        cmocka_unit_test(a_stored_history_that_was_ignored_becomes_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
