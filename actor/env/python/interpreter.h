// A child process that runs tools/python/rondo_bridge. Calls and replies go through a mailbox,
// their payloads over a socket, and the arrays of a step lie in shared memory. It cannot outlive
// this process, nor can what it starts.
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <sys/types.h>

#include "actor/env/python/mailbox.h"
#include "common/base/files.h"

typedef struct {
    const char *module, *text;
} PythonSource;

extern const PythonSource python_sources[]; // the package, compiled in; ends with NULLs

// link.py has the same numbers.
typedef enum {
    CALL_DESCRIBE,
    CALL_CREATE,
    CALL_DESTROY,
    CALL_RESET,
    CALL_STEP,
    CALL_SAVE,
    CALL_LOAD,
    CALL_DRAW,
    CALL_MEASURE,
    CALL_COMPARE,
} PythonCall;

typedef struct {
    pthread_mutex_t lock; // for the users to hold, over a call and their use of the memory
    pid_t pid;            // 0 while there is no child
    uint64_t lives;       // counts the children, so that a vector can tell that its own has gone
    int timeout;
    int socket, lifeline, memory;
    size_t memory_bytes;
    Mailboxes *mailboxes;
    Polling polling;
    Buffer reply; // to the last call
} Interpreter;

// A child is killed if one call of an environment takes `timeout` seconds; 0 is no limit.
Interpreter *interpreter_new(int timeout);
void interpreter_free(Interpreter *self);

// The program that --python names, or the active Python if that is NULL. It may be a bare name.
Path interpreter_program(const char *given);

// Starts a child, unless there is a live one. `program` is NULL for the active Python.
bool interpreter_ensure(Interpreter *self, const char *program, Error *err);

// Maps the start of the shared memory, which grows if it must, and begins with the Mailboxes.
// Release it with munmap.
void *interpreter_map(Interpreter *self, size_t bytes, Error *err);

// A failure is the child's own account of an exception, or else says how it ended.
bool interpreter_send(Interpreter *self, PythonCall call, uint32_t vector, const void *payload,
                      size_t bytes, Error *err);
bool interpreter_send_json(Interpreter *self, PythonCall call, uint32_t vector, const json_t *json,
                           Error *err);
bool interpreter_await(Interpreter *self, Error *err);
