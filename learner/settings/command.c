#include "learner/settings/command.h"

#include "common/wire/endpoint.h"
#include "learner/settings/presets.h"
#include "learner/settings/run_settings.h"

static void print_presets_and_settings(Buffer *out) {
    buffer_print(out, "Presets:\n");
    presets_print(out, "  ");
    buffer_print(out, "\n");
    run_settings_print_help(out);
    buffer_print(out, "\nEach environment has env.* settings of its own: see rondo settings.\n");
}

const Command learner_command = {
    .name = "learner",
    .usage = "[PRESET | FILE.ini | FILE.json] [section.key=value ...]",
    .summary = "Trains a policy on what its actors play. Settings on the command line replace "
               "those of the preset or the file.",
    .options =
        (const Option[]){
            {"run-dir", "DIR", "where the run's files go (default: a new runs/NAME-N)"},
            {"listen", "ENDPOINT", "the address for actors (default " ENDPOINT_DEFAULT ")"},
            {"keys", "DIR", "admit only listed actors, and encrypt; rondo keygen makes DIR"},
            {"insecure", NULL, "allow an address that other machines can reach, without keys"},
            {"page", "ADDRESS",
             "the live page: PORT, HOST:PORT or off (default: 127.0.0.1, from port 8470)"},
            {"healthcheck", NULL, "exit with 0 if a learner answers at --listen, else with 1"},
            {"local-actors", "N", "rondo train sets this: N actors are being started for the run"},
            {0},
        },
    .more_help = print_presets_and_settings,
};
