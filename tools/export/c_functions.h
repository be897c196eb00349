// The functions that an exported C file may need, as text in which '@' stands for its prefix. They
// are both C99 and C++11, and call no library.
#pragma once

enum { C_FUNCTIONS = 17 };

typedef struct {
    const char *name, *source;
} CFunction;

extern const CFunction c_functions[C_FUNCTIONS];
