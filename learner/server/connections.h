// The learner's end of every connection. It turns packets into events on numbered connections, and
// knows nothing of what the messages mean. One thread makes all these calls.
#pragma once

#include "common/wire/socket.h"

typedef enum { CONNECTION_OPENED, CONNECTION_MESSAGE, CONNECTION_CLOSED } ConnectionEventKind;

typedef struct {
    ConnectionEventKind kind;
    int id;          // below MAX_ACTORS
    Message message; // the HELLO; or any other, whose payload is yours; or just a text saying why
    bool died;       // it closed without a goodbye
} ConnectionEvent;

typedef struct Connections Connections;

// Takes the socket. A connection closes after `timeout` seconds of silence.
Connections *connections_new(Socket *socket, double timeout);
void connections_free(Connections *connections);

// One pass: wait, take events until there is none, then flush.
void connections_wait(Connections *connections, int bell);
bool connections_next(Connections *connections, ConnectionEvent *event);
void connections_flush(Connections *connections);

void connections_send(Connections *connections, int id, const Message *message);
void connections_set_limit(Connections *connections, int id, size_t payload_bytes);

// Closes the connection with a REFUSE or a GOODBYE. No event follows.
void connections_hang_up(Connections *connections, int id, MessageKind farewell, const char *why);

// Says this to every actor, and waits a moment for them to hang up.
void connections_close_all(Connections *connections, MessageKind farewell, const char *why);
