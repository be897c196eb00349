// The learner's network thread. It admits actors, and receives, checks and sorts their segments
// while the main thread trains. The main thread makes these calls.
#pragma once

#include "common/wire/endpoint.h"
#include "learner/rounds/rounds.h"

typedef struct {
    Endpoint endpoint;
    double actor_timeout;
    int expected_actors; // the first leases wait a moment for this many
    const Handshake *handshake;
    const Description *resumed; // what the environment must be, or NULL; outlives the server
    bool allow_changed_env;     // its code may differ from that
} ServerSetup;

typedef struct Server Server;

// Reads the data files, and then listens.
Server *server_open(const ServerSetup *setup, Error *err);
// Dismisses the actors if the run is `finished`. Otherwise they wait for the next learner.
void server_close(Server *server, bool finished);
const char *server_address(const Server *server);
size_t server_handshake_bytes(const Server *server); // with the data files

typedef enum {
    SERVER_DESCRIPTION = 1,
    SERVER_ROUND = 2,
    SERVER_SCORES = 4,
    SERVER_FAILURE = 8
} ServerEvents;

// Waits up to `seconds` for a failure or any of the `wanted` events, and returns all that there is.
unsigned server_await(Server *server, unsigned wanted, double seconds);
bool server_has_peers(Server *server);         // whether an actor is connected, joined or not
bool server_check(Server *server, Error *err); // false, with the cause, after a failure
// If the failure is a poison job (one that fails or kills its actor at every attempt), writes that
// job to `path` and adds to `err` how to run it again.
void server_save_poison(Server *server, const char *path, Error *err);

// The first actor's, once there is one. Every other must match it. It lasts as long as the server.
const Description *server_description(Server *server);
bool server_env_changed(Server *server); // whether that needed allow_changed_env

// Starts the rounds. The server fills in the rest of `setup`. `versions` are those that the first
// round needs, oldest first.
void server_start(Server *server, const RunPlan *plan, RoundsSetup setup, const Version *versions,
                  int count);

// Each calls the function of the same name in rounds.h, under the lock. server_take gives the next
// round's segments, one for each shard, once all have arrived.
void server_publish(Server *server, const Version *version, double learn_seconds);
bool server_take(Server *server, Delivery *deliveries);
void server_evaluate(Server *server, const Version *version);
Blob *server_take_scores(Server *server);
RoundsStatus server_status(Server *server);

enum { ACTOR_NAME_SIZE = 96 };

typedef struct {
    int id; // no other actor has it at the same time
    char name[ACTOR_NAME_SIZE];
    ActorWork work;
} ActorStatus;

// Those that have joined. Returns how many.
int server_list_actors(Server *server, ActorStatus out[MAX_ACTORS]);
