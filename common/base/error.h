// Bad input returns an Error; a broken invariant aborts. Nothing from a file or a peer may reach a
// CHECK.
#pragma once

#include "common/base/portable.h"

C_API_BEGIN

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2 };

typedef struct {
    int status;      // the exit status that this error deserves
    char text[1024]; // one line, with no full stop
} Error;

// The arguments may include err->text, to add context to an earlier error.
void error_set(Error *err, int status, const char *format, ...) PRINTF_LIKE(3, 4);

// Puts "context: " before the message.
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

// Prints "program: message" on standard error and returns the exit status.
int error_report(const Error *err, const char *program);

// Each is false, so that a function can end with `return failure(err, ...)`.
#define failure(err, ...) (error_set((err), EXIT_FAILED, __VA_ARGS__), false)
#define bad_input(err, ...) (error_set((err), EXIT_BAD_INPUT, __VA_ARGS__), false)
#define failure_in(err, ...) (error_prefix((err), __VA_ARGS__), false)

__attribute__((noreturn)) void check_failed(const char *condition, const char *file, int line);

// Always evaluated, in every build.
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

C_API_END
