#include "learner/dashboard/page.h"

#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/peer.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "learner/dashboard/document.h"
#include "learner/dashboard/listener.h"

static const double FRESH_SECONDS = 0.5; // an answer is reused this long, however many ask
enum { IDLE_SECONDS = 5 };               // then a client that has stalled is dropped

typedef struct MHD_Response Response;
typedef struct MHD_Connection Connection;

enum { ROUTE_PAGE, ROUTE_DATA, ROUTE_METRICS, ROUTE_HEALTH, ROUTES };

struct Page {
    Listener listener;
    struct MHD_Daemon *daemon;
    bool is_private;
    bool shares_metrics; // its port was named, as for Prometheus, which has a user of its own

    pthread_mutex_t
        lock; // guards these four; `facts` and `resumed` do not change once the run has begun
    bool has_begun;
    RunFacts facts;
    Status posted;
    Interval resumed; // the run before this start

    // The server's thread has these to itself.
    Status shown;
    Response *answers[ROUTES];
    double stale_at[ROUTES];
};

// Routes ------------------------------------------------------------------------------------------

static bool fetch_status(Page *page) {
    CHECK(pthread_mutex_lock(&page->lock) == 0);
    bool has_begun = page->has_begun;
    status_copy(&page->shown, &page->posted);
    CHECK(pthread_mutex_unlock(&page->lock) == 0);
    return has_begun;
}

static void write_page(Buffer *out, Page *page) {
    (void)page;
    document_write(out, NULL);
}

static void write_data(Buffer *out, Page *page) {
    document_write_json(out, fetch_status(page) ? status_to_json(&page->shown, &page->facts)
                                                : json_made(json_pack("{s[]}", "runs")));
}

static void write_metrics(Buffer *out, Page *page) {
    if (fetch_status(page))
        status_write_metrics(out, &page->shown, &page->resumed, &page->facts);
    else
        status_write_starting_metrics(out);
}

static void write_health(Buffer *out, Page *page) {
    buffer_print(out, fetch_status(page) ? "training\n" : "starting\n");
}

static const char PLAIN[] = "text/plain; charset=utf-8";

static const struct {
    const char *path, *type;
    void (*write)(Buffer *out, Page *page);
} routes[ROUTES] = {
    [ROUTE_PAGE] = {"/", "text/html; charset=utf-8", write_page},
    [ROUTE_DATA] = {"/data.json", "application/json", write_data},
    [ROUTE_METRICS] = {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
    [ROUTE_HEALTH] = {"/healthz", PLAIN, write_health},
};

// Answering ---------------------------------------------------------------------------------------

static Response *response_of(const char *text, size_t bytes, const char *type) {
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Allow", "GET, HEAD"}};
    Response *response =
        MHD_create_response_from_buffer(bytes, (void *)text, MHD_RESPMEM_MUST_COPY);
    CHECK(response);
    for (int i = 0; i < COUNT_OF(headers); i++)
        CHECK(MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES);
    return response;
}

static enum MHD_Result refuse(Connection *connection, unsigned code, const char *why) {
    Response *response = response_of(why, strlen(why), PLAIN);
    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

// The library keeps a response for as long as any connection is still sending it.
static Response *answer_for(Page *page, int route) {
    if (page->answers[route] && host_seconds() < page->stale_at[route]) return page->answers[route];
    if (page->answers[route]) MHD_destroy_response(page->answers[route]);
    Buffer text = {0};
    routes[route].write(&text, page);
    page->answers[route] = response_of(text.data, text.size, routes[route].type);
    page->stale_at[route] = host_seconds() + FRESH_SECONDS;
    buffer_free(&text);
    return page->answers[route];
}

static bool may_read(const Page *page, Connection *connection, int route) {
    if (!page->is_private || route == ROUTE_HEALTH ||
        (route == ROUTE_METRICS && page->shares_metrics))
        return true;
    Error who;
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return peer_user(fd, &who) == PEER_OWN;
}

// Answering as soon as the headers are in leaves any body unread, and closes the connection after.
static enum MHD_Result serve(void *context, Connection *connection, const char *path,
                             const char *method, const char *version, const char *body,
                             size_t *body_bytes, // NOLINT(readability-non-const-parameter)
                             void **request) {
    (void)version, (void)body, (void)body_bytes, (void)request;
    Page *page = context;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (!listener_accepts_host(&page->listener, host))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "ask for localhost or 127.0.0.1\n");
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this page is read-only\n");
    for (int route = 0; route < ROUTES; route++) {
        if (!text_equal(path, routes[route].path)) continue;
        if (!may_read(page, connection, route))
            return refuse(connection, MHD_HTTP_FORBIDDEN,
                          "this is only for the run's own user; --page PORT shares /metrics, and "
                          "--insecure shares all\n");
        return MHD_queue_response(connection, MHD_HTTP_OK, answer_for(page, route));
    }
    return refuse(connection, MHD_HTTP_NOT_FOUND, "there are /, /data.json, /metrics, /healthz\n");
}

// The training thread's side ----------------------------------------------------------------------

// The server's thread inherits a mask that leaves all signals to the main thread.
static bool start_server(Page *page, Error *err) {
    sigset_t all, before;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_SETMASK, &all, &before) == 0);
    page->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, serve, page,
                         MHD_OPTION_LISTEN_SOCKET, page->listener.fd, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)PAGE_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
                         (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    return page->daemon || failure(err, "cannot start the server");
}

Page *page_open(const char *address, bool insecure, Error *err) {
    Page *page = NEW(Page);
    CHECK(pthread_mutex_init(&page->lock, NULL) == 0);
    json_object_seed(0); // before two threads can both make the first object
    bool listens = listener_open(&page->listener, address, err);
    page->is_private = page->listener.is_loopback && !insecure;
    page->shares_metrics = address != NULL;
    if (listens && start_server(page, err)) return page;
    page_close(page);
    return NULL;
}

void page_close(Page *page) {
    if (!page) return;
    if (page->daemon) MHD_stop_daemon(page->daemon); // which closes the listener
    for (int route = 0; route < ROUTES; route++)
        if (page->answers[route]) MHD_destroy_response(page->answers[route]);
    config_free(&page->facts.settings);
    CHECK(pthread_mutex_destroy(&page->lock) == 0);
    free(page);
}

const char *page_url(const Page *page) { return page->listener.url; }
bool page_is_private(const Page *page) { return page->is_private; }

void page_begin(Page *page, const RunFacts *facts, const Status *status) {
    CHECK(pthread_mutex_lock(&page->lock) == 0);
    page->facts = *facts;
    page->facts.settings = (Config){0};
    config_merge(&page->facts.settings, &facts->settings, "");
    status_copy(&page->posted, status);
    page->resumed = status->run;
    page->has_begun = true;
    CHECK(pthread_mutex_unlock(&page->lock) == 0);
}

void page_post(Page *page, const Status *status) {
    if (pthread_mutex_trylock(&page->lock) != 0) return;
    status_copy(&page->posted, status);
    CHECK(pthread_mutex_unlock(&page->lock) == 0);
}
