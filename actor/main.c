#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "actor/link.h"
#include "actor/rerun.h"
#include "common/base/host.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/compute/cpu/cpu.h"

enum { MAX_THREADS = 1024 };

static const Command command = {
    .name = "actor",
    .usage = "",
    .summary = "Plays a learner's environments. Settings, seeds and weights come from the learner. "
               "It waits for one that is not there yet, and exits when the run is finished.",
    .options = (const Option[]){
        {"connect", "ENDPOINT", "the learner's address (default " ENDPOINT_DEFAULT ")"},
        {"keys", "DIR", "the actor's folder from rondo keygen, or the one above it"},
        {"threads", "N", "threads that act (default: one for each core)"},
        ALLOW_ENV_OPTION,
        PYTHON_OPTION,
        {"replay", "FILE", "run the job that stopped a run, with no learner"},
        {"quiet", NULL, "print only why it gives up"},
        {0},
    }};

static bool read_setup(LinkSetup *setup, const Arguments *arguments, Error *err) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name)
            return bad_input(err, "unexpected '%s': an actor gets its settings from the learner",
                             arguments->items[i].value);
    const char *address = options_get(arguments, "connect");
    WorkshopSetup *workshop = &setup->workshop;
    workshop->threads = MIN(host_cores(), MAX_THREADS);
    setup->quiet = options_get(arguments, "quiet") != NULL;
    if (!endpoint_parse(&setup->endpoint, address ? address : ENDPOINT_DEFAULT, false, err) ||
        !options_get_int(&workshop->threads, arguments, "threads", 1, MAX_THREADS, err))
        return false;
    workshop->compress = !setup->endpoint.is_local;
    return cpu_choose_isa(&workshop->isa, err) && bell_open(&workshop->bell, err) &&
           signals_catch(workshop->bell, err);
}

static bool read_keys(Endpoint *endpoint, Keys *keys, const Arguments *arguments, Error *err) {
    const char *directory = options_get(arguments, "keys");
    endpoint->keys = directory ? keys : NULL;
    return !directory || keys_load_actor(keys, directory, err) || failure_in(err, "--keys");
}

static int serve(const LinkSetup *setup, char **argv) {
    Error err;
    if (!setup->quiet)
        fprintf(stderr, "actor: waiting for a learner at %s\n", setup->endpoint.text);
    LinkState end;
    while ((end = link_serve(setup, &err)) == LINK_LOST) {
        if (!setup->quiet) fprintf(stderr, "actor: lost the learner: %s; trying again\n", err.text);
        host_sleep(0.05 + 1e-4 * (double)(host_random() % 1000)); // so that not all return at once
    }
    if (end == LINK_STUCK) {
        fprintf(stderr, "actor: an environment hangs; starting again\n");
        execv(host_program().text, argv);
        error_set(&err, EXIT_FAILED, "cannot start again: %s", strerror(errno));
    }
    if (end == LINK_STUCK || end == LINK_FAILED) return error_report(&err, "actor");
    if (!setup->quiet) fprintf(stderr, "actor: %s\n", err.text);
    return end == LINK_DISMISSED ? EXIT_DONE : EXIT_FAILED;
}

static int replay(const char *path, WorkshopSetup workshop) {
    Error err;
    workshop.threads = 1;
    if (!rerun_job(path, &workshop, &err)) return error_report(&err, "actor");
    fprintf(stderr, "actor: the job ended well here\n");
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    Error err;
    Arguments arguments;
    if (!options_parse(&arguments, &command, argc, argv, &err)) return error_report(&err, "actor");
    if (arguments.answered) return EXIT_DONE;

    char host[64] = "", name[96];
    if (gethostname(host, sizeof host - 1) != 0) text_copy(host, sizeof host, "actor");
    text_format(name, sizeof name, "%s/%d", host, (int)getpid());
    LinkSetup setup = {.name = name};
    Keys keys;
    if (!read_setup(&setup, &arguments, &err) ||
        !read_keys(&setup.endpoint, &keys, &arguments, &err))
        return error_report(&err, "actor");
    AllowedEnvs allowed = {0};
    allowed_envs_read(&allowed, &arguments);
    setup.workshop.allowed = &allowed;
    const char *job = options_get(&arguments, "replay");
    return job ? replay(job, setup.workshop) : serve(&setup, argv);
}
