// What the parts of the bridge share.
#pragma once

#include "actor/env/env.h"
#include "actor/env/python/interpreter.h"
#include "actor/env/python/python.h"

typedef struct Seat Seat;

typedef struct {
    const char *program;
    int timeout;
    json_t *request; // the name, the keyword arguments, and whether it draws
    PythonTraits traits;
    RondoSpec spec;
    bool copies;         // by rondo_save and rondo_load, or as MuJoCo's state
    uint32_t kept_steps; // otherwise: the most actions of an episode that can be replayed
    char seeding[16];    // of a vector environment that can serve a shard, as in lockstep.py; or ""
    char notes[1024];

    pthread_mutex_t lock; // guards the seats
    Seat *seats;
} Bridge;

// The calling thread's interpreter, which may have no child yet. A vector stays with the one that
// made it, whichever thread steps it later.
Interpreter *bridge_interpreter(Bridge *bridge);

// Asks Python what the environment is like, and fills in the rest of the bridge.
bool bridge_describe(Bridge *bridge, Error *err);
void bridge_read_description(Bridge *bridge, const json_t *answer); // the second half of that

// Sets the functions from `create` to `draw`.
void bridge_set_vector_functions(RondoEnv *env);

// For the functions of a RondoEnv.
int bridge_result(bool ok, const Error *err, RondoWhy *why);
