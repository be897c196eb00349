// Every constant and field of env.h, as a compiler sees them. Built against two headers, it shows
// whether a plug-in's binary suits both. Only a struct with a `size` may grow.
#include <rondo/env.h>

typedef struct {
    const char *name; // NULL ends the table
    size_t value, bytes;
} LayoutRow;

// clang-format off
#define CONSTANT(name) {#name, name, 0}
#define FIELD(type, name) {#type "." #name, offsetof(type, name), sizeof(((type *)0)->name)}

// NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers
const LayoutRow layout[] = {
    CONSTANT(RONDO_ENV_VERSION), CONSTANT(RONDO_NAME_SIZE), CONSTANT(RONDO_MAX_RANK),
    CONSTANT(RONDO_MAX_FIELDS), CONSTANT(RONDO_MAX_HISTORY), CONSTANT(RONDO_MAX_ACTIONS),
    CONSTANT(RONDO_MAX_AGENTS), CONSTANT(RONDO_MAX_FIGURES), CONSTANT(RONDO_OPTION_INT),
    CONSTANT(RONDO_OPTION_REAL), CONSTANT(RONDO_OPTION_BOOL), CONSTANT(RONDO_OPTION_CHOICE),
    CONSTANT(RONDO_OPTION_TEXT), CONSTANT(RONDO_U8), CONSTANT(RONDO_F32), CONSTANT(RONDO_DISCRETE),
    CONSTANT(RONDO_CONTINUOUS), CONSTANT(RONDO_COSTLY_LOAD), CONSTANT(RONDO_UNREPEATABLE),
    CONSTANT(RONDO_TRAINING), CONSTANT(RONDO_VALIDATION), CONSTANT(RONDO_TEST),
    CONSTANT(RONDO_IDLE), CONSTANT(RONDO_ACTS), CONSTANT(RONDO_TERMINATED),
    CONSTANT(RONDO_TRUNCATED), CONSTANT(RONDO_OK), CONSTANT(RONDO_FAILED), CONSTANT(RONDO_LOST),
    CONSTANT(sizeof(RondoOption)), FIELD(RondoOption, name), FIELD(RondoOption, type),
    FIELD(RondoOption, initial), FIELD(RondoOption, help), FIELD(RondoOption, min),
    FIELD(RondoOption, max), FIELD(RondoOption, choices),
    CONSTANT(sizeof(RondoValue)), FIELD(RondoValue, name), FIELD(RondoValue, text),
    FIELD(RondoValue, number),
    CONSTANT(sizeof(RondoFile)), FIELD(RondoFile, option), FIELD(RondoFile, name),
    FIELD(RondoFile, data), FIELD(RondoFile, bytes),
    FIELD(RondoSetup, size), FIELD(RondoSetup, value_count), FIELD(RondoSetup, file_count),
    FIELD(RondoSetup, values), FIELD(RondoSetup, files), FIELD(RondoSetup, env),
    CONSTANT(sizeof(RondoField)), FIELD(RondoField, name), FIELD(RondoField, type),
    FIELD(RondoField, rank), FIELD(RondoField, shape), FIELD(RondoField, history),
    FIELD(RondoField, low), FIELD(RondoField, high),
    CONSTANT(sizeof(RondoActions)), FIELD(RondoActions, kind), FIELD(RondoActions, count),
    FIELD(RondoActions, choices), FIELD(RondoActions, masked), FIELD(RondoActions, low),
    FIELD(RondoActions, high),
    FIELD(RondoSpec, size), FIELD(RondoSpec, flags), FIELD(RondoSpec, agents),
    FIELD(RondoSpec, field_count), FIELD(RondoSpec, figure_count), FIELD(RondoSpec, fields),
    FIELD(RondoSpec, actions), FIELD(RondoSpec, figures), FIELD(RondoSpec, state_bytes),
    FIELD(RondoSpec, notes), FIELD(RondoSpec, resolved), FIELD(RondoSpec, resolved_count),
    FIELD(RondoStep, size), FIELD(RondoStep, frames), FIELD(RondoStep, status),
    FIELD(RondoStep, reward), FIELD(RondoStep, mask), FIELD(RondoStep, figures),
    CONSTANT(sizeof(RondoImage)), FIELD(RondoImage, width), FIELD(RondoImage, height),
    FIELD(RondoImage, pixels),
    CONSTANT(sizeof(RondoWhy)), FIELD(RondoWhy, text),
    FIELD(RondoEnv, version), FIELD(RondoEnv, size), FIELD(RondoEnv, name),
    FIELD(RondoEnv, summary), FIELD(RondoEnv, options), FIELD(RondoEnv, open),
    FIELD(RondoEnv, close), FIELD(RondoEnv, create), FIELD(RondoEnv, destroy),
    FIELD(RondoEnv, reset), FIELD(RondoEnv, step), FIELD(RondoEnv, save), FIELD(RondoEnv, load),
    FIELD(RondoEnv, draw),
    {0},
};
// NOLINTEND(bugprone-sizeof-expression)
