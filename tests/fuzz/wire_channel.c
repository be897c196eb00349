// Packets into a channel.
#include <math.h>
#include <string.h>

#include "common/wire/header.h"
#include "tests/fuzz/wire_parts.h"

enum { LIMIT = 1 << 16 };

static Packet packet;

// Takes the payload.
static void check_message(Message *message) {
    CHECK(blob_size(message->payload) <= LIMIT);
    CHECK(isfinite(message->seconds) && message->seconds >= 0);
    CHECK(strnlen(message->text, sizeof message->text) < sizeof message->text);
    CHECK(!strpbrk(message->text, "\n\r\x1b"));
    blob_release(&message->payload);
}

static ChannelEvent receive(Channel *channel) {
    Message message;
    Error err;
    ChannelEvent event = channel_receive(channel, &message, &packet, 0, &err);
    if (event == CHANNEL_MESSAGE) check_message(&message);
    return event;
}

// The input is pairs of a header and a chunk, each after its length. Where a message is one chunk,
// its hash is repaired.
static bool read_packet(Reader *reader) {
    const void *header = reader_sized(reader, &packet.header_bytes);
    packet.chunk = reader_sized(reader, &packet.chunk_bytes);
    if (reader->overrun || packet.header_bytes > PACKET_HEADER_BYTES) return false;
    memcpy(packet.header, header, packet.header_bytes);
    PacketFields envelope;
    Message message;
    Error err;
    if (header_unpack(&envelope, &message, &packet, &err) && packet.chunk_bytes > 0 &&
        envelope.payload_bytes == packet.chunk_bytes) {
        envelope.payload_hash =
            blob_hash(&(Blob){.data = (uint8_t *)packet.chunk, .size = packet.chunk_bytes});
        header_pack(&packet, &envelope, &message);
    }
    return true;
}

// The channel sends too, so that there is something for the peer to confirm.
bool run_packets(Blob *input) {
    Channel *channel = channel_new(LIMIT, 0);
    ChannelEvent event = CHANNEL_NOTHING;
    for (Reader reader = reader_of_blob(input); event != CHANNEL_BROKEN && read_packet(&reader);) {
        event = receive(channel);
        channel_send(channel, &(Message){.kind = MESSAGE_SEGMENT, .payload = input});
        while (channel_next_packet(channel, &packet, 1, 0)) continue;
    }
    channel_free(channel);
    return event == CHANNEL_MESSAGE;
}

static void add_packet(Buffer *seed, PacketFields envelope, const Message *message,
                       const void *chunk, size_t bytes) {
    header_pack(&packet, &envelope, message);
    buffer_add_sized(seed, packet.header, packet.header_bytes);
    buffer_add_sized(seed, chunk, bytes);
}

static Message compressed_message(void) {
    static uint8_t bytes[LIMIT / 3];
    for (int i = 0; i < COUNT_OF(bytes); i++) bytes[i] = (uint8_t)(i < 300 ? i * i % 13 : i % 5);
    Message message = {.kind = MESSAGE_SEGMENT, .payload = blob_copy(bytes, sizeof bytes)};
    message_compress(&message);
    CHECK(message.unpacked_bytes > 0);
    return message;
}

void seed_packets(void) {
    Buffer seed = {0};
    for (MessageKind kind = MESSAGE_HELLO; kind <= MESSAGE_DISMISS; kind++) {
        Message message = {kind, 1, .job = 2, .round = 3, .count = 4, .seconds = 5, .text = "why"};
        add_packet(&seed, (PacketFields){.payload_bytes = 4}, &message, "data", 4);
        seed_add_buffer(&seed);
    }
    Message packed = compressed_message();
    const Blob *frame = packed.payload;
    add_packet(&seed, (PacketFields){0, 0, frame->size, blob_hash(frame)}, &packed, frame->data, 8);
    add_packet(&seed, (PacketFields){.number = 1}, &(Message){.kind = (MessageKind)PACKET_PING}, "",
               0);
    add_packet(&seed, (PacketFields){.number = 2, .received = 1},
               &(Message){.kind = (MessageKind)PACKET_MORE}, frame->data + 8, frame->size - 8);
    seed_add_buffer(&seed);
    blob_release(&packed.payload);
}

// The input is the size that the sender claims, and a zstd frame.
bool run_compressed(Blob *input) {
    Reader reader = reader_of_blob(input);
    Message message = {.kind = MESSAGE_SEGMENT, .unpacked_bytes = reader_u64(&reader)};
    if (reader.overrun) return false;
    message.payload = blob_slice(input, reader.next, reader.left);
    Channel *sender = channel_new(LIMIT, 0), *receiver = channel_new(LIMIT, 0);
    channel_send(sender, &message);
    blob_release(&message.payload);
    bool accepted =
        channel_next_packet(sender, &packet, 1, 0) && receive(receiver) == CHANNEL_MESSAGE;
    channel_free(sender);
    channel_free(receiver);
    return accepted;
}

void seed_compressed(void) {
    Buffer seed = {0};
    Message packed = compressed_message();
    buffer_add_u64(&seed, packed.unpacked_bytes);
    buffer_add(&seed, packed.payload->data, packed.payload->size);
    seed_add_buffer(&seed);
    blob_release(&packed.payload);
}
