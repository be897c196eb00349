// The hub's own state, shared by hub.c (the thread, and the main thread's calls) and admission.c
// (an actor's way from its greeting to the rounds).
#pragma once

#include "common/base/threads.h"
#include "learner/hub/hub.h"
#include "learner/hub/switchboard.h"

typedef enum { PEER_ABSENT, PEER_DESCRIBING, PEER_DESCRIBED, PEER_JOINED } PeerStage;

typedef struct {
    PeerStage stage;
    int threads;
    char name[ACTOR_NAME_SIZE];
    MessageQueue outbox; // either thread adds to it; only the network thread may send
} Peer;

struct Hub {
    Endpoint address;
    Switchboard *board;
    pthread_t thread;
    int bell, expected_actors;
    double actor_timeout;
    Blob *briefing;
    const Description *resumed;

    Monitor monitor; // guards all below
    unsigned wanted; // the news that the main thread waits for
    bool closing, failed;
    Error failure;

    bool described; // after which the description does not change
    Description description;
    int describe_failures, describe_deaths;

    Rounds *rounds; // NULL until the start
    RunShape shape;
    Blob *plan;
    size_t payload_limit;
    double patient_until; // for the expected actors

    Peer peers[MAX_ACTORS];
    int peer_end, joined;
};

// The network thread calls these, holding the lock.
void admission_greet(Hub *hub, int line, const Message *hello);
void admission_examine(Hub *hub, int line, const Message *message);
void admission_start_waiting(Hub *hub);
void admission_forget(Hub *hub, int line, bool died, const char *why);
// Breaking the protocol ends the connection. The actor may greet again.
void admission_expel(Hub *hub, int line, const char *why);
