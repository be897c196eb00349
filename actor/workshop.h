// An actor's threads and the work that they share, for one connection. The learner's messages go
// in and the replies come out; there is no socket inside. One thread makes all these calls.
#pragma once

#include "actor/env/plugin.h"
#include "common/compute/device.h"
#include "common/wire/message.h"

typedef struct {
    int threads;
    Isa isa;
    bool compress;              // segments, where that pays
    int bell;                   // rung when there is a reply
    const AllowedEnvs *allowed; // may be NULL
} WorkshopSetup;

typedef struct Workshop Workshop;

Workshop *workshop_open(const WorkshopSetup *setup, Error *err);

// Asks the threads to stop after their present jobs, and says whether they all have.
bool workshop_stop(Workshop *workshop);
void workshop_close(Workshop *workshop); // once it has stopped

// Fails if the message breaks the protocol.
bool workshop_receive(Workshop *workshop, const Message *message, Error *err);
bool workshop_next_reply(Workshop *workshop, Message *reply); // its payload is yours

// The watchdog. If a call of the environment has lasted too long, fills in the report. That thread
// can never be stopped, so the process must start again.
bool workshop_is_stuck(Workshop *workshop, Message *report, double now);
