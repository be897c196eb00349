// A policy as a function from raw observations to greedy actions, for use outside Rondo.
#pragma once

#include "common/base/text.h"
#include "common/policy/policy_file.h"

enum { PORT_NAME_SIZE = 2 * SPACES_NAME_SIZE, PORT_MAX_RANK = SPACES_MAX_RANK + 1 };

typedef enum { PORT_U8, PORT_F32, PORT_CHOICE } PortType;

// An input or an output of that function, for one observation.
typedef struct {
    char name[PORT_NAME_SIZE];
    PortType type;
    int rank, shape[PORT_MAX_RANK];
} Port;

// For an environment that prepares its one field from raw numbers, as trading scales its features.
// The export then takes the raw numbers, under another name, and does that work itself.
typedef struct {
    const char *name;
    bool (*applies)(const PolicyFile *policy);
    bool (*check)(const PolicyFile *policy, Error *err);              // before `emit`
    Symbol (*emit)(Emitter *e, const PolicyFile *policy, Symbol raw); // may overwrite `raw`
    void (*describe)(Buffer *out, const PolicyFile *policy);
} InputTransform;

typedef struct {
    const PolicyFile *policy;
    Model model;                     // its tensors are the policy's weights
    const InputTransform *transform; // may be NULL
    Port fields[SPACES_MAX_FIELDS];
    Port mask; // if actions are masked
    Port action, outputs;
    Port memory, next_memory; // if the model is recurrent
} Export;

// Both borrow the policy. The second takes a model in place of the one that its spec builds.
bool export_plan(Export *plan, const PolicyFile *policy, Error *err);
bool export_plan_model(Export *plan, const PolicyFile *policy, const Model *model, Error *err);

typedef struct {
    Symbol fields[SPACES_MAX_FIELDS]; // given, as floats in the order of observation.h
    Symbol memory;                    // given if the model is recurrent; becomes the next
    Symbol outputs, greedy;           // the model's, and what Head.emit makes of them
} ExportSymbols;

// All that the formats have in common, in the order of policy_act.
void export_emit(Emitter *e, const Export *plan, ExportSymbols *symbols);

int port_size(const Port *port);

// Lines that say what goes in and what comes out. They are plain ASCII, and safe in a C comment.
// `choice_type` names the type of a discrete action.
void export_describe(Buffer *out, const Export *plan, const char *choice_type, bool batched);

// By these an earlier export is known: the model's producer_name, which follows its IR version, and
// the start of the C file.
#define EXPORT_ONNX_MARK "\x12\x05rondo"
#define EXPORT_C_MARK "// A policy for \""

void export_onnx(Buffer *out, const Export *plan);

// Compilers take minutes and gigabytes well before this.
enum { EXPORT_C_MAX_WEIGHTS = 1 << 24 };

// Every name in the file starts with `prefix`. A bad one is bad input, as are too many weights.
bool export_c(Buffer *out, const Export *plan, const char *prefix, Error *err);
