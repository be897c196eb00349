// What an environment shows and takes. The learner links no environment, and knows only this.
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <string.h>

#include "common/base/error.h"

enum {
    SPACES_NAME_SIZE = 32,
    SPACES_MAX_RANK = 4,
    SPACES_MAX_FIELDS = 16,
    SPACES_MAX_HISTORY = 1024,
    SPACES_MAX_ACTIONS = 64,
    SPACES_MAX_AGENTS = 64,
    SPACES_MAX_METRICS = 16,
    SPACES_MAX_CHOICES = 1 << 16,     // over all parts of an action
    SPACES_MAX_OBSERVATION = 1 << 24, // numbers, over all fields and their histories
};

typedef enum { FIELD_U8, FIELD_F32 } FieldType;

// One part of an observation: its last `history` frames, oldest first.
typedef struct {
    char name[SPACES_NAME_SIZE];
    FieldType type;
    int rank, shape[SPACES_MAX_RANK]; // of one frame
    int history;
    float low, high; // a network sees u8 values divided by `high`
} Field;

// An action is `count` numbers: int32_t choices, or bounded floats.
typedef struct {
    bool continuous, masked;
    int count;
    int choices[SPACES_MAX_ACTIONS];
    float low[SPACES_MAX_ACTIONS], high[SPACES_MAX_ACTIONS];
} ActionSpace;

typedef struct {
    int agents, field_count, metric_count;
    Field fields[SPACES_MAX_FIELDS];
    ActionSpace actions;
    char metrics[SPACES_MAX_METRICS][SPACES_NAME_SIZE];
} Spaces;

int field_frame_size(const Field *field); // numbers in one frame
int field_frame_bytes(const Field *field);
int spaces_observation_size(const Spaces *spaces); // numbers in one observation
int spaces_longest_history(const Spaces *spaces);
int spaces_choice_count(const Spaces *spaces); // over all parts; 0 if continuous

// Whether a mask allows some choice in each part of an action.
static inline bool mask_is_playable(const uint8_t *mask, const ActionSpace *actions) {
    for (int part = 0; part < actions->count; part++) {
        if (!memchr(mask, 1, (size_t)actions->choices[part])) return false;
        mask += actions->choices[part];
    }
    return true;
}

// Checks every limit above, and that names are letters, digits and '_'. A fault is bad input.
bool spaces_check(const Spaces *spaces, Error *err);

json_t *spaces_to_json(const Spaces *spaces);
// Checks what it reads, since the JSON comes from a file or a peer.
bool spaces_from_json(Spaces *spaces, const json_t *json, Error *err);

// Whether a policy for `wanted` can act in `found`. If not, the error names the first difference.
// The number of agents and the metrics may differ.
bool spaces_match(const Spaces *wanted, const Spaces *found, Error *err);
