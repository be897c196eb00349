// The functions that an exported C file may need, as text in which '@' stands for its prefix. They
// are both C99 and C++11, and call no library.
#pragma once

typedef enum {
    ROUTINE_COPY,
    ROUTINE_READ_U8,
    ROUTINE_READ_F32,
    ROUTINE_STANDARDIZE,
    ROUTINE_ROUND,
    ROUTINE_WINDOW,
    ROUTINE_CONVOLVE,
    ROUTINE_POOL,
    ROUTINE_DENSE,
    ROUTINE_LAYER_NORM,
    ROUTINE_DUEL,
    ROUTINE_RELU,
    ROUTINE_TANH,
    ROUTINE_FINITE,
    ROUTINE_BEST,
    ROUTINE_BOUND,
    ROUTINES,
} CRoutine;

typedef struct {
    const char *name, *source;
} CRoutineText;

extern const CRoutineText c_routines[ROUTINES];
