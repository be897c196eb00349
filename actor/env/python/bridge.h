// What the parts of the bridge share.
#pragma once

#include "actor/env/env.h"
#include "actor/env/python/interpreter.h"

typedef struct Seat Seat;

typedef struct {
    const char *program;
    int timeout;
    json_t *request; // the name and the keyword arguments
    RondoSpec spec;
    bool copies;         // it has rondo_save and rondo_load
    uint32_t kept_steps; // otherwise: the longest episode that can be replayed
    char notes[256];

    pthread_mutex_t lock; // guards the seats
    Seat *seats;
} Bridge;

// The calling thread's interpreter, which may have no child yet. A vector stays with the one that
// made it, whichever thread steps it later.
Interpreter *bridge_interpreter(Bridge *bridge);

// Asks Python what the environment is like, and fills in the rest of the bridge.
bool bridge_describe(Bridge *bridge, bool draws, Error *err);

// Sets the functions from `create` to `draw`.
void bridge_set_vector_functions(RondoEnv *env);

// For the functions of a RondoEnv.
int bridge_result(bool ok, const Error *err, RondoWhy *why);
