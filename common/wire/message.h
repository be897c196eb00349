// A whole message, as the rest of the program sees it. proto/wire.proto says which fields each kind
// uses.
#pragma once

#include "common/base/blob.h"

enum {
    WIRE_PROTOCOL = 2,
    WIRE_RECEIPT_BYTES = 64 << 10, // weights of this size or more are answered with a receipt
};

typedef enum {
    MESSAGE_HELLO = 2,
    MESSAGE_REFUSE,
    MESSAGE_WELCOME,
    MESSAGE_DESCRIBED,
    MESSAGE_START,
    MESSAGE_WEIGHTS,
    MESSAGE_RECEIPT,
    MESSAGE_LEASE,
    MESSAGE_SEGMENT,
    MESSAGE_RELEASE,
    MESSAGE_RELEASED,
    MESSAGE_EVALUATE,
    MESSAGE_SCORES,
    MESSAGE_FAILED,
    MESSAGE_GOODBYE,
    MESSAGE_DISMISS,
} MessageKind;

typedef struct {
    MessageKind kind;
    uint32_t protocol;
    uint64_t job, hash;
    int64_t round;
    uint32_t index, count;
    double seconds; // finite and not negative
    uint8_t exploration[32];
    char text[1024];       // printable
    Blob *payload;         // may be NULL
    size_t unpacked_bytes; // set by message_compress; 0 in all that is received
} Message;

// Replaces the payload with a zstd frame, if that is worth the time.
void message_compress(Message *message);

// First in, first out. Starts as {0}.
typedef struct {
    Message *items;
    int first, count, capacity;
} MessageQueue;

void message_queue_push(MessageQueue *queue, const Message *message); // shares the payload
bool message_queue_pop(MessageQueue *queue, Message *message);        // the payload is yours
void message_queue_free(MessageQueue *queue);
