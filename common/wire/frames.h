// What the users of ZeroMQ's sockets in this directory share. Nothing here blocks.
#pragma once

#include <zmq.h>

#include "common/base/blob.h"

bool option_set(void *zmq, int option, int value);
bool frame_receive(void *zmq, zmq_msg_t *frame);
// Given an owner, a large frame is not copied, so one buffer serves every actor.
bool frame_send(void *zmq, const void *data, size_t bytes, Blob *owner, bool more);

// These two take NULL. Ending a context waits for the sockets' linger.
void close_after(void *zmq, double linger);
void context_end(void *context);
