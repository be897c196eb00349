// Where the learner listens, from --listen, --keys and --insecure, and how others get there.
#pragma once

#include "common/config/options.h"
#include "common/wire/endpoint.h"

// The endpoint borrows `keys`. An address that other machines can reach needs keys or --insecure.
bool address_read(Endpoint *endpoint, Keys *keys, const Arguments *arguments, Error *err);

// Prints the command that starts an actor. `bound` is the address with its real port.
void address_announce(const Endpoint *endpoint, const char *bound, int local_actors);

// For --healthcheck. It returns, or ends the process with status 1, within two seconds.
bool address_check_health(const Arguments *arguments, Error *err);
