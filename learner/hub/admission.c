#include "common/base/env_paths.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "learner/hub/hub_state.h"
#include "learner/report/console.h"

enum { MAX_ACTOR_THREADS = 4096 };

static void give_up(Hub *hub, int status, const char *why) {
    if (!hub->failed) error_set(&hub->failure, status, "%s", why);
    hub->failed = true;
}

static void remove_peer(Hub *hub, int line, bool died) {
    Peer *peer = &hub->peers[line];
    if (peer->stage == PEER_JOINED) {
        rounds_leave(hub->rounds, line, died, host_seconds());
        hub->joined--;
    }
    message_queue_free(&peer->outbox);
    *peer = (Peer){0};
}

void admission_forget(Hub *hub, int line, bool died, const char *why) {
    console_say("lost actor %s: %s", hub->peers[line].name, why);
    if (died && !hub->described && ++hub->describe_deaths >= POISON_DEATHS)
        give_up(hub, EXIT_FAILED, "nine actors died while they opened the environment");
    remove_peer(hub, line, died);
}

void admission_expel(Hub *hub, int line, const char *why) {
    switchboard_hang_up(hub->board, line, MESSAGE_GOODBYE, why);
    admission_forget(hub, line, false, why);
}

static void refuse(Hub *hub, int line, const char *why) {
    console_say("refused actor %s: %s", hub->peers[line].name, why);
    switchboard_hang_up(hub->board, line, MESSAGE_REFUSE, why);
    remove_peer(hub, line, false);
}

void admission_greet(Hub *hub, int line, const Message *hello) {
    Peer *peer = &hub->peers[line];
    *peer = (Peer){.stage = PEER_DESCRIBING,
                   .threads = (int)MIN(MAX(hello->count, 1), MAX_ACTOR_THREADS)};
    text_copy(peer->name, sizeof peer->name, hello->text);
    hub->peer_end = MAX(hub->peer_end, line + 1);
    switchboard_set_limit(hub->board, line, DESCRIPTION_MAX_BYTES);
    message_queue_push(&peer->outbox, &(Message){.kind = MESSAGE_WELCOME,
                                                 .seconds = hub->actor_timeout,
                                                 .payload = hub->briefing});
}

// Until someone has opened the environment, bad input is the user's and ends the run. After that,
// it is a fault of this actor's machine. So is a plug-in that it may not load, or one that it
// cannot load, unless `rondo train` chose the path.
static void accept_failure(Hub *hub, int line, int status, const char *why) {
    if (status == DESCRIBE_NOT_LOADED && hub->expected_actors > 0) status = EXIT_BAD_INPUT;
    if (status == DESCRIBE_NOT_ALLOWED || status == DESCRIBE_NOT_LOADED ||
        (status == EXIT_BAD_INPUT && hub->described)) {
        refuse(hub, line, why);
    } else if (status == EXIT_BAD_INPUT) {
        give_up(hub, EXIT_BAD_INPUT, why);
    } else {
        if (!hub->described && ++hub->describe_failures >= POISON_FAILURES)
            give_up(hub, EXIT_FAILED, why);
        admission_expel(hub, line, why);
    }
}

// Another version may round a built-in environment differently, or correct it, and must still
// resume.
static bool continues_run(const Description *saved, const Description *found, Error *err) {
    const char *name = config_get(&saved->env, "env.name");
    Description wanted = *saved;
    bool upgraded =
        !text_equal(saved->rondo, RONDO_VERSION) && text_equal(found->rondo, RONDO_VERSION);
    if (upgraded && name && !env_name_is_plugin(name) && !env_name_is_python(name))
        wanted.fingerprint = found->fingerprint;
    if (!description_match(&wanted, found, err)) return false;
    if (wanted.fingerprint != saved->fingerprint)
        console_say("%s does not play bit for bit as in the Rondo that saved this run", name);
    return true;
}

// Other settings or data are the user's doing. So is any difference, if the actors are the run's
// own.
static bool fits_checkpoint(Hub *hub, int line, const Description *found) {
    Error err;
    if (!hub->resumed || hub->described || continues_run(hub->resumed, found, &err)) return true;
    if (err.status == EXIT_BAD_INPUT || hub->expected_actors > 0) {
        error_prefix(&err, "cannot resume");
        give_up(hub, EXIT_BAD_INPUT, err.text);
    } else {
        refuse(hub, line, err.text);
    }
    return false;
}

static void accept_description(Hub *hub, int line, const Blob *payload) {
    Description found;
    Error err;
    if (!description_decode(&found, payload, &err)) {
        accept_failure(hub, line, err.status, err.text);
        return;
    }
    if (!fits_checkpoint(hub, line, &found)) {
        description_free(&found);
        return;
    }
    hub->peers[line].stage = PEER_DESCRIBED;
    if (!hub->described) {
        hub->description = found;
        hub->described = true;
        return;
    }
    if (!description_match(&hub->description, &found, &err)) refuse(hub, line, err.text);
    description_free(&found);
}

void admission_examine(Hub *hub, int line, const Message *message) {
    bool describing = hub->peers[line].stage == PEER_DESCRIBING;
    if (describing && message->kind == MESSAGE_DESCRIBED)
        accept_description(hub, line, message->payload);
    else if (describing && message->kind == MESSAGE_FAILED)
        accept_failure(hub, line, (int)message->count, message->text);
    else
        admission_expel(hub, line, "it sent a message out of turn");
}

void admission_start_waiting(Hub *hub) {
    for (int line = 0; line < hub->peer_end; line++) {
        Peer *peer = &hub->peers[line];
        if (peer->stage != PEER_DESCRIBED) continue;
        peer->stage = PEER_JOINED;
        hub->joined++;
        switchboard_set_limit(hub->board, line, hub->payload_limit);
        message_queue_push(&peer->outbox, &(Message){.kind = MESSAGE_START, .payload = hub->plan});
        rounds_join(hub->rounds, line, peer->threads);
        console_say("actor %s joined, with %d thread%s", peer->name, peer->threads,
                    peer->threads == 1 ? "" : "s");
    }
}
