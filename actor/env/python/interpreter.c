#include "actor/env/python/interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actor/env/python/python.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"

// The child's descriptors. It also gets standard error as its standard output.
enum { CHILD_SOURCES = 0, CHILD_SOCKET = 3, CHILD_MEMORY, CHILD_LIFELINE, CHILD_DESCRIPTORS };
enum { PARTING_MILLISECONDS = 2000 };

// The last may come any number of times before a reply: another call of an environment has begun.
enum { REPLY_OK, REPLY_FAILED, REPLY_PROGRESS };

typedef struct {
    uint32_t kind, vector;
    uint64_t bytes;
} BridgeHeader;

// The current directory leaves the path, so that a file there runs only if env.name names it.
static const char BOOT[] = "import sys; sys.path[:] = filter(None, sys.path); import json; "
                           "rondo_bridge = json.load(sys.stdin); exec(rondo_bridge['__main__']); "
                           "main(rondo_bridge)";

Interpreter *interpreter_new(int timeout) {
    Interpreter *self = NEW(Interpreter);
    CHECK(pthread_mutex_init(&self->lock, NULL) == 0);
    self->timeout = timeout;
    self->socket = self->lifeline = self->memory = -1;
    return self;
}

// Ending ------------------------------------------------------------------------------------------

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

static bool has_event(const Interpreter *self, short event, int milliseconds) {
    struct pollfd socket = {.fd = self->socket, .events = event};
    return TEMP_FAILURE_RETRY(poll(&socket, 1, milliseconds)) != 0;
}

// Returns the wait status. The group goes first, while its number cannot pass to another.
static int end_child(Interpreter *self) {
    int status = 0;
    if (self->pid) {
        (void)kill(-self->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    }
    self->pid = 0;
    close_descriptor(&self->socket);
    close_descriptor(&self->lifeline);
    return status;
}

static bool report_hang(Interpreter *self, Error *err) {
    (void)end_child(self);
    return failure(err, "Python hung for %d s (--timeout)", self->timeout);
}

// `moved` is what send or recv has just returned.
static bool report_loss(Interpreter *self, ssize_t moved, Error *err) {
    if (moved < 0 && errno == EAGAIN) return report_hang(self, err);
    int status = end_child(self);
    if (WIFSIGNALED(status))
        return failure(err, "Python died of signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    return failure(err, "Python exited with status %d", WEXITSTATUS(status));
}

void interpreter_free(Interpreter *self) {
    if (!self) return;
    if (self->pid && shutdown(self->socket, SHUT_WR) == 0) {
        mailboxes_call(self->mailboxes, &self->polling, MAILBOX_SEE_SOCKET, 0);
        (void)has_event(self, POLLRDHUP, PARTING_MILLISECONDS); // time for its exit handlers
    }
    (void)end_child(self);
    if (self->mailboxes) CHECK(munmap(self->mailboxes, sizeof(Mailboxes)) == 0);
    close_descriptor(&self->memory);
    buffer_free(&self->reply);
    CHECK(pthread_mutex_destroy(&self->lock) == 0);
    free(self);
}

// Starting ----------------------------------------------------------------------------------------

Path interpreter_program(const char *given) {
    const char *active = getenv("VIRTUAL_ENV");
    if (!given && active && active[0]) return path_join(active, "bin/python");
    if (!given) given = getenv("RONDO_PYTHON"); // set by the commands that pip installs
    if (given && file_exists(path_join(given, "bin/python").text))
        return path_join(given, "bin/python");
    Path program;
    text_copy(program.text, sizeof program.text, given ? given : "python3");
    return program;
}

static int open_sources(void) {
    json_t *sources = json_object();
    for (const PythonSource *source = python_sources; source->module; source++)
        json_put(sources, source->module, json_string(source->text));
    char *text = json_dumps(sources, JSON_ENSURE_ASCII);
    CHECK(text);
    int file = memfd_create("rondo-sources", MFD_CLOEXEC);
    if (file >= 0 && pwrite(file, text, strlen(text), 0) != (ssize_t)strlen(text))
        close_descriptor(&file);
    free(text);
    json_decref(sources);
    return file;
}

// Python's sets are otherwise ordered differently in each process. Free the array alone.
static char **child_variables(void) {
    size_t count = 0;
    while (environ[count]) count++;
    char **variables = NEW_ARRAY(char *, count + 2);
    memcpy((void *)variables, (void *)environ, count * sizeof *variables);
    if (!getenv("PYTHONHASHSEED")) variables[count] = "PYTHONHASHSEED=0";
    return variables;
}

static _Atomic(const char *) pickle;

void python_use_pickle(const char *path) { atomic_store(&pickle, path); }

// `given` holds, at each number, what the child gets as that descriptor. Returns 0 or an errno.
static int spawn(pid_t *pid, char *program, const int given[CHILD_DESCRIPTORS]) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    CHECK(posix_spawn_file_actions_init(&actions) == 0 && posix_spawnattr_init(&attributes) == 0 &&
          posix_spawnattr_setsigmask(&attributes, &none) == 0 &&
          posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK) ==
              0);
    int cause = 0, copies[CHILD_DESCRIPTORS]; // out of the way of the numbers that they will get
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        copies[i] = fcntl(given[i], F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS);
        if (!cause)
            cause =
                copies[i] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[i], i);
    }
    char *words[] = {program, "-u", "-c", (char *)BOOT, (char *)atomic_load(&pickle), NULL};
    char **variables = child_variables();
    if (!cause) cause = posix_spawnp(pid, program, &actions, &attributes, words, variables);
    free((void *)variables);
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) close_descriptor(&copies[i]);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

