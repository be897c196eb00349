// Real programs against peers that come early, speak another version, or send garbage.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/wire/frames.h"
#include "common/wire/socket.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define SHORT "snake run.steps=2000 eval.episodes=2 run.device=cpu"

static Error err;
static uint8_t noise[2 * PACKET_CHUNK_BYTES];

static int set_up(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)rng_split(7, i);
    run_expecting(0, "rondo keygen");
    run_expecting(0, "rondo train " SHORT " --run-dir calm");
    return 0;
}

// The test's end of a connection, as a mock actor or a mock learner.
typedef struct {
    Socket *socket;
    Channel *channel;
    PeerId peer;
} Mock;

static Socket *open_socket(const Address *address, bool to_listen) {
    Endpoint endpoint;
    assert_ok(endpoint_parse(&endpoint, address->text, to_listen, &err), err);
    Socket *socket = (to_listen ? socket_listen : socket_connect)(&endpoint, &err);
    assert_ok(socket, err);
    return socket;
}

static Mock mock_actor(const Address *address) {
    Mock mock = {open_socket(address, false), channel_new(1 << 20, 0), {{0}}};
    EVENTUALLY((socket_wait(mock.socket, -1, 0.1), socket_next_event(mock.socket)) ==
               SOCKET_CONNECTED);
    return mock;
}

static void mock_close(Mock *mock) {
    socket_close(mock->socket, 0);
    channel_free(mock->channel);
}

static void mock_send(Mock *mock, Message message) {
    channel_send(mock->channel, &message);
    blob_release(&message.payload);
    for (Packet packet; channel_next_packet(mock->channel, &packet, INFINITY, 0);)
        (void)socket_send(mock->socket, &mock->peer, &packet); // it may have hung up already
}

// Skips all else. A HELLO starts a new connection.
static Message mock_await(Mock *mock, MessageKind kind) {
    Message message = {0};
    for (double end = host_seconds() + PATIENCE_SECONDS; message.kind != kind;) {
        assert_true(host_seconds() < end);
        socket_wait(mock->socket, -1, 0.01);
        Packet packet;
        if (!socket_receive(mock->socket, &mock->peer, &packet)) continue;
        if (kind == MESSAGE_HELLO) {
            channel_free(mock->channel);
            mock->channel = channel_new(1 << 20, 0);
        }
        if (channel_receive(mock->channel, &message, &packet, 0, &err) == CHANNEL_MESSAGE)
            blob_release(&message.payload);
        else
            message = (Message){0};
    }
    return message;
}

static Message nonsense(int kind) {
    uint64_t bits = rng_mix((uint64_t)kind);
    return (Message){.kind = (MessageKind)kind,
                     .job = bits,
                     .round = (int64_t)bits,
                     .index = (uint32_t)bits,
                     .count = (uint32_t)(bits >> 32),
                     .text = "\033[2J%s%n",
                     .payload = blob_copy(noise + kind, 1000)};
}

TEST(another_protocol_is_refused_on_both_sides) {
    Address address = unique_address();
    Process learner = process_start("learner " SHORT " --listen %s", address.text);
    Mock mock = mock_actor(&address);
    mock_send(&mock, (Message){.kind = MESSAGE_HELLO, .protocol = 999, .text = "newer"});
    Message refusal = mock_await(&mock, MESSAGE_REFUSE);
    process_await_said(&learner, "refused actor newer: it speaks protocol 999", 1);
    mock_close(&mock);
    process_kill(&learner);

    mock = (Mock){.socket = open_socket(&address, true)};
    Process actor = process_start("actor --connect %s", address.text);
    assert_int_equal(mock_await(&mock, MESSAGE_HELLO).protocol, WIRE_PROTOCOL);
    mock_send(&mock, refusal);
    process_expect(&actor, EXIT_BAD_INPUT);
    assert_contains(process_output(&actor), "protocol 999");
    mock_close(&mock);
}

TEST(an_early_actor_outlives_killed_learners_and_joins_the_next) {
    Address address = unique_address();
    Process actor = process_start("actor --connect %s --keys keys", address.text);
    process_await_said(&actor, "waiting for a learner", 1);
    for (int i = 1; i <= 6; i++) {
        Process learner =
            process_start("learner " SHORT " run.steps=1e12 --keys keys --listen %s", address.text);
        process_await_said(&actor, "joined", i);
        process_kill(&learner);
    }
    run_expecting(0, "learner " SHORT " --keys keys --run-dir last --listen %s", address.text);
    process_expect(&actor, 0);
    assert_same_tensors("last", "calm");
}

// Garbage -----------------------------------------------------------------------------------------

// A plain socket at the address, which is an abstract one.
static int open_raw(const Address *address, bool to_listen) {
    struct sockaddr_un place = {.sun_family = AF_UNIX};
    const char *name = strchr(address->text, '@') + 1;
    text_copy(place.sun_path + 1, sizeof place.sun_path - 1, name);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    assert_true(fd >= 0);
    assert_int_equal(to_listen ? bind(fd, (struct sockaddr *)&place, size) || listen(fd, 8)
                               : connect(fd, (struct sockaddr *)&place, size),
                     0);
    return fd;
}

