// The learner's end of every connection. It turns packets into events on numbered lines, and knows
// nothing of what the messages mean. One thread makes all these calls.
#pragma once

#include "common/wire/socket.h"

typedef enum { LINE_OPENED, LINE_MESSAGE, LINE_CLOSED } LineEventKind;

typedef struct {
    LineEventKind kind;
    int line;        // below MAX_ACTORS
    Message message; // the HELLO; or any other, whose payload is yours; or just a text saying why
    bool died;       // it closed without a goodbye
} LineEvent;

typedef struct Switchboard Switchboard;

// Takes the socket. A line closes after `timeout` seconds of silence.
Switchboard *switchboard_new(Socket *socket, double timeout);
void switchboard_free(Switchboard *board);

// One pass: wait, take events until there is none, then flush.
void switchboard_wait(Switchboard *board, int bell);
bool switchboard_next(Switchboard *board, LineEvent *event);
void switchboard_flush(Switchboard *board);

void switchboard_send(Switchboard *board, int line, const Message *message);
void switchboard_set_limit(Switchboard *board, int line, size_t payload_bytes);

// Closes the line with a REFUSE or a GOODBYE. No event follows.
void switchboard_hang_up(Switchboard *board, int line, MessageKind farewell, const char *why);

// Says this to every actor, and waits a moment for them to hang up.
void switchboard_part(Switchboard *board, MessageKind farewell, const char *why);
