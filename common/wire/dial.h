// Reaching a learner, and telling one that is not there yet from one that will never answer.
#pragma once

#include "common/wire/socket.h"

// Returns a socket whose handshake is done. It waits up to `seconds`, and says now and then what is
// wrong, or until a signal comes (signals_catch, with this bell). Keys that do not fit are bad
// input.
Socket *dial(const Endpoint *endpoint, int bell, double seconds, Error *err);

// Whether a learner's network thread answers in time. It does not take the caller for an actor.
bool dial_check(const Endpoint *endpoint, double seconds, Error *err);
