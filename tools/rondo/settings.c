#include <stdio.h>
#include <stdlib.h>

#include "actor/env/history.h"
#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "learner/settings/run_settings.h"
#include "tools/rondo/commands.h"

const Command settings_command = {
    .name = "rondo settings",
    .summary = "Lists every setting: those of any run, each algorithm's and each environment's.",
    .options = (const Option[]){
        {"markdown", NULL, "print the reference page, docs/settings.md"},
        {0},
    }};

static const char INTRODUCTION[] =
    "# Settings\n"
    "\n"
    "<!-- Made from the tables in the source by: rondo settings --markdown > docs/settings.md -->\n"
    "\n"
    "A run takes its settings from a preset or an INI file, then from `section.key=value` words "
    "on\n"
    "the command line. The rest keep the defaults below. An unknown key is an error, and so is\n"
    "a setting of yours that the others leave without effect, such as `algo.lr_end` under a\n"
    "constant schedule. For a name from Stable-Baselines3, the RL Zoo or CleanRL, the error gives\n"
    "the setting here, and says where its meaning or unit differs.\n"
    "\n"
    "    rondo presets snake > mine.ini\n"
    "    rondo train mine.ini run.steps=3e5 net.hidden=128,128 env.walls=wrap\n"
    "\n"
    "In a file, `key = value` lines follow a `[section]` line, and `#` or `;` starts a comment.\n"
    "Numbers may be written as `3e6` or `1_000_000`. A file may hold up to 1 MiB.\n"
    "\n"
    "A step is one decision in one environment. A round has `run.shards` x `run.envs` x\n"
    "`run.rollout` steps, and at most 2^30. A length written as a percentage is a share of\n"
    "`run.horizon`.\n"
    "\n"
    "Each run writes all its settings to `config.ini`, with percentages turned into steps. "
    "Training\n"
    "from that file repeats the run; with a larger `run.steps`, it "
    "[extends](checkpoints.md#extending-a-run) it.\n"
    "Such a file lists the settings without effect too, and the run names them.\n"
    "\n"
    "## Every run\n"
    "\n";

static void print_env(Buffer *out, const RondoEnv *env, bool markdown) {
    if (markdown)
        buffer_print(out, "\n### %s\n\n`env.name = %s`: %s.\n", env->name, env->name, env->summary);
    else
        buffer_print(out, "\nWith env.name = %s (%s):\n", env->name, env->summary);
    Setting *table = task_settings(env);
    Binding binding = {"env", table, NULL};
    if (!table[0].name) {
        buffer_print(out, "%sIt has no settings of its own.\n", markdown ? "" : "  ");
    } else if (markdown) {
        buffer_print(out, "\n");
        settings_print_markdown(out, &binding, 1);
    } else {
        settings_print_help(out, &binding, 1);
    }
    free(table);
}

static void print_shared(Buffer *out, const char *whose, const Setting *table, bool markdown) {
    Binding binding = {"env", table, NULL};
    buffer_print(out, "\nWith %s:\n%s", whose, markdown ? "\n" : "");
    (markdown ? settings_print_markdown : settings_print_help)(out, &binding, 1);
}

static void print_page_up_to_envs(Buffer *out) {
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    buffer_print(out, "%s", INTRODUCTION);
    settings_print_markdown(out, general.items, general.count);
    buffer_print(out, "\n## Algorithms\n");
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        const char *name = (*algorithm)->name;
        ShownSettings own;
        shown_settings_init(&own, *algorithm);
        buffer_print(out, "\n### %s\n\n`algo.name = %s`: %s.\n\n", name, name,
                     (*algorithm)->summary);
        settings_print_markdown(out, own.bindings.items, own.bindings.count);
    }
    buffer_print(out, "\n## Environments\n");
}

bool command_settings(const Arguments *arguments, Error *err) {
    const char *word = options_word(arguments, 0);
    if (word) return bad_input(err, "settings takes no arguments, but was given \"%.80s\"", word);

    bool markdown = options_get(arguments, "markdown") != NULL;
    Buffer text = {0};
    if (markdown)
        print_page_up_to_envs(&text);
    else
        run_settings_print_help(&text);
    print_shared(&text, "any environment", history_settings, markdown);
    print_shared(&text, "any environment that draws, as every built-in one does", pixel_settings,
                 markdown);
    for (const RondoEnv *const *env = builtin_envs; *env; env++) print_env(&text, *env, markdown);
    printf("%s", text.data);
    buffer_free(&text);
    return true;
}
