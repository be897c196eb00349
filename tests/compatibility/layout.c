// Every constant and member of env.h, as a compiler sees them. Built against two headers, it shows
// whether a plug-in's binary suits both. Only a struct with a `size` may grow.
#include <rondo/env.h>

typedef struct {
    const char *name; // NULL ends the table
    size_t value, bytes;
} LayoutRow;

// clang-format off
#define CONSTANT(name) {#name, name, 0}
#define MEMBER(type, name) {#type "." #name, offsetof(type, name), sizeof(((type *)0)->name)}

// NOLINTBEGIN(bugprone-sizeof-expression): some members are pointers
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
    CONSTANT(sizeof(RondoOption)), MEMBER(RondoOption, name), MEMBER(RondoOption, type),
    MEMBER(RondoOption, initial), MEMBER(RondoOption, help), MEMBER(RondoOption, min),
    MEMBER(RondoOption, max), MEMBER(RondoOption, choices),
    CONSTANT(sizeof(RondoValue)), MEMBER(RondoValue, name), MEMBER(RondoValue, text),
    MEMBER(RondoValue, number),
    CONSTANT(sizeof(RondoFile)), MEMBER(RondoFile, option), MEMBER(RondoFile, name),
    MEMBER(RondoFile, data), MEMBER(RondoFile, bytes),
    MEMBER(RondoSetup, size), MEMBER(RondoSetup, value_count), MEMBER(RondoSetup, file_count),
    MEMBER(RondoSetup, values), MEMBER(RondoSetup, files), MEMBER(RondoSetup, env),
    CONSTANT(sizeof(RondoField)), MEMBER(RondoField, name), MEMBER(RondoField, type),
    MEMBER(RondoField, rank), MEMBER(RondoField, shape), MEMBER(RondoField, history),
    MEMBER(RondoField, low), MEMBER(RondoField, high),
    CONSTANT(sizeof(RondoActions)), MEMBER(RondoActions, kind), MEMBER(RondoActions, count),
    MEMBER(RondoActions, choices), MEMBER(RondoActions, masked), MEMBER(RondoActions, low),
    MEMBER(RondoActions, high),
    MEMBER(RondoSpec, size), MEMBER(RondoSpec, flags), MEMBER(RondoSpec, agents),
    MEMBER(RondoSpec, field_count), MEMBER(RondoSpec, figure_count), MEMBER(RondoSpec, fields),
    MEMBER(RondoSpec, actions), MEMBER(RondoSpec, figures), MEMBER(RondoSpec, state_bytes),
    MEMBER(RondoSpec, notes), MEMBER(RondoSpec, resolved), MEMBER(RondoSpec, resolved_count),
    MEMBER(RondoStep, size), MEMBER(RondoStep, frames), MEMBER(RondoStep, status),
    MEMBER(RondoStep, reward), MEMBER(RondoStep, mask), MEMBER(RondoStep, figures),
    CONSTANT(sizeof(RondoImage)), MEMBER(RondoImage, width), MEMBER(RondoImage, height),
    MEMBER(RondoImage, pixels),
    CONSTANT(sizeof(RondoWhy)), MEMBER(RondoWhy, text),
    MEMBER(RondoEnv, version), MEMBER(RondoEnv, size), MEMBER(RondoEnv, name),
    MEMBER(RondoEnv, summary), MEMBER(RondoEnv, options), MEMBER(RondoEnv, open),
    MEMBER(RondoEnv, close), MEMBER(RondoEnv, create), MEMBER(RondoEnv, destroy),
    MEMBER(RondoEnv, reset), MEMBER(RondoEnv, step), MEMBER(RondoEnv, save), MEMBER(RondoEnv, load),
    MEMBER(RondoEnv, draw),
    {0},
};
// NOLINTEND(bugprone-sizeof-expression)
