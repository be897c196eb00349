// The Python bridge's replies and saved episodes. No child is started.
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actor/env/python/vector.h"
#include "actor/env/spec.h"
#include "tests/fuzz/local_parts.h"

enum { STREAM_BYTES = 4096, ENVS = 2, HEADER_BYTES = 16 };

// A reply may truly have gigabytes, which the fuzzer would take for a fault.
static bool announces_much(const Blob *input) {
    for (size_t at = 0; at + HEADER_BYTES <= input->size; at += HEADER_BYTES) {
        uint64_t bytes;
        memcpy(&bytes, input->data + at + HEADER_BYTES - sizeof bytes, sizeof bytes);
        if (bytes) return bytes > STREAM_BYTES && bytes <= UINT32_MAX;
    }
    return false;
}

static bool read_reply(const Blob *input) {
    if (input->size > STREAM_BYTES || announces_much(input)) return false;
    int ends[2];
    Mailboxes boxes;
    mailboxes_init(&boxes);
    boxes.replies.kind = MAILBOX_SEE_SOCKET;
    CHECK(sem_post(&boxes.replies.full) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
          write(ends[0], input->data, input->size) == (ssize_t)input->size && close(ends[0]) == 0);
    Interpreter *python = interpreter_new(0);
    python->socket = ends[1];
    python->mailboxes = &boxes;
    Error err;
    bool accepted = interpreter_await(python, &err);
    CHECK(accepted ? python->reply.size < input->size : !strpbrk(err.text, "\n\r\x1b"));
    python->mailboxes = NULL;
    interpreter_free(python);
    return accepted;
}

// Episodes that pass the checks are replayed, which is where the missing child is noticed.
static bool read_episodes(const Bridge *bridge, const void *state, size_t bytes) {
    uint64_t shared[ENVS * RONDO_MAX_FIGURES];
    Trail trails[ENVS] = {0};
    NextEpisode next[ENVS] = {0};
    PythonVector vector = {.bridge = bridge,
                           .python = &(Interpreter){0},
                           .count = ENVS,
                           .agents = bridge->spec.agents,
                           .action_bytes = bridge->spec.actions.count * sizeof(int32_t),
                           .shared = (uint8_t *)shared,
                           .next = next,
                           .trails = bridge->kept_steps ? trails : NULL};
    bool lost = false;
    Error err;
    return !python_vector_load(&vector, &lost, state, bytes, &err) && strstr(err.text, "has died");
}

// A description, a NUL, and a vector's state.
static bool read_description(const Blob *input) {
    size_t length = strnlen((const char *)input->data, input->size);
    json_t *answer = json_loadb((const char *)input->data, length, 0, NULL);
    if (!answer) return false;
    Bridge bridge = {0};
    bridge_read_description(&bridge, answer);
    json_decref(answer);
    json_decref(bridge.traits.provenance);
    return spec_check(&bridge.spec, &(Error){0}) && length < input->size &&
           read_episodes(&bridge, input->data + length + 1, input->size - length - 1);
}

bool run_python(Blob *input) {
    bool is_reply = read_reply(input);
    return read_description(input) || is_reply;
}

void seed_python(void) {
    // A sign of progress, then a reply of four bytes.
    static const uint32_t stream[] = {2, 0, 0, 0, 0, 0, 4, 0, 7};
    seed_add(stream, sizeof stream);
    static const char *const rest[] = {
        "\"actions\":{\"choices\":[3]},\"masked\":true,\"time_limit\":9,\"metrics\":[\"score\"]",
        ("\"actions\":{\"low\":[-1],\"high\":[1]},\"doubt\":\"a\",\"seeding\":\"each\","
         "\"vector_width\":2,\"serial\":true,\"wrapper_notes\":\"b\",\"reward_normalizer\":\"c\""),
        "\"actions\":{\"choices\":[2,2]},\"state_bytes\":8,\"provenance\":{},\"isolated\":true"};
    for (int i = 0; i < COUNT_OF(rest); i++) {
        Buffer seed = {0};
        buffer_print(&seed,
                     "{\"agents\":1,\"fields\":[{\"name\":\"x\",\"real\":true,\"shape\":[2,3],"
                     "\"history\":1,\"low\":0,\"high\":1}],%s}",
                     rest[i]);
        buffer_add(&seed, "", 1);
        for (int env = 0; env < ENVS; env++) {
            buffer_add(&seed, &(TrailHead){.steps = 1}, sizeof(TrailHead));
            buffer_add(&seed, &(int32_t){0}, sizeof(int32_t));
        }
        seed_add_buffer(&seed);
    }
}
