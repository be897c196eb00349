// Announces each call and each reply through shared memory, which is quicker than the socket.
// Waking a process on another core takes longer than a step of most environments. So while cores
// are spare, each side polls its mailbox. While they are not, both sleep, and take turns on one
// core. mailbox.py is the other side.
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#define MAILBOX_SEE_SOCKET UINT32_MAX // the kind that stands for a message with a payload
enum { MAILBOX_WAITS_PER_SECOND = 100 };

// A semaphore, since that is an atomic operation that Python can reach too.
typedef struct {
    _Alignas(128) sem_t full;
    _Alignas(32) uint32_t kind;
    uint32_t vector, polls; // of a call: whether the child should poll for the next
    uint32_t core,
        delay; // of a reply: the child's, and the microseconds that other work has just had it
} Mailbox;

// At the start of the shared memory.
typedef struct {
    Mailbox calls, replies;
} Mailboxes;

// The parent's record of how best to wait. Starts as {0}.
typedef struct {
    bool polls, child_is_quick;
    double called_at, replied_at;
    double pause, paused_until, next_move;
} Polling;

void mailboxes_init(Mailboxes *boxes);

void mailboxes_call(Mailboxes *boxes, Polling *polling, uint32_t kind, uint32_t vector);

// Returns whether the reply has come within one wait.
bool mailboxes_await(Mailboxes *boxes, Polling *polling);
