#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "actor/link.h"
#include "actor/rerun.h"
#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/compute/cpu/cpu.h"
#include "common/config/options.h"

enum { MAX_THREADS = 1024, USUAL_WAIT_SECONDS = 3600 };

static const Command command = {
    .name = "actor",
    .usage = "",
    .summary = "Plays a learner's environments. Settings, seeds and weights come from the learner. "
               "It waits for one that is not there yet, and exits when the run is finished.",
    .options = (const Option[]){
        {"connect", "ENDPOINT", "the learner's address (default " ENDPOINT_DEFAULT ")"},
        {"keys", "DIR", "the actor's folder from rondo keygen, or the one above it"},
        {"insecure", NULL, "without keys, work for a learner of another user of this machine"},
        {"threads", "N", "threads that act (default: one for each core)"},
        {"wait", "SECONDS", "without a learner, before it gives up (default: 3600)"},
        ALLOW_ENV_OPTION,
        PYTHON_OPTION,
        PICKLE_OPTION,
        {"replay", "FILE", "run the job that stopped a run, with no learner"},
        {"quiet", NULL, "print only what goes wrong"},
        {0},
    }};

static bool read_setup(LinkSetup *setup, const Arguments *arguments, Error *err) {
    const char *word = options_word(arguments, 0);
    if (word)
        return bad_input(err, "unexpected '%s': an actor gets its settings from the learner", word);
    if (options_get(arguments, "replay") &&
        !options_allow_only(arguments, "replay", "allow-env python env-pickle", err))
        return false;
    const char *address = options_get(arguments, "connect");
    WorkerPoolSetup *pool = &setup->pool;
    pool->threads = MIN(host_cores(), MAX_THREADS);
    setup->quiet = options_get(arguments, "quiet") != NULL;
    setup->wait_seconds = USUAL_WAIT_SECONDS;
    if (!endpoint_parse(&setup->endpoint, address ? address : ENDPOINT_DEFAULT, false, err) ||
        !options_get_int(&setup->wait_seconds, arguments, "wait", 1, INT_MAX, err) ||
        !options_get_int(&pool->threads, arguments, "threads", 1, MAX_THREADS, err))
        return false;
    pool->compress = !setup->endpoint.is_local;
    return cpu_choose_isa(&pool->isa, err) && bell_open(&pool->bell, err) &&
           signals_catch(pool->bell, err);
}

static bool read_keys(Endpoint *endpoint, Keys *keys, const Arguments *arguments, Error *err) {
    const char *directory = options_get(arguments, "keys");
    endpoint->keys = directory ? keys : NULL;
    endpoint_keep_private(endpoint, options_get(arguments, "insecure") != NULL);
    return !directory || keys_load_actor(keys, directory, err) || failure_in(err, "--keys");
}

static int serve(const LinkSetup *setup, char **argv) {
    Error err;
    if (!setup->quiet) stderr_print("actor: waiting for a learner at %s\n", setup->endpoint.text);
    LinkState end;
    while ((end = link_serve(setup, &err)) == LINK_LOST) {
        if (!setup->quiet) stderr_print("actor: lost the learner: %s; trying again\n", err.text);
        host_sleep(0.05 + 1e-4 * (double)(host_random() % 1000)); // so that not all return at once
    }
    if (end == LINK_STUCK && !signals_caught()) {
        stderr_print("actor: an environment hangs; starting again\n");
        stderr_flush_for(1);
        execv(host_program().text, argv);
        error_set(&err, EXIT_FAILED, "cannot start again: %s", strerror(errno));
    }
    if (end == LINK_STUCK || end == LINK_FAILED) return error_report(&err, "actor");
    if (!setup->quiet) stderr_print("actor: %s\n", err.text);
    return end == LINK_DISMISSED ? EXIT_DONE : EXIT_FAILED;
}

static int replay(const char *path, WorkerPoolSetup pool) {
    Error err;
    pool.threads = 1;
    if (!rerun_job(path, &pool, &err)) return error_report(&err, "actor");
    stderr_print("actor: the job ended well here\n");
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
    setup.pool.allowed = &allowed;
    const char *job = options_get(&arguments, "replay");
    return job ? replay(job, setup.pool) : serve(&setup, argv);
}
