// One side of a connection, with no socket inside: messages in, packets out, and the reverse.
//
// Payloads go in chunks and only a window of them is in flight, so a ping never waits behind large
// weights and a stalled peer holds little memory. Packets are numbered, because ZeroMQ may drop
// some without a word when it reconnects.
#pragma once

#include "common/base/error.h"
#include "common/wire/message.h"

enum {
    PACKET_HEADER_BYTES = 2048,
    PACKET_CHUNK_BYTES = 256 << 10,
    CHANNEL_WINDOW_BYTES = 2 << 20,
    CHANNEL_WINDOW_PACKETS = 512,
};

typedef struct {
    uint8_t header[PACKET_HEADER_BYTES];
    size_t header_bytes;
    const uint8_t *chunk; // good until the next call that makes or receives a packet
    size_t chunk_bytes;
    Blob *owner; // of an outgoing chunk
} Packet;

typedef struct Channel Channel;

// `limit` bounds the payloads that it accepts.
Channel *channel_new(size_t limit, double now);
void channel_free(Channel *channel);
void channel_set_limit(Channel *channel, size_t limit);

void channel_send(Channel *channel, const Message *message);
bool channel_drained(const Channel *channel);

// The next packet that should go now, if any. It is a ping if nothing has gone for `ping_seconds`.
bool channel_next_packet(Channel *channel, Packet *packet, double ping_seconds, double now);

// A message without a payload that stands outside any channel's order: REFUSE, GOODBYE or DISMISS.
void packet_farewell(Packet *packet, MessageKind kind, const char *text);

typedef enum {
    CHANNEL_NOTHING,
    CHANNEL_MESSAGE, // its payload is yours to release
    CHANNEL_BROKEN,
} ChannelEvent;

ChannelEvent channel_receive(Channel *channel, Message *message, const Packet *packet, double now,
                             Error *err);
double channel_silence(const Channel *channel, double now); // since the last packet came
