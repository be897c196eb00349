// A way for a short message past the socket, through shared memory. Waking a process that sleeps on
// another core takes longer than a step of most environments, so a receiver that expects a message
// soon opens its mailbox and polls it. A mailbox takes one message for each opening, and all others
// go over the socket. mailbox.py is the other side.
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#define MAILBOX_SEE_SOCKET UINT32_MAX // the kind that stands for a message with a payload

// Semaphores, since they are the atomic operations that Python can reach too.
typedef struct {
    _Alignas(128) sem_t open; // whoever takes it first decides: the sender fills the mailbox, or
    _Alignas(32) sem_t full;  // the receiver closes it
    _Alignas(32) uint32_t kind;
    uint32_t vector;
} Mailbox;

// At the start of the shared memory.
typedef struct {
    Mailbox calls, replies;
} Mailboxes;

// The parent's record of whether polling pays. Starts as {0}.
typedef struct {
    bool is_open, was_quick;
    double called_at, paused_until;
} Polling;

void mailboxes_init(Mailboxes *boxes);

// Returns whether the child was polling, and so has the call.
bool mailboxes_call(Mailboxes *boxes, Polling *polling, uint32_t kind, uint32_t vector);

// The kind of the child's first message since the call, or MAILBOX_SEE_SOCKET.
uint32_t mailboxes_poll(Mailboxes *boxes, Polling *polling, int socket);

// Follows each reply, however it came.
void polling_note_reply(Polling *polling);
