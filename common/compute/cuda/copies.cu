// Four ways to move bytes, each on its own stream: in order, ahead of time, afterwards, and at
// once.
#include <string.h>

#include "common/compute/cuda/card.cuh"

static bool queue_copy(Card *card, cudaStream_t stream, void *to, const void *from, size_t bytes) {
    return bytes == 0 || TRY(card, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

void card_copy(Device *device, void *to, const void *from, size_t bytes) {
    Card *card = card_of(device);
    if (card_enter(card)) queue_copy(card, card->compute, to, from, bytes);
}

// The host never waits here. The copy waits for the readers of the upload before last, and later
// operations wait for the copy, so any later mark also means that `host` has been read.
const void *card_upload(Device *device, const void *host, size_t bytes) {
    Card *card = card_of(device);
    CHECK(bytes <= DEVICE_UPLOAD_BYTES && !card->recording);
    const Landing *last = &card->landings[card->latest_landing];
    const Landing *next = &card->landings[card->latest_landing ^= 1];
    (void)(card_enter(card) && TRY(card, cudaStreamWaitEvent(card->uploads, next->consumed, 0)) &&
           queue_copy(card, card->uploads, next->memory, host, bytes) &&
           TRY(card, cudaEventRecord(next->filled, card->uploads)) &&
           TRY(card, cudaEventRecord(last->consumed, card->compute)) &&
           TRY(card, cudaStreamWaitEvent(card->compute, next->filled, 0)));
    return next->memory;
}

// A wait binds to the event's latest record, so one event serves all downloads.
Mark card_download(Device *device, void *host, const void *from, size_t bytes) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    (void)(card_enter(card) && TRY(card, cudaEventRecord(card->download_ready, card->compute)) &&
           TRY(card, cudaStreamWaitEvent(card->downloads, card->download_ready, 0)) &&
           queue_copy(card, card->downloads, host, from, bytes));
    return card_mark_downloads(card);
}

// A copy with pageable memory may wait for other streams, so these go through a pinned buffer.
static bool copy_at_once(Card *card, void *to, const void *from, size_t bytes) {
    return card_enter(card) && queue_copy(card, card->express, to, from, bytes) &&
           TRY(card, cudaStreamSynchronize(card->express));
}

void card_write(Device *device, void *to, const void *host, size_t bytes) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    pthread_mutex_lock(&card->express_lock);
    for (size_t done = 0; done < bytes; done += BOUNCE_BYTES) {
        size_t piece = MIN(bytes - done, (size_t)BOUNCE_BYTES);
        memcpy(card->bounce, (const char *)host + done, piece);
        if (!copy_at_once(card, (char *)to + done, card->bounce, piece)) break;
    }
    pthread_mutex_unlock(&card->express_lock);
}

void card_read(Device *device, void *host, const void *from, size_t bytes) {
    Card *card = card_of(device);
    pthread_mutex_lock(&card->express_lock);
    for (size_t done = 0; done < bytes; done += BOUNCE_BYTES) {
        size_t piece = MIN(bytes - done, (size_t)BOUNCE_BYTES);
        if (!copy_at_once(card, card->bounce, (const char *)from + done, piece)) break;
        memcpy((char *)host + done, card->bounce, piece);
    }
    pthread_mutex_unlock(&card->express_lock);
}
