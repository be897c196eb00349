#include "common/wire/socket.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "tests/support/testing.h"

static const double PATIENCE = 20;
static Error err;

static Socket *open_at(const char *address, bool to_listen) {
    Endpoint endpoint;
    assert_ok(endpoint_parse(&endpoint, address, to_listen, &err), err);
    return (to_listen ? socket_listen : socket_connect)(&endpoint, &err);
}

static Socket *listen_at(const char *path) {
    char address[320] = "127.0.0.1:0";
    if (path) text_format(address, sizeof address, "ipc://%s", scratch_path(path).text);
    return open_at(address, true);
}

static void await_event(Socket *socket, SocketEvent event) {
    double deadline = host_seconds() + PATIENCE;
    for (; socket_next_event(socket) != event; socket_wait(socket, -1, 0.1))
        assert_true(host_seconds() < deadline);
}

static Packet await_packet(Socket *socket, PeerId *peer) {
    Packet packet;
    double deadline = host_seconds() + PATIENCE;
    for (; !socket_receive(socket, peer, &packet); socket_wait(socket, -1, 0.1))
        assert_true(host_seconds() < deadline);
    return packet;
}

static Socket *join(Socket *router, PeerId *peer) {
    assert_ok(router, err);
    Socket *dealer = open_at(socket_address(router), false);
    assert_ok(dealer, err);
    await_event(dealer, SOCKET_CONNECTED);
    assert_true(socket_send(dealer, NULL, &(Packet){.header = "hi", .header_bytes = 2}));
    Packet packet = await_packet(router, peer);
    assert_int_equal(packet.header_bytes, 2);
    assert_memory_equal(packet.header, "hi", 2);
    assert_int_equal(packet.chunk_bytes, 0);
    return dealer;
}

static Packet packet_of(size_t bytes, int fill) {
    Blob *blob = blob_try_new(bytes);
    memset(blob->data, fill, bytes);
    return (Packet){.header_bytes = PACKET_HEADER_BYTES,
                    .chunk = blob->data,
                    .chunk_bytes = bytes,
                    .owner = blob};
}

TEST(each_peer_gets_its_own_packets_over_tcp_and_ipc) {
    for (int ipc = 0; ipc < 2; ipc++) {
        Socket *router = listen_at(ipc ? "both" : NULL);
        PeerId peers[2];
        Socket *dealers[] = {join(router, &peers[0]), join(router, &peers[1])};
        Packet sent[] = {packet_of(PACKET_CHUNK_BYTES, 'a'), packet_of(3, 'b')};
        for (int i = 0; i < 2; i++) assert_true(socket_send(router, &peers[i], &sent[i]));
        for (int i = 0; i < 2; i++) {
            Packet got = await_packet(dealers[i], NULL);
            assert_int_equal(got.chunk_bytes, sent[i].chunk_bytes);
            assert_memory_equal(got.chunk, sent[i].chunk, got.chunk_bytes);
            socket_close(dealers[i], 0);
        }
        socket_close(router, 0);
        assert_int_equal(sent[0].owner->owners, 1);
        for (int i = 0; i < 2; i++) blob_release(&sent[i].owner);
    }
}

TEST(a_taken_address_is_refused_and_its_owner_keeps_it) {
    for (int ipc = 0; ipc < 2; ipc++) {
        Socket *router = listen_at(ipc ? "taken" : NULL);
        assert_ok(router, err);
        assert_null(open_at(socket_address(router), true));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, "already in use");
        assert_contains(err.text, socket_address(router));
        socket_close(join(router, &(PeerId){0}), 0);
        socket_close(router, 0);
    }
    Socket *again = listen_at("taken");
    assert_ok(again, err);
    socket_close(again, 0);
}

TEST(a_file_is_not_replaced_by_a_socket) {
    FILE *file = fopen(scratch_path("notes").text, "w");
    assert_true(file && fclose(file) == 0);
    assert_null(listen_at("notes"));
    assert_contains(err.text, "a file of that name exists");
}

TEST(an_oversize_frame_ends_the_connection) {
    Socket *router = listen_at(NULL);
    PeerId peer;
    Socket *dealer = join(router, &peer);
    Packet packet = packet_of(2 * PACKET_CHUNK_BYTES, 0);
    assert_true(socket_send(dealer, NULL, &packet));
    blob_release(&packet.owner);
    await_event(router, SOCKET_DISCONNECTED);
    await_event(dealer, SOCKET_DISCONNECTED);
    assert_false(socket_receive(router, &peer, &packet));
    socket_close(dealer, 0);
    socket_close(router, 0);
}

TEST(last_words_arrive_and_then_sending_fails) {
    Socket *router = listen_at("gone");
    PeerId peer;
    Socket *dealer = join(router, &peer);
    Packet packet = {.header_bytes = 1};
    assert_true(socket_send(dealer, NULL, &packet));
    socket_close(dealer, PATIENCE);
    await_event(router, SOCKET_DISCONNECTED);
    assert_int_equal(await_packet(router, &peer).header_bytes, 1);
    // ZeroMQ forgets a peer only once it has been read to its end.
    double deadline = host_seconds() + PATIENCE;
    for (; socket_send(router, &peer, &packet); socket_wait(router, -1, 0.001)) {
        assert_false(socket_receive(router, &peer, &(Packet){0}));
        assert_true(host_seconds() < deadline);
    }
    socket_close(router, 0);
}

TEST(a_wait_ends_with_the_bell_or_a_deadline_that_has_passed) {
    Socket *router = listen_at("quiet");
    int bell = -1;
    assert_ok(router && bell_open(&bell, &err), err);
    alarm((unsigned)PATIENCE);
    socket_wait(router, bell, -1);
    bell_ring(bell);
    socket_wait(router, bell, INFINITY);
    alarm(0);
    uint64_t rings;
    assert_int_equal(read(bell, &rings, sizeof rings), -1);
    close(bell);
    socket_close(router, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_peer_gets_its_own_packets_over_tcp_and_ipc),
        cmocka_unit_test(a_taken_address_is_refused_and_its_owner_keeps_it),
        cmocka_unit_test(a_file_is_not_replaced_by_a_socket),
        cmocka_unit_test(an_oversize_frame_ends_the_connection),
        cmocka_unit_test(last_words_arrive_and_then_sending_fails),
        cmocka_unit_test(a_wait_ends_with_the_bell_or_a_deadline_that_has_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
