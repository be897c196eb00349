// The structs of a checkpoint that are likely to grow, stored member by member. Their layout in
// memory is free to change; the order in fields.c is the format.
#pragma once

#include "learner/report/ledger.h"

void exploration_encode(Buffer *out, const Exploration *exploration);
bool exploration_decode(Exploration *exploration, Reader *reader);

void ledger_encode(Buffer *out, const Ledger *ledger);
bool ledger_decode(Ledger *ledger, Reader *reader); // true only for one that is safe to use
