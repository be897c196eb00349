#include "learner/address.h"

#include <limits.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/wire/dial.h"
#include "learner/report/console.h"

static const double HEALTH_SECONDS = 1.5;
enum { HEALTH_LIMIT_MICROSECONDS = 800000 }; // after one second

static bool read_endpoint(Endpoint *endpoint, Keys *keys, const Arguments *arguments, Error *err) {
    const char *address = options_get(arguments, "listen");
    const char *directory = options_get(arguments, "keys");
    if (!endpoint_parse(endpoint, address ? address : ENDPOINT_DEFAULT, true, err))
        return failure_in(err, "--listen");
    if (directory && !keys_load_learner(keys, directory, err)) return failure_in(err, "--keys");
    endpoint->keys = directory ? keys : NULL;
    return true;
}

bool address_read(Endpoint *endpoint, Keys *keys, const Arguments *arguments, Error *err) {
    if (!read_endpoint(endpoint, keys, arguments, err)) return false;
    endpoint_keep_private(endpoint, options_get(arguments, "insecure") != NULL);
    return endpoint->is_local || endpoint->keys || options_get(arguments, "insecure") ||
           bad_input(err,
                     "other machines can reach %s; run rondo keygen and add --keys keys, or add "
                     "--insecure to admit anyone",
                     endpoint->text);
}

void address_announce(const Endpoint *endpoint, const char *bound, int local_actors) {
    if (!endpoint->is_private && !endpoint->keys)
        console_warn("--insecure: anyone who can reach %s can read and change this run", bound);
    if (endpoint->is_local && local_actors > 0) return;
    Endpoint public = *endpoint;
    text_copy(public.text, sizeof public.text, bound);
    char host[HOST_NAME_MAX + 1] = "";
    if (endpoint_is_wildcard(&public) && gethostname(host, sizeof host - 1) == 0)
        endpoint_set_host(&public, host);

    Buffer command = {0};
    buffer_print(&command, "actor --connect ");
    buffer_add_shell_word(&command, public.text);
    if (endpoint->keys) {
        Path folder = keys_actor_folder(endpoint->keys);
        if (!directory_exists(folder.text))
            folder = path_join("keys", KEYS_ACTOR); // as in a container
        if (!endpoint->is_local) console_say("other machines need a copy of %s", folder.text);
        buffer_print(&command, " --keys ");
        buffer_add_shell_word(&command, folder.text);
    }
    console_say("%s; start each with: %s",
                local_actors ? "more actors may join" : "waiting for actors", command.data);
    buffer_free(&command);
}

static void give_up(int signal) {
    (void)signal;
    _exit(EXIT_FAILED);
}

// A container engine knows only 0 and 1. The timer is for what cannot be cut short, such as the
// look-up of a name.
bool address_check_health(const Arguments *arguments, Error *err) {
    struct itimerval limit = {.it_value = {1, HEALTH_LIMIT_MICROSECONDS}};
    CHECK(signal(SIGALRM, give_up) != SIG_ERR && setitimer(ITIMER_REAL, &limit, NULL) == 0);
    Endpoint endpoint;
    Keys keys;
    bool healthy = options_allow_only(arguments, "healthcheck", "listen keys insecure", err) &&
                   read_endpoint(&endpoint, &keys, arguments, err);
    if (healthy) endpoint_from_here(&endpoint);
    healthy = healthy && dial_check(&endpoint, HEALTH_SECONDS, err);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    err->status = EXIT_FAILED;
    return healthy;
}
