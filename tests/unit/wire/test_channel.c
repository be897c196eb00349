#include "common/wire/channel.h"

#include "common/base/rng.h"
#include "common/wire/header.h"
#include "tests/support/testing.h"

enum { LIMIT = 16 << 20, PING_SECONDS = 5 };

static Channel *near, *far;
static Error err;

static int open_both(void **state) {
    (void)state;
    near = channel_new(LIMIT, 0);
    far = channel_new(LIMIT, 0);
    return 0;
}

static int close_both(void **state) {
    (void)state;
    channel_free(near);
    channel_free(far);
    return 0;
}

// The first `plain` bytes compress well, and the rest not at all.
static Blob *payload_of(size_t bytes, size_t plain) {
    Blob *blob = blob_try_new(bytes);
    for (size_t i = 0; i < bytes; i++) blob->data[i] = (uint8_t)(i < plain ? i / 999 : rng_mix(i));
    return blob;
}

static void send_bytes(size_t bytes) {
    Message message = {.kind = MESSAGE_WEIGHTS, .payload = payload_of(bytes, 0)};
    channel_send(near, &message);
    blob_release(&message.payload);
}

static Packet next_packet(void) {
    Packet packet;
    assert_true(channel_next_packet(near, &packet, PING_SECONDS, 0));
    return packet;
}

static void confirm(void) {
    Packet packet;
    Message message;
    while (channel_next_packet(far, &packet, PING_SECONDS, 0))
        assert_int_equal(channel_receive(near, &message, &packet, 0, &err), CHANNEL_NOTHING);
}

static ChannelEvent carry(Message *message) {
    for (;; confirm()) {
        Packet packet = next_packet();
        assert_true(packet.chunk_bytes <= PACKET_CHUNK_BYTES);
        ChannelEvent event = channel_receive(far, message, &packet, 0, &err);
        if (event != CHANNEL_NOTHING) return event;
    }
}

static void assert_breaks(Packet packet, const char *why) {
    Message message;
    assert_int_equal(channel_receive(far, &message, &packet, 0, &err), CHANNEL_BROKEN);
    assert_contains(err.text, why);
}

static Packet forged(MessageKind kind, PacketFields envelope, const char *chunk) {
    Packet packet = {.chunk = (const uint8_t *)chunk, .chunk_bytes = strlen(chunk)};
    header_pack(&packet, &envelope, &(Message){.kind = kind});
    return packet;
}

TEST(every_field_arrives_and_text_is_made_printable) {
    Message got, sent = {MESSAGE_WEIGHTS,
                         UINT32_MAX,
                         UINT64_MAX,
                         4,
                         -5,
                         6,
                         7,
                         0.125,
                         .exploration = {9, [31] = 10}};
    memset(sent.text, 'x', sizeof sent.text - 1);
    sent.text[3] = '\033';
    channel_send(near, &sent);
    assert_int_equal(carry(&got), CHANNEL_MESSAGE);
    sent.text[3] = '?';
    assert_memory_equal(&got, &sent, sizeof got);
}

TEST(payloads_of_any_size_arrive_whole_and_in_order) {
    static const size_t sizes[] = {1,
                                   PACKET_CHUNK_BYTES - 1,
                                   0,
                                   PACKET_CHUNK_BYTES,
                                   PACKET_CHUNK_BYTES + 1,
                                   3 * CHANNEL_WINDOW_BYTES,
                                   2};
    for (int i = 0; i < COUNT_OF(sizes); i++) send_bytes(sizes[i]);
    Blob *wanted = payload_of(3 * CHANNEL_WINDOW_BYTES, 0);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        Message got;
        assert_false(channel_drained(near));
        assert_int_equal(carry(&got), CHANNEL_MESSAGE);
        assert_int_equal(blob_size(got.payload), sizes[i]);
        assert_memory_equal(blob_data(got.payload), wanted->data, sizes[i]);
        blob_release(&got.payload);
    }
    assert_true(channel_drained(near));
    blob_release(&wanted);
}

static int fill_window(void) {
    int packets = 0;
    Message got;
    for (Packet packet; channel_next_packet(near, &packet, PING_SECONDS, 0); packets++)
        assert_int_not_equal(channel_receive(far, &got, &packet, 0, &err), CHANNEL_BROKEN);
    return packets;
}

TEST(the_window_bounds_bytes_and_a_ping_passes_it) {
    send_bytes(3 * CHANNEL_WINDOW_BYTES);
    assert_int_equal(fill_window(), CHANNEL_WINDOW_BYTES / PACKET_CHUNK_BYTES);
    Packet ping;
    Message got;
    assert_false(channel_next_packet(near, &ping, PING_SECONDS, 4.9));
    assert_true(channel_next_packet(near, &ping, PING_SECONDS, 5));
    assert_int_equal(ping.chunk_bytes, 0);
    assert_close(channel_silence(far, 6), 6, 0);
    assert_int_equal(channel_receive(far, &got, &ping, 5, &err), CHANNEL_NOTHING);
    assert_close(channel_silence(far, 6), 1, 0);
    assert_int_equal(fill_window(), 0);
    confirm();
    assert_int_equal(fill_window(), CHANNEL_WINDOW_BYTES / PACKET_CHUNK_BYTES);
}

