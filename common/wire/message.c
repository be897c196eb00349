#include "common/wire/message.h"

#include <stdlib.h>
#include <zstd.h>

#include "common/base/memory.h"

enum { WORTH_COMPRESSING = 16 << 10, SAMPLE_BYTES = 128 << 10 };

// NULL unless it saves a fifth: zstd gives up as soon as the room is used.
static Blob *compress(const void *data, size_t bytes) {
    Blob *packed = blob_try_new(bytes - bytes / 5);
    if (!packed) return NULL;
    packed->size = ZSTD_compress(packed->data, packed->size, data, bytes, 1);
    if (ZSTD_isError(packed->size)) blob_release(&packed);
    return packed;
}

void message_compress(Message *message) {
    size_t bytes = blob_size(message->payload);
    if (bytes < WORTH_COMPRESSING || message->unpacked_bytes > 0) return;
    Blob *packed = compress(message->payload->data, MIN(bytes, SAMPLE_BYTES));
    if (packed && bytes > SAMPLE_BYTES) {
        blob_release(&packed);
        packed = compress(message->payload->data, bytes);
    }
    if (!packed) return;
    blob_release(&message->payload);
    message->payload = packed;
    message->unpacked_bytes = bytes;
}

void message_queue_push(MessageQueue *queue, const Message *message) {
    if (queue->count == queue->capacity) {
        MessageQueue larger = {.count = queue->count, .capacity = MAX(4, 2 * queue->capacity)};
        larger.items = NEW_ARRAY(Message, larger.capacity);
        for (int i = 0; i < queue->count; i++)
            larger.items[i] = queue->items[(queue->first + i) % queue->capacity];
        free(queue->items);
        *queue = larger;
    }
    queue->items[(queue->first + queue->count++) % queue->capacity] = *message;
    blob_share(message->payload);
}

bool message_queue_pop(MessageQueue *queue, Message *message) {
    if (queue->count == 0) return false;
    *message = queue->items[queue->first];
    queue->first = (queue->first + 1) % queue->capacity;
    queue->count--;
    return true;
}

void message_queue_free(MessageQueue *queue) {
    for (Message message; message_queue_pop(queue, &message);) blob_release(&message.payload);
    free(queue->items);
    *queue = (MessageQueue){0};
}
