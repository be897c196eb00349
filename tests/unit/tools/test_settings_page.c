// `rondo settings`, and the page that it writes.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "learner/settings/presets.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"
#include "tools/rondo/commands.h"

static Buffer contents_of(const char *path) {
    Buffer text = {0};
    Error err;
    assert_ok(file_read(&text, path, 1 << 22, &err), err);
    return text;
}

static Buffer output_of_settings(bool markdown) {
    Path path = scratch_path("output");
    int file = open(path.text, O_WRONLY | O_CREAT | O_TRUNC, 0666), terminal = dup(STDOUT_FILENO);
    CHECK(file >= 0 && terminal >= 0 && fflush(stdout) == 0 && dup2(file, STDOUT_FILENO) >= 0);
    Error err;
    bool printed = command_settings(&(Arguments){{{"markdown", ""}}, .count = markdown}, &err);
    CHECK(fflush(stdout) == 0 && dup2(terminal, STDOUT_FILENO) >= 0);
    close(file);
    close(terminal);
    assert_ok(printed, err);
    return contents_of(path.text);
}

TEST(the_page_is_up_to_date) {
    Buffer fresh = output_of_settings(true), page = contents_of(SOURCE_DIR "/docs/settings.md");
    if (!text_equal(fresh.data, page.data))
        fail_msg("docs/settings.md is stale; rewrite it with: " BUILD_DIR
                 "/bin/rondo settings --markdown > docs/settings.md");
    buffer_free(&fresh);
    buffer_free(&page);
}

// The environment must also accept what each preset gives it.
TEST(every_key_of_every_preset_is_listed) {
    Buffer page = output_of_settings(true), plain = output_of_settings(false);
    for (const Preset *preset = presets; preset->name; preset++) {
        Experiment experiment;
        Error err;
        assert_ok(load_words(&experiment, preset->name, &err), err);
        const char *name = config_get(&experiment.env, "env.name");
        if (env_name_is_python(name)) { // tests/python trains these
            experiment_free(&experiment);
            continue;
        }
        const RondoEnv *env = env_find(name, &err);
        assert_ok(env, err);
        Task *task = task_open(env, &experiment.env, NULL, 0, &err);
        assert_ok(task, err);
        Config all = {0};
        experiment_resolve(&all, &experiment, &task->resolved);
        for (int i = 0; i < all.count; i++) {
            assert_contains(page.data, all.entries[i].key);
            assert_contains(plain.data, all.entries[i].key);
        }
        config_free(&all);
        task_close(task);
        experiment_free(&experiment);
    }
    buffer_free(&page);
    buffer_free(&plain);
}

TEST(a_stray_word_is_refused) {
    Error err;
    assert_false(command_settings(&(Arguments){{{NULL, "snake"}}, .count = 1}, &err));
    assert_contains(err.text, "takes no arguments, but was given \"snake\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_is_up_to_date),
        cmocka_unit_test(every_key_of_every_preset_is_listed),
        cmocka_unit_test(a_stray_word_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
