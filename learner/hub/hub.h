// The learner's network thread. It admits actors, and receives, checks and sorts their segments
// while the main thread trains. The main thread makes these calls.
#pragma once

#include "common/wire/endpoint.h"
#include "learner/rounds/rounds.h"

typedef struct {
    Endpoint endpoint;
    double actor_timeout;
    int expected_actors; // the first leases wait a moment for this many
    const Briefing *briefing;
    const Description *resumed; // what the environment must be, or NULL; outlives the hub
} HubSetup;

typedef struct Hub Hub;

// Reads the data files, and then listens.
Hub *hub_open(const HubSetup *setup, Error *err);
// Dismisses the actors if the run is `finished`. Otherwise they wait for the next learner.
void hub_close(Hub *hub, bool finished);
const char *hub_address(const Hub *hub);
size_t hub_briefing_bytes(const Hub *hub); // with the data files

typedef enum { HUB_DESCRIPTION = 1, HUB_ROUND = 2, HUB_SCORES = 4, HUB_FAILURE = 8 } HubNews;

// Waits up to `seconds` for a failure or any of the `wanted` news, and returns all that there is.
unsigned hub_await(Hub *hub, unsigned wanted, double seconds);
bool hub_check(Hub *hub, Error *err); // false, with the cause, after a failure
// If a poisoned job is the failure, writes it to `path` and adds to `err` how to run it again.
void hub_save_poison(Hub *hub, const char *path, Error *err);

// The first actor's, once there is one. Every other must match it. It lasts as long as the hub.
const Description *hub_description(Hub *hub);

// Starts the rounds. The hub fills in the rest of `setup`. `versions` are those that the first
// round needs, oldest first.
void hub_start(Hub *hub, const RunPlan *plan, RoundsSetup setup, const Version *versions,
               int count);

// As in rounds.h.
void hub_publish(Hub *hub, const Version *version, double learn_seconds);
bool hub_take(Hub *hub, Delivery *deliveries);
void hub_evaluate(Hub *hub, const Version *version);
Blob *hub_take_scores(Hub *hub);
RoundsStatus hub_status(Hub *hub);

enum { ACTOR_NAME_SIZE = 96 };

typedef struct {
    int line; // no other actor has it at the same time
    char name[ACTOR_NAME_SIZE];
    ActorWork work;
} ActorStatus;

// Those that have joined. Returns how many.
int hub_list_actors(Hub *hub, ActorStatus out[MAX_ACTORS]);
