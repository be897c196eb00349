#include "common/wire/channel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/wire/header.h"

// A message whose payload is partly sent, or partly received.
typedef struct {
    Message message;
    size_t done;
    uint64_t hash;
} PartialMessage;

typedef struct {
    uint64_t packets;
    uint64_t cost, confirmed; // of all packets, and of those that the sender knows have arrived
    double last;              // when the last packet went or came
    PartialMessage transfer;
} Direction;

struct Channel {
    MessageQueue queue;
    Direction out, in;
    size_t limit;
};

// Each packet costs something beyond its bytes, so that one window bounds their number too.
static uint64_t packet_cost(const Packet *packet) {
    return packet->chunk_bytes + CHANNEL_WINDOW_BYTES / CHANNEL_WINDOW_PACKETS;
}

static bool under_way(const PartialMessage *transfer) {
    return transfer->done < blob_size(transfer->message.payload);
}

Channel *channel_new(size_t limit, double now) {
    Channel *channel = NEW(Channel);
    channel->limit = limit;
    channel->out.last = channel->in.last = now;
    return channel;
}

void channel_free(Channel *channel) {
    if (!channel) return;
    message_queue_free(&channel->queue);
    blob_release(&channel->out.transfer.message.payload);
    blob_release(&channel->in.transfer.message.payload);
    free(channel);
}

void channel_set_limit(Channel *channel, size_t limit) { channel->limit = limit; }
double channel_silence(const Channel *channel, double now) { return now - channel->in.last; }

// Sending -----------------------------------------------------------------------------------------

void channel_send(Channel *channel, const Message *message) {
    message_queue_push(&channel->queue, message);
}

bool channel_drained(const Channel *channel) {
    return channel->queue.count == 0 && !under_way(&channel->out.transfer);
}

static void cut_chunk(Packet *packet, PartialMessage *transfer) {
    packet->owner = transfer->message.payload;
    packet->chunk = (const uint8_t *)blob_data(packet->owner) + transfer->done;
    packet->chunk_bytes = MIN(blob_size(packet->owner) - transfer->done, PACKET_CHUNK_BYTES);
    transfer->done += packet->chunk_bytes;
}

bool channel_next_packet(Channel *channel, Packet *packet, double ping_seconds, double now) {
    static const Message ping = {.kind = (MessageKind)PACKET_PING};
    static const Message more = {.kind = (MessageKind)PACKET_MORE};
    Direction *out = &channel->out, *in = &channel->in;
    PartialMessage *transfer = &out->transfer;
    if (!under_way(transfer)) blob_release(&transfer->message.payload);

    PacketFields fields = {.number = out->packets, .received = in->cost};
    const Message *message = &ping;
    packet->chunk_bytes = 0;
    if (!channel_drained(channel) && out->cost - out->confirmed < CHANNEL_WINDOW_BYTES) {
        message = &more;
        if (!under_way(transfer)) {
            message_queue_pop(&channel->queue, &transfer->message);
            message = &transfer->message;
            transfer->done = 0;
            fields.payload_bytes = blob_size(message->payload);
            fields.payload_hash = fields.payload_bytes ? blob_hash(message->payload) : 0;
        }
        cut_chunk(packet, transfer);
        out->cost += packet_cost(packet);
    } else if (in->cost - in->confirmed < CHANNEL_WINDOW_BYTES / 4 &&
               now - out->last < ping_seconds) {
        return false;
    }
    header_pack(packet, &fields, message);
    in->confirmed = in->cost;
    out->packets++;
    out->last = now;
    return true;
}

void packet_farewell(Packet *packet, MessageKind kind, const char *text) {
    Message message = {.kind = kind};
    text_copy(message.text, sizeof message.text, text);
    header_pack(packet, &(PacketFields){0}, &message);
    packet->chunk_bytes = 0;
}

// Receiving ---------------------------------------------------------------------------------------

static bool make_room(Blob **blob, uint64_t bytes, size_t limit, Error *err) {
    if (bytes > limit)
        return failure(err, "it sent a message of %s, and the limit is %s",
                       label_bytes((double)bytes).text, label_bytes((double)limit).text);
    *blob = blob_try_new(bytes);
    return *blob || failure(err, "no memory for a message of %s", label_bytes((double)bytes).text);
}

static bool decompress(Message *message, size_t limit, Error *err) {
    Blob *whole = NULL;
    if (!make_room(&whole, message->unpacked_bytes, limit, err)) return false;
    bool fits =
        whole->size == ZSTD_decompress(whole->data, whole->size, blob_data(message->payload),
                                       blob_size(message->payload));
    blob_release(&message->payload);
    message->payload = whole;
    message->unpacked_bytes = 0;
    return fits || failure(err, "it sent damaged compressed data");
}

static bool add_chunk(Channel *channel, const PacketFields *fields, const Message *head,
                      const Packet *packet, Error *err) {
    PartialMessage *transfer = &channel->in.transfer;
    Message *message = &transfer->message;
    if (under_way(transfer) != ((int)head->kind == PACKET_MORE))
        return failure(err, "it sent a message's chunks out of order");
    if (!under_way(transfer)) {
        *transfer = (PartialMessage){*head, 0, fields->payload_hash};
        if (fields->payload_bytes > 0 &&
            !make_room(&message->payload, fields->payload_bytes, channel->limit, err))
            return false;
    }
    if (packet->chunk_bytes > blob_size(message->payload) - transfer->done)
        return failure(err, "it sent more than it announced");
    if (message->payload && packet->chunk_bytes > 0)
        memcpy(message->payload->data + transfer->done, packet->chunk, packet->chunk_bytes);
    transfer->done += packet->chunk_bytes;
    return true;
}

static bool hand_over(Channel *channel, Message *message, Error *err) {
    PartialMessage *transfer = &channel->in.transfer;
    *message = transfer->message;
    transfer->message.payload = NULL;
    bool sound = message->payload && blob_hash(message->payload) != transfer->hash
                     ? failure(err, "a message was damaged on its way")
                     : message->unpacked_bytes == 0 || decompress(message, channel->limit, err);
    if (!sound) blob_release(&message->payload);
    return sound;
}

static bool follows(const Channel *channel, const PacketFields *fields, Error *err) {
    if (fields->number != channel->in.packets)
        return failure(err, "messages were lost (number %" PRIu64 " came in place of %" PRIu64 ")",
                       fields->number, channel->in.packets);
    if (fields->received < channel->out.confirmed || fields->received > channel->out.cost)
        return failure(err, "it confirmed messages that were never sent");
    return true;
}

ChannelEvent channel_receive(Channel *channel, Message *message, const Packet *packet, double now,
                             Error *err) {
    PacketFields fields;
    if (!header_unpack(&fields, message, packet, err)) return CHANNEL_BROKEN;
    MessageKind kind = message->kind;
    if (kind == MESSAGE_REFUSE || kind == MESSAGE_GOODBYE || kind == MESSAGE_DISMISS)
        return CHANNEL_MESSAGE;
    if (!follows(channel, &fields, err)) return CHANNEL_BROKEN;

    Direction *in = &channel->in;
    in->packets++;
    in->last = now;
    channel->out.confirmed = fields.received;
    if ((int)kind == PACKET_PING) return CHANNEL_NOTHING;

    in->cost += packet_cost(packet);
    if (!add_chunk(channel, &fields, message, packet, err)) return CHANNEL_BROKEN;
    if (under_way(&in->transfer)) return CHANNEL_NOTHING;
    return hand_over(channel, message, err) ? CHANNEL_MESSAGE : CHANNEL_BROKEN;
}
