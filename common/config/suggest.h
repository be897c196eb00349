// "Did you mean ...?": offer it each known name, then ask for the nearest.
#pragma once

#include "common/config/config.h"

// Starts as {.given = word}.
typedef struct {
    const char *given;
    char nearest[CONFIG_KEY_SIZE]; // "" until a name has been offered
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);

// Whether a typo would explain the difference.
bool suggestion_is_close(const Suggestion *suggestion);