// The kernel kills the child's group when the pipe's other end closes, however this process ends or
// replaces itself. PR_SET_PDEATHSIG would go by one thread, and spare the grandchildren.
static bool tie_lifeline(int end, pid_t group) {
    return fcntl(end, F_SETOWN, -group) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

static bool limit_waiting(int socket, int seconds) {
    struct timeval limit = {.tv_sec = seconds};
    return setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}

static bool prepare_mailboxes(Interpreter *self, Error *err) {
    if (!self->mailboxes) self->mailboxes = interpreter_map(self, sizeof(Mailboxes), err);
    if (self->mailboxes) mailboxes_init(self->mailboxes);
    self->polling = (Polling){0};
    return self->mailboxes != NULL;
}

static bool start_child(Interpreter *self, Path program, Error *err) {
    int sockets[2] = {-1, -1}, lifeline[2] = {-1, -1}, sources = open_sources();
    if (self->memory < 0) self->memory = memfd_create("rondo-steps", MFD_CLOEXEC);
    bool ok = (sources >= 0 && self->memory >= 0 && pipe2(lifeline, O_CLOEXEC) == 0 &&
               socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
               limit_waiting(sockets[0], self->timeout)) ||
              failure(err, "cannot connect to Python: %s", strerror(errno));
    ok = ok && prepare_mailboxes(self, err);
    self->socket = sockets[0];
    self->lifeline = lifeline[1];
    const int given[] = {sources,    STDERR_FILENO, STDERR_FILENO,
                         sockets[1], self->memory,  lifeline[0]};
    pid_t pid = 0;
    int cause = ok ? spawn(&pid, program.text, given) : 0;
    if (cause)
        ok = bad_input(err,
                       "cannot start %.700s: %s; name a Python that has Gymnasium with --python",
                       program.text, strerror(cause));
    if (ok) self->pid = pid;
    ok = ok && (tie_lifeline(lifeline[0], pid) ||
                failure(err, "cannot tie Python to this process: %s", strerror(errno)));
    close_descriptor(&sources);
    close_descriptor(&sockets[1]);
    close_descriptor(&lifeline[0]);
    if (!ok) (void)end_child(self);
    return ok;
}

bool interpreter_ensure(Interpreter *self, const char *program, Error *err) {
    if (self->pid && !has_event(self, POLLRDHUP, 0)) return true;
    (void)end_child(self);
    self->lives++;
    return start_child(self, interpreter_program(program), err);
}

void *interpreter_map(Interpreter *self, size_t bytes, Error *err) {
    void *memory = MAP_FAILED;
    if (bytes <= self->memory_bytes || ftruncate(self->memory, (off_t)bytes) == 0) {
        self->memory_bytes = MAX(self->memory_bytes, bytes);
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, self->memory, 0);
    }
    if (memory != MAP_FAILED) return memory;
    error_set(err, EXIT_FAILED, "cannot share %s with Python: %s", label_bytes((double)bytes).text,
              strerror(errno));
    return NULL;
}

