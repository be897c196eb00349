// The live page's server: /, /data.json, /metrics and /healthz, from one thread of its own. It only
// reads, and the training thread never waits for it.
#pragma once

#include "learner/dashboard/status.h"

// The most that it takes: a copy of the largest answer for each connection, and one in the making.
enum { PAGE_CONNECTIONS = 16, PAGE_MEMORY_BYTES = 16000000 };

typedef struct Page Page;

// `address` is as in listener.h. Until page_begin, the run is shown as starting. On loopback, other
// users get only /healthz, and /metrics if `address` is given, unless the page is `insecure`.
Page *page_open(const char *address, bool insecure, Error *err);
void page_close(Page *page);
const char *page_url(const Page *page);
bool page_is_private(const Page *page); // only this user can read it

// Copies both. Call it once, and then page_post as the run goes on.
void page_begin(Page *page, const RunFacts *facts, const Status *status);
// Does nothing if the server is just then reading the one before.
void page_post(Page *page, const Status *status);
