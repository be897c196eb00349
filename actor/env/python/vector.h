// A vector of environments in a Python child.
#pragma once

#include "actor/env/python/bridge.h"

enum { TRAIL_MAX_BYTES = 256 << 10 }; // of one episode's actions

// An open episode is saved as this and its actions, unless the environment can be copied.
typedef struct {
    uint64_t seed;
    uint64_t digest; // of all that the episode has shown, to tell whether a replay is the same
    uint64_t steps;  // of all agents; past kept_steps, no actions are kept and the episode is lost
} TrailHead;

typedef struct {
    TrailHead head;
    Buffer actions; // only of the agents that were to act
    uint64_t due;   // a bit for each agent that acts next
} Trail;

// An environment's next episode: see python_announce_seed.
typedef struct {
    bool announced, begun;
    bool late; // the reset has left it idle
    uint64_t announced_seed, begun_seed;
} NextEpisode;

// Offsets in the shared memory. `chosen`, `seeds` and `metrics` have a row for each environment,
// and the others one for each of its agents.
typedef struct {
    size_t chosen, seeds, actions;                                  // to Python
    size_t status, reward, mask, metrics, frames[RONDO_MAX_FIELDS]; // from it
    size_t ahead; // added to those, for the first outcome of an episode that a step has begun
    size_t bytes;
} SharedLayout;

typedef struct {
    const Bridge *bridge;
    Interpreter *python;
    uint64_t life; // of the child that holds it
    uint32_t number, count, agents;
    bool whole; // one Gymnasium vector environment: see whole_vector.py
    size_t action_bytes, mask_bytes, frame_bytes[RONDO_MAX_FIELDS]; // of a row
    SharedLayout at;
    uint8_t *shared;   // the interpreter's vectors take turns with it
    NextEpisode *next; // [count]
    uint8_t *ahead;    // a private copy of those first outcomes, with the same offsets
    Trail *trails;     // [count]  NULL if none are needed
} PythonVector;

// The caller holds the interpreter's lock for all of these.
bool python_vector_call(PythonVector *self, PythonCall call, const void *payload, size_t bytes,
                        Error *err);

// These two leave their outcomes in the shared memory, and bring the trails up to date.
bool python_vector_reset(PythonVector *self, const uint8_t *chosen, const uint64_t *seeds,
                         Error *err);
bool python_vector_step(PythonVector *self, const uint8_t *chosen, const void *actions, Error *err);

bool python_vector_save(PythonVector *self, void *state, size_t *bytes, Error *err);
bool python_vector_load(PythonVector *self, bool *lost, const void *state, size_t bytes,
                        Error *err);
