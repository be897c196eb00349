#include "common/wire/header.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "proto/wire.pb-c.h"

_Static_assert((int)PACKET_MORE == WIRE__KIND__MORE && (int)MESSAGE_HELLO == WIRE__KIND__HELLO &&
                   (int)MESSAGE_DISMISS == WIRE__KIND__DISMISS,
               "MessageKind follows the schema");

void header_pack(Packet *packet, const PacketFields *fields, const Message *message) {
    Wire__Header header = WIRE__HEADER__INIT;
    header.kind = (Wire__Kind)message->kind;
    header.number = fields->number;
    header.received = fields->received;
    header.payload_bytes = fields->payload_bytes;
    header.payload_hash = fields->payload_hash;
    header.unpacked_bytes = message->unpacked_bytes;
    header.protocol = message->protocol;
    header.text = (char *)message->text;
    header.job = message->job;
    header.round = message->round;
    header.index = message->index;
    header.count = message->count;
    header.hash = message->hash;
    header.seconds = message->seconds;
    if (message->kind == MESSAGE_WEIGHTS)
        header.exploration =
            (ProtobufCBinaryData){sizeof message->exploration, (uint8_t *)message->exploration};
    CHECK(wire__header__get_packed_size(&header) <= sizeof packet->header);
    packet->header_bytes = wire__header__pack(&header, packet->header);
}

// protobuf-c sets no limit on what it allocates, so it gets a fixed space on the stack.
typedef struct {
    _Alignas(16) uint8_t bytes[4 * PACKET_HEADER_BYTES];
    size_t used;
} DecodeSpace;

static void *scratch_take(void *context, size_t bytes) {
    DecodeSpace *scratch = context;
    if (bytes > sizeof scratch->bytes - scratch->used) return NULL;
    void *taken = scratch->bytes + scratch->used;
    scratch->used += (size_t)round_up((int64_t)bytes, 16);
    return taken;
}

static void scratch_keep(void *context, void *memory) { (void)context, (void)memory; }

bool header_unpack(PacketFields *fields, Message *message, const Packet *packet, Error *err) {
    DecodeSpace scratch;
    scratch.used = 0;
    ProtobufCAllocator allocator = {scratch_take, scratch_keep, &scratch};
    const Wire__Header *header =
        wire__header__unpack(&allocator, packet->header_bytes, packet->header);
    if (!header || (uint32_t)header->kind > MESSAGE_DISMISS || !isfinite(header->seconds) ||
        header->seconds < 0 || header->exploration.len > sizeof message->exploration)
        return failure(err, "it sent something that is not a Rondo message");

    *fields = (PacketFields){header->number, header->received, header->payload_bytes,
                             header->payload_hash};
    *message = (Message){.kind = (MessageKind)header->kind,
                         .protocol = header->protocol,
                         .job = header->job,
                         .hash = header->hash,
                         .round = header->round,
                         .index = header->index,
                         .count = header->count,
                         .seconds = header->seconds,
                         .unpacked_bytes = header->unpacked_bytes};
    if (header->exploration.len > 0)
        memcpy(message->exploration, header->exploration.data, header->exploration.len);
    text_copy(message->text, sizeof message->text, header->text);
    text_make_printable(message->text);
    return true;
}
