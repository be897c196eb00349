// A client for the live page, on loopback.
#pragma once

#include "common/base/buffer.h"

int http_port_in(const char *text); // of the first http://127.0.0.1:PORT/

// Connects and sends the text as it is. The caller closes the result.
int http_send(int port, const char *request);

// The whole answer, with its headers. Good until the next call.
const char *http_ask(int port, const char *request);

// The body of an answer that must have status 200. Good until the next call.
const char *http_get(int port, const char *path);