// Calling -----------------------------------------------------------------------------------------

static _Thread_local atomic_uint *progress;

void python_count_progress(atomic_uint *counter) { progress = counter; }

static void note_progress(void) {
    if (progress) atomic_fetch_add_explicit(progress, 2, memory_order_relaxed);
}

static bool send_all(Interpreter *self, const char *data, size_t bytes, Error *err) {
    for (ssize_t sent; bytes > 0; data += sent, bytes -= (size_t)sent)
        if ((sent = TEMP_FAILURE_RETRY(send(self->socket, data, bytes, MSG_NOSIGNAL))) <= 0)
            return report_loss(self, sent, err);
    return true;
}

static bool receive_all(Interpreter *self, char *data, size_t bytes, Error *err) {
    for (ssize_t got; bytes > 0; data += got, bytes -= (size_t)got)
        if ((got = TEMP_FAILURE_RETRY(recv(self->socket, data, bytes, 0))) <= 0)
            return report_loss(self, got, err);
    return true;
}

bool interpreter_send(Interpreter *self, PythonCall call, uint32_t vector, const void *payload,
                      size_t bytes, Error *err) {
    BridgeHeader header = {call, vector, bytes};
    note_progress();
    uint32_t kind = bytes ? MAILBOX_SEE_SOCKET : (uint32_t)call;
    mailboxes_call(self->mailboxes, &self->polling, kind, vector);
    return !bytes || (send_all(self, (const char *)&header, sizeof header, err) &&
                      send_all(self, payload, bytes, err));
}

bool interpreter_send_json(Interpreter *self, PythonCall call, uint32_t vector, const json_t *json,
                           Error *err) {
    char *text = json_dumps(json, JSON_COMPACT);
    CHECK(text);
    bool sent = interpreter_send(self, call, vector, text, strlen(text), err);
    free(text);
    return sent;
}

static bool is_progress(const BridgeHeader *header) {
    return header->kind == REPLY_PROGRESS && header->vector == 0 && header->bytes == 0;
}

// Until the reply is announced, the socket is read for signs of progress, and of the child's end.
// A child that cannot serve uses only the socket.
static bool await_header(BridgeHeader *header, Interpreter *self, Error *err) {
    Mailbox *box = &self->mailboxes->replies;
    // Waits are counted, not timed, so that a process that was suspended sees no hang.
    for (int64_t silent = 1;; silent++) {
        bool announced = mailboxes_await(self->mailboxes, &self->polling);
        if (announced && box->kind != MAILBOX_SEE_SOCKET) {
            *header = (BridgeHeader){.kind = box->kind};
            return true;
        }
        while (announced || has_event(self, POLLIN, 0)) {
            if (!receive_all(self, (char *)header, sizeof *header, err)) return false;
            if (!is_progress(header)) {
                if (!announced) (void)sem_trywait(&box->full); // it was, just before it was sent
                return true;
            }
            note_progress();
            silent = 0;
        }
        if (self->timeout && silent > (int64_t)self->timeout * MAILBOX_WAITS_PER_SECOND)
            return report_hang(self, err);
    }
}

bool interpreter_await(Interpreter *self, Error *err) {
    BridgeHeader header;
    if (!await_header(&header, self, err)) return false;
    note_progress();
    if (header.kind > REPLY_FAILED || header.vector != 0 || header.bytes > UINT32_MAX) {
        (void)end_child(self);
        return failure(err, "something in Python wrote to descriptor %d, which is Rondo's",
                       CHILD_SOCKET);
    }
    self->reply.size = 0;
    if (!receive_all(self, buffer_extend(&self->reply, header.bytes), header.bytes, err))
        return false;
    if (header.kind == REPLY_OK) return true;
    error_set(err, EXIT_FAILED, "%s", self->reply.data);
    text_make_printable(err->text);
    return false;
}
