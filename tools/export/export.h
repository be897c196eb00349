// A policy as a function from raw observations to greedy actions, for use outside Rondo.
#pragma once

#include "actor/env/trading/trading.h"
#include "common/policy/policy_file.h"

enum { PORT_NAME_SIZE = 2 * SPACES_NAME_SIZE, PORT_MAX_RANK = SPACES_MAX_RANK + 1 };

typedef enum { PORT_U8, PORT_F32, PORT_CHOICE } PortType;

// An input or an output of that function, for one observation.
typedef struct {
    char name[PORT_NAME_SIZE];
    PortType type;
    int rank, shape[PORT_MAX_RANK];
} Port;

// What `trading` does to a frame before a policy sees it: scaling_apply for the market's features,
// and less for the account's values, which are not rounded.
typedef struct {
    float mean[TRADING_FRAME], scale[TRADING_FRAME];
} FrameScaling;

typedef struct {
    const PolicyFile *policy;
    Port fields[SPACES_MAX_FIELDS];
    Port mask; // if actions are masked
    Port action, outputs;
    bool scales_frames; // of its one field
    FrameScaling scaling;
} Export;

// Borrows the policy.
bool export_plan(Export *plan, const PolicyFile *policy, Error *err);

int port_size(const Port *port);

// Lines that say what goes in and what comes out. They are plain ASCII, and safe in a C comment.
// `choice_type` names the type of a discrete action.
void export_describe(Buffer *out, const Export *plan, const char *choice_type, bool batched);

void export_onnx(Buffer *out, const Export *plan);

// Compilers take minutes and gigabytes well before this.
enum { EXPORT_C_MAX_WEIGHTS = 1 << 24 };

// Every name in the file starts with `prefix`. A bad one is bad input, as are too many weights.
bool export_c(Buffer *out, const Export *plan, const char *prefix, Error *err);