// Some of it starts like ZeroMQ's greeting, and goes wrong only further on.
static void babble_and_close(int fd, int variety) {
    static const uint8_t greeting[64] = {0xff, [9] = 0x7f, 3, 0, 'N', 'U', 'L', 'L'};
    static const size_t sound_bytes[] = {0, 10, 12, 64};
    (void)send(fd, greeting, sound_bytes[variety % COUNT_OF(sound_bytes)], MSG_NOSIGNAL);
    (void)send(fd, noise + variety, 4096, MSG_NOSIGNAL);
    assert_int_equal(close(fd), 0);
}

static void send_frames(const Address *address, int count, size_t bytes) {
    void *context = zmq_ctx_new(), *dealer = zmq_socket(context, ZMQ_DEALER);
    assert_true(option_set(dealer, ZMQ_LINGER, 0) && zmq_connect(dealer, address->text) == 0 &&
                option_set(dealer, ZMQ_RECONNECT_IVL, -1));
    for (int i = 0; i < count; i++)
        assert_true(frame_send(dealer, noise + i, bytes, NULL, i + 1 < count));
    close_after(dealer, 0.1);
    context_end(context);
}

static void speak_out_of_turn(const Address *address) {
    for (int kind = MESSAGE_HELLO; kind <= MESSAGE_DISMISS; kind++) {
        for (int greeted = 0; greeted < 2; greeted++) {
            Mock mock = mock_actor(address);
            if (greeted)
                mock_send(&mock, (Message){.kind = MESSAGE_HELLO, .protocol = WIRE_PROTOCOL});
            if (kind != MESSAGE_DESCRIBED && kind != MESSAGE_FAILED) // these are in turn
                mock_send(&mock, nonsense(kind));
            mock_send(&mock, nonsense(MESSAGE_SEGMENT));
            mock_await(&mock, MESSAGE_GOODBYE);
            mock_close(&mock);
        }
    }
}

TEST(garbage_does_not_disturb_a_learner) {
    static const char *const options[] = {"", "--keys keys"}, *const runs[] = {"plain", "keyed"};
    for (int keyed = 0; keyed < 2; keyed++) {
        Address address = unique_address();
        Process learner = process_start("learner " SHORT " --run-dir %s --listen %s %s",
                                        runs[keyed], address.text, options[keyed]);
        process_await_said(&learner, "waiting for actors", 1);
        for (int i = 0; i < 64; i++) babble_and_close(open_raw(&address, false), i);
        send_frames(&address, 1, sizeof noise);
        send_frames(&address, 5000, 10);
        send_frames(&address, 2, 0);
        if (!keyed) speak_out_of_turn(&address);
        run_expecting(0, "actor --connect %s %s", address.text, options[keyed]);
        process_expect(&learner, 0);
        assert_null(strchr(process_output(&learner), '\033'));
        assert_same_tensors(runs[keyed], "calm");
    }
}

static void mislead(Mock *mock) {
    for (int kind = MESSAGE_HELLO; kind <= MESSAGE_GOODBYE; kind++) {
        if (kind == MESSAGE_REFUSE) continue;
        mock_await(mock, MESSAGE_HELLO);
        mock_send(mock, nonsense(kind));
    }
    static const size_t chunk_bytes[] = {0, sizeof noise};
    for (int i = 0; i < COUNT_OF(chunk_bytes); i++) {
        mock_await(mock, MESSAGE_HELLO);
        Packet packet = {.header_bytes = 100, .chunk = noise, .chunk_bytes = chunk_bytes[i]};
        memcpy(packet.header, noise, packet.header_bytes);
        assert_true(socket_send(mock->socket, &mock->peer, &packet));
    }
    mock_await(mock, MESSAGE_HELLO);
}

TEST(garbage_does_not_disturb_an_actor) {
    Address address = unique_address();
    int listener = open_raw(&address, true);
    Process actor = process_start("actor --connect %s", address.text);
    for (int i = 0, fd = -1; i < 12; i++) {
        EVENTUALLY((fd = accept(listener, NULL, NULL)) >= 0);
        babble_and_close(fd, i / 2);
    }
    assert_int_equal(close(listener), 0);
    Mock mock = {.socket = open_socket(&address, true)};
    mislead(&mock);
    mock_close(&mock);
    run_expecting(0, "learner " SHORT " --run-dir misled --listen %s", address.text);
    process_expect(&actor, 0);
    assert_null(strchr(process_output(&actor), '\033'));
    assert_same_tensors("misled", "calm");
}

// A forwarded port with nothing behind it hangs up just as a learner with another key does.
TEST(a_port_that_only_hangs_up_is_not_taken_for_a_wrong_key) {
    Address address = unique_address();
    int listener = open_raw(&address, true);
    Process actor = process_start("actor --connect %s --keys keys", address.text);
    for (int i = 0, fd = -1; i < 16; i++) {
        EVENTUALLY((fd = accept(listener, NULL, NULL)) >= 0);
        assert_int_equal(close(fd), 0);
    }
    assert_int_equal(close(listener), 0);
    run_expecting(0, "learner " SHORT " --keys keys --listen %s", address.text);
    process_expect(&actor, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_protocol_is_refused_on_both_sides),
        cmocka_unit_test(an_early_actor_outlives_killed_learners_and_joins_the_next),
        cmocka_unit_test(garbage_does_not_disturb_a_learner),
        cmocka_unit_test(garbage_does_not_disturb_an_actor),
        cmocka_unit_test(a_port_that_only_hangs_up_is_not_taken_for_a_wrong_key),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
