// The server's own state, shared by server.c (the thread, and the main thread's calls) and
// admission.c (the handshake, from an actor's HELLO until it joins the rounds).
#pragma once

#include "common/base/threads.h"
#include "learner/server/connections.h"
#include "learner/server/server.h"

typedef enum { PEER_ABSENT, PEER_DESCRIBING, PEER_DESCRIBED, PEER_JOINED } PeerStage;

typedef struct {
    PeerStage stage;
    int threads;
    char name[ACTOR_NAME_SIZE];
    MessageQueue outbox; // either thread adds to it; only the network thread may send
} Peer;

struct Server {
    Endpoint address;
    Connections *connections;
    pthread_t thread;
    int bell; // a file descriptor that wakes the network thread
    int expected_actors;
    double actor_timeout;
    Blob *handshake;
    const Description *resumed;
    bool allow_changed_env, env_changed;

    Monitor monitor; // guards all below
    unsigned wanted; // the events that the main thread waits for
    bool closing, failed;
    Error failure;

    bool described; // after which the description does not change
    Description description;
    int describe_failures, describe_deaths;

    Rounds *rounds; // NULL until the start
    RunShape shape;
    int hidden_size; // of each agent in a segment
    Blob *plan;
    size_t payload_limit;
    double wait_until; // for the expected actors

    Peer peers[MAX_ACTORS];
    int peer_end, joined;
};

// The network thread calls these, holding the lock.
void admission_on_hello(Server *server, int id, const Message *hello);
void admission_on_reply(Server *server, int id, const Message *message);
void admission_start_waiting(Server *server);
void admission_on_close(Server *server, int id, bool died, const char *why);
// Breaking the protocol ends the connection. The actor may greet again.
void admission_disconnect(Server *server, int id, const char *why);
