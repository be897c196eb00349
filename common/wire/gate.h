// CURVE for a ZeroMQ socket. The learner's gate is its ZAP handler (ZeroMQ RFC 27), which ZeroMQ
// asks about each peer that has proved that it holds a key. Without keys it asks about every peer.
#pragma once

#include "common/wire/keys.h"

// Call these before the socket binds or connects. The first returns the gate, a socket to poll and
// to close; its `keys` may be NULL. Both set errno if they fail.
void *gate_open(void *context, void *router, const Keys *keys);
bool gate_present_keys(void *dealer, const Keys *keys);

typedef enum { GATE_IDLE, GATE_ADMITTED, GATE_REFUSED } GateResult;

// Answers one waiting request.
GateResult gate_answer(void *gate, const Keys *keys, Error *why);

// For a gate without keys: whether a request waits, and the answer to it. A peer that is not
// admitted may try again.
bool gate_is_asked(void *gate);
void gate_decide(void *gate, bool admit);

// Statuses of RFC 27, as a refused peer gets them.
enum { GATE_ALLOWED = 200, GATE_UNLISTED = 400, GATE_UNDECIDED = 500 };
