#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/suggest.h"
#include "learner/report/caller.h"
#include "tools/rondo/commands.h"

typedef struct {
    const char *name, *summary;
    const Command *command; // NULL for train_command()
    CommandBody *run;
} Subcommand;

static const Subcommand subcommands[] = {
    {"train", "train a policy with one learner and actors on this machine", NULL, command_train},
    {"eval", "score a trained policy", &eval_command, command_eval},
    {"watch", "play a policy in the terminal, also while it trains", &watch_command, command_watch},
    {"play", "play a game of two players against a policy", &play_command, command_play},
    {"record", "record an episode as a GIF or a PNG", &record_command, command_record},
    {"report", "write a page that shows a run, or compares several", &report_command,
     command_report},
    {"compare", "tell whether one group of seeds beats another", &compare_command, command_compare},
    {"sweep", "search for the best settings", &sweep_command, command_sweep},
    {"walk-forward", "retrain a trading policy on rolling spans, and test it on each next one",
     &walk_forward_command, command_walk_forward},
    {"data", "say what a data file holds, or print it cleaned", &data_command, command_data},
    {"predict", "give a trading policy's action for the newest candle", &predict_command,
     command_predict},
    {"export", "write a policy as an ONNX model or a C file", &export_command, command_export},
    {"check-env", "try an environment for the usual mistakes, and time it", &check_env_command,
     command_check_env},
    {"presets", "list the presets, or print one", &presets_command, command_presets},
    {"settings", "list every setting, with its default and range", &settings_command,
     command_settings},
    {"keygen", "make the keys for a run on several machines", &keygen_command, command_keygen},
    {"bench", "measure this machine's speed", &bench_command, command_bench},
    {"selftest", "check a GPU's results against the CPU's", &selftest_command, command_selftest},
};

static void list_subcommands(Buffer *out) {
    buffer_print(out, "Commands:\n");
    for (int i = 0; i < COUNT_OF(subcommands); i++)
        buffer_print(out, "  %-12s  %s\n", subcommands[i].name, subcommands[i].summary);
    buffer_print(out, "\nEach has its own --help. To begin: rondo train snake && rondo eval\n");
}

static const Command rondo_command = {
    .name = "rondo",
    .usage = "COMMAND [ARGUMENT ...]",
    .summary = "Trains reinforcement-learning agents, and puts them to the test.",
    .more_help = list_subcommands,
};

static bool run_subcommand(const Subcommand *chosen, int argc, char **argv, Error *err) {
    Command command = chosen->command ? *chosen->command : train_command();
    Arguments arguments;
    return options_parse(&arguments, &command, argc, argv, err) &&
           (arguments.answered || chosen->run(&arguments, err));
}

static bool run(int argc, char **argv, Error *err) {
    if (argc < 2) return bad_input(err, "a command is needed; rondo --help lists them");
    Suggestion suggestion = {.given = argv[1]};
    for (int i = 0; i < COUNT_OF(subcommands); i++) {
        if (text_equal(argv[1], subcommands[i].name))
            return run_subcommand(&subcommands[i], argc - 1, argv + 1, err);
        suggestion_offer(&suggestion, subcommands[i].name);
    }
    char *help[] = {argv[0], "--help"};
    Arguments arguments;
    if (!options_parse(&arguments, &rondo_command, 2, text_equal(argv[1], "help") ? help : argv,
                       err))
        return false;
    return arguments.answered || bad_input(err, "unknown command \"%.80s\"; did you mean %s?",
                                           argv[1], suggestion.nearest);
}

static bool flush_output(Error *err) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return failure(err, "cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
    if (argc > 2 && text_equal(argv[1], "help")) { // rondo help COMMAND
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    Error err = {0};
    if (caller_attach(&err) && run(argc, argv, &err) && flush_output(&err)) return EXIT_DONE;
    return err.text[0] ? error_report(&err, "rondo") : err.status;
}
