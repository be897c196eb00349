#include "learner/settings/command.h"

#include "common/policy/provenance.h"
#include "common/wire/endpoint.h"

static void print_pointers(Buffer *out) {
    buffer_print(out, "rondo presets lists the presets, and rondo settings lists every setting.\n");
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
            {"insecure", NULL, "without keys, admit anyone: other machines and other users"},
            {"page", "ADDRESS",
             "the live page: PORT, HOST:PORT or off (default: 127.0.0.1, from port 8470)"},
            ALLOW_CHANGED_ENV_OPTION,
            {"control", "FD",
             "an open socket over which a program follows, holds and stops the run"},
            {"healthcheck", NULL, "exit with 0 if a learner answers at --listen, else with 1"},
            {"local-actors", "N", "rondo train sets this: N actors are being started for the run"},
            {0},
        },
    .more_help = print_pointers,
};
