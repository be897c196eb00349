// A packet's header to bytes and back. Only this file's source sees protobuf-c.
#pragma once

#include "common/wire/channel.h"

enum { PACKET_PING = 0, PACKET_MORE = 1 }; // kinds of packet that start no message

// What a header holds beside its message.
typedef struct {
    uint64_t number, received;
    uint64_t payload_bytes, payload_hash;
} PacketFields;

// Neither touches the payload.
void header_pack(Packet *packet, const PacketFields *fields, const Message *message);
bool header_unpack(PacketFields *fields, Message *message, const Packet *packet, Error *err);
