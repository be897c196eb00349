#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/config/env_paths.h"
#include "learner/report/console.h"
#include "learner/server/server_state.h"

enum { MAX_ACTOR_THREADS = 4096 };

static void give_up(Server *server, int status, const char *why) {
    if (!server->failed) error_set(&server->failure, status, "%s", why);
    server->failed = true;
}

static void remove_peer(Server *server, int id, bool died) {
    Peer *peer = &server->peers[id];
    if (peer->stage == PEER_JOINED) {
        rounds_leave(server->rounds, id, died, host_seconds());
        server->joined--;
    }
    message_queue_free(&peer->outbox);
    *peer = (Peer){0};
}

void admission_on_close(Server *server, int id, bool died, const char *why) {
    console_say("lost actor %s: %s", server->peers[id].name, why);
    if (died && !server->described && ++server->describe_deaths >= POISON_DEATHS)
        give_up(server, EXIT_FAILED, "nine actors died while they opened the environment");
    remove_peer(server, id, died);
}

void admission_disconnect(Server *server, int id, const char *why) {
    connections_hang_up(server->connections, id, MESSAGE_GOODBYE, why);
    admission_on_close(server, id, false, why);
}

static void refuse(Server *server, int id, const char *why) {
    console_warn("refused actor %s: %s", server->peers[id].name, why);
    connections_hang_up(server->connections, id, MESSAGE_REFUSE, why);
    remove_peer(server, id, false);
}

void admission_on_hello(Server *server, int id, const Message *hello) {
    Peer *peer = &server->peers[id];
    *peer = (Peer){.stage = PEER_DESCRIBING,
                   .threads = (int)MIN(MAX(hello->count, 1), MAX_ACTOR_THREADS)};
    text_copy(peer->name, sizeof peer->name, hello->text);
    server->peer_end = MAX(server->peer_end, id + 1);
    connections_set_limit(server->connections, id, DESCRIPTION_MAX_BYTES);
    message_queue_push(&peer->outbox, &(Message){.kind = MESSAGE_WELCOME,
                                                 .seconds = server->actor_timeout,
                                                 .payload = server->handshake});
}

// Until someone has opened the environment, bad input is the user's and ends the run. After that,
// it is a fault of this actor's machine. So is a plug-in that it may not load, or one that it
// cannot load, unless `rondo train` chose the path.
static void accept_failure(Server *server, int id, int status, const char *why) {
    if (status == DESCRIBE_NOT_LOADED && server->expected_actors > 0) status = EXIT_BAD_INPUT;
    if (status == DESCRIBE_NOT_ALLOWED || status == DESCRIBE_NOT_LOADED ||
        (status == EXIT_BAD_INPUT && server->described)) {
        refuse(server, id, why);
    } else if (status == EXIT_BAD_INPUT) {
        give_up(server, EXIT_BAD_INPUT, why);
    } else {
        if (!server->described && ++server->describe_failures >= POISON_FAILURES)
            give_up(server, EXIT_FAILED, why);
        admission_disconnect(server, id, why);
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
        console_warn("%s does not play bit for bit as in the Rondo that saved this run", name);
    return true;
}

// Other code may also play the seeded rollout differently. A run of 0.1.0 shows only that.
static bool continues_python_run(Server *server, const Description *found, Error *err) {
    Description wanted = *server->resumed;
    wanted.provenance = NULL;
    wanted.fingerprint = found->fingerprint;
    if (!description_match(&wanted, found, err)) return false;
    if (description_match(server->resumed, found, err)) return true;
    if (!server->allow_changed_env)
        return failure(err, "%.600s; undo that, or add --" ALLOW_CHANGED_ENV " to go on with it",
                       err->text);
    console_warn("%s; going on with it, and its first evaluation picks a new best policy",
                 err->text);
    return server->env_changed = true;
}

static void advise_on_other_data(const Description *saved, const Description *found, Error *err) {
    if (memcmp(saved->data_hashes, found->data_hashes, sizeof saved->data_hashes) == 0) return;
    error_set(err, EXIT_BAD_INPUT,
              "%.900s; to change that, start a new run, from this one's policy with run.init",
              err->text);
}

// A mismatch in settings or data ends the run, as does any mismatch under `rondo train`. Otherwise
// only this actor is refused.
static bool fits_checkpoint(Server *server, int id, const Description *found) {
    Error err;
    if (!server->resumed || server->described) return true;
    if (found->provenance ? continues_python_run(server, found, &err)
                          : continues_run(server->resumed, found, &err))
        return true;
    if (err.status == EXIT_BAD_INPUT || server->expected_actors > 0) {
        error_prefix(&err, "cannot resume");
        advise_on_other_data(server->resumed, found, &err);
        give_up(server, EXIT_BAD_INPUT, err.text);
    } else {
        refuse(server, id, err.text);
    }
    return false;
}

static void accept_description(Server *server, int id, const Blob *payload) {
    Description found;
    Error err;
    if (!description_decode(&found, payload, &err)) {
        accept_failure(server, id, err.status, err.text);
        return;
    }
    if (!fits_checkpoint(server, id, &found)) {
        description_free(&found);
        return;
    }
    server->peers[id].stage = PEER_DESCRIBED;
    if (!server->described) {
        server->description = found;
        server->described = true;
        return;
    }
    if (!description_match(&server->description, &found, &err)) refuse(server, id, err.text);
    description_free(&found);
}

void admission_on_reply(Server *server, int id, const Message *message) {
    bool describing = server->peers[id].stage == PEER_DESCRIBING;
    if (describing && message->kind == MESSAGE_DESCRIBED)
        accept_description(server, id, message->payload);
    else if (describing && message->kind == MESSAGE_FAILED)
        accept_failure(server, id, (int)message->count, message->text);
    else
        admission_disconnect(server, id, "it sent a message out of turn");
}

void admission_start_waiting(Server *server) {
    for (int id = 0; id < server->peer_end; id++) {
        Peer *peer = &server->peers[id];
        if (peer->stage != PEER_DESCRIBED) continue;
        peer->stage = PEER_JOINED;
        server->joined++;
        connections_set_limit(server->connections, id, server->payload_limit);
        message_queue_push(&peer->outbox,
                           &(Message){.kind = MESSAGE_START, .payload = server->plan});
        rounds_join(server->rounds, id, peer->threads);
        console_say("actor %s joined, with %d thread%s", peer->name, peer->threads,
                    peer->threads == 1 ? "" : "s");
    }
}