TEST(the_window_bounds_small_packets_too) {
    for (int i = 0; i < CHANNEL_WINDOW_PACKETS + 7; i++) send_bytes(0);
    assert_int_equal(fill_window(), CHANNEL_WINDOW_PACKETS);
    confirm();
    assert_int_equal(fill_window(), 7);
}

TEST(a_lost_ping_is_a_gap_but_a_farewell_needs_no_number) {
    Packet packet;
    assert_true(channel_next_packet(near, &packet, 0, 0));
    send_bytes(1);
    assert_breaks(next_packet(), "number 1 came in place of 0");
    Message got;
    packet_farewell(&packet, MESSAGE_REFUSE, "too old");
    assert_int_equal(channel_receive(near, &got, &packet, 0, &err), CHANNEL_MESSAGE);
    assert_int_equal(got.kind, MESSAGE_REFUSE);
    assert_string_equal(got.text, "too old");
}

TEST(damage_and_disorder_are_named) {
    assert_breaks((Packet){.header = "GET / HTTP/1.1", .header_bytes = 14}, "not a Rondo message");
    assert_breaks(forged(MESSAGE_DISMISS + 1, (PacketFields){0}, ""), "not a Rondo message");
    assert_breaks(forged(MESSAGE_HELLO, (PacketFields){.received = 1}, ""), "never sent");
    assert_breaks(forged((MessageKind)PACKET_MORE, (PacketFields){0}, "a"), "out of order");
    assert_breaks(forged(MESSAGE_LEASE, (PacketFields){1, 0, 2, 99}, "ab"), "damaged on its way");
    assert_breaks(forged(MESSAGE_LEASE, (PacketFields){2, 0, UINT64_MAX, 0}, ""), "the limit is");
    assert_breaks(forged(MESSAGE_LEASE, (PacketFields){3, 0, 2, 0}, "abc"),
                  "more than it announced");
    assert_breaks(forged(MESSAGE_LEASE, (PacketFields){4, 0, 0, 0}, ""), "out of order");
    channel_send(near, &(Message){.kind = MESSAGE_SEGMENT, .seconds = NAN});
    assert_breaks(next_packet(), "not a Rondo message");
}

TEST(the_limit_is_exact) {
    Message got;
    channel_set_limit(far, 100);
    send_bytes(100);
    send_bytes(101);
    assert_int_equal(carry(&got), CHANNEL_MESSAGE);
    blob_release(&got.payload);
    assert_breaks(next_packet(), "the limit is");
}

TEST(only_what_shrinks_is_compressed_and_it_comes_back) {
    enum { BYTES = 2 << 20 };
    static const size_t plain[] = {0, 200000, BYTES / 2, BYTES};
    for (int i = 0; i < COUNT_OF(plain); i++) {
        Blob *whole = payload_of(BYTES, plain[i]);
        Message got, sent = {.kind = MESSAGE_SEGMENT, .payload = blob_share(whole)};
        message_compress(&sent);
        message_compress(&sent);
        assert_int_equal(sent.payload->size < BYTES, plain[i] >= BYTES / 2);
        channel_send(near, &sent);
        assert_int_equal(carry(&got), CHANNEL_MESSAGE);
        assert_int_equal(got.unpacked_bytes, 0);
        assert_int_equal(blob_size(got.payload), BYTES);
        assert_memory_equal(got.payload->data, whole->data, BYTES);
        blob_release(&got.payload);
        blob_release(&sent.payload);
        blob_release(&whole);
    }
}

TEST(compressed_data_must_have_its_size_and_fit_the_limit) {
    Message sent = {.kind = MESSAGE_SEGMENT, .payload = payload_of(50000, 50000)};
    message_compress(&sent);
    sent.unpacked_bytes++;
    channel_send(near, &sent);
    assert_breaks(next_packet(), "damaged compressed data");
    sent.unpacked_bytes = LIMIT + 1;
    channel_send(near, &sent);
    assert_breaks(next_packet(), "the limit is");
    blob_release(&sent.payload);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_both, close_both)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_field_arrives_and_text_is_made_printable),
        CASE(payloads_of_any_size_arrive_whole_and_in_order),
        CASE(the_window_bounds_bytes_and_a_ping_passes_it),
        CASE(the_window_bounds_small_packets_too),
        CASE(a_lost_ping_is_a_gap_but_a_farewell_needs_no_number),
        CASE(damage_and_disorder_are_named),
        CASE(the_limit_is_exact),
        CASE(only_what_shrinks_is_compressed_and_it_comes_back),
        CASE(compressed_data_must_have_its_size_and_fit_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
