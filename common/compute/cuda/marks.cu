// Marks are events on the compute stream, or on that of the downloads. On a card that has failed
// every mark counts as reached, so that whoever waits goes on to `check`.
#include "common/compute/cuda/card.cuh"

// Each stream numbers its own marks, and this bit tells them apart.
static const Mark DOWNLOAD_BIT = (Mark)1 << 63;

static Timeline *timeline_of(Card *card, Mark mark) {
    return mark & DOWNLOAD_BIT ? &card->download_marks : &card->compute_marks;
}

static cudaEvent_t event_of(const Timeline *line, Mark number) {
    CHECK(line->last - number < DEVICE_MARKS);
    return line->events[number % DEVICE_MARKS];
}

// A mark whose event has been reused is stood in for by the oldest that is remembered.
static Mark remembered(const Timeline *line, Mark number) {
    return line->last - number < DEVICE_MARKS ? number : line->last - (DEVICE_MARKS - 1);
}

static Mark add_mark(Card *card, Timeline *line, cudaStream_t stream) {
    CHECK(!card->recording);
    cudaEvent_t event = event_of(line, ++line->last);
    if (card_enter(card)) TRY(card, cudaEventRecord(event, stream));
    return line->last;
}

Mark card_mark(Device *device) {
    Card *card = card_of(device);
    return add_mark(card, &card->compute_marks, card->compute);
}

Mark card_mark_downloads(Card *card) {
    return add_mark(card, &card->download_marks, card->downloads) | DOWNLOAD_BIT;
}

bool card_reached(Device *device, Mark mark) {
    Card *card = card_of(device);
    Timeline *line = timeline_of(card, mark);
    Mark number = mark & ~DOWNLOAD_BIT;
    CHECK(!card->recording);
    if (number > line->last) return false;
    if (number <= line->reached || !card_enter(card)) return true;
    number = remembered(line, number);
    cudaError_t status = cudaEventQuery(event_of(line, number));
    if (status == cudaErrorNotReady) {
        (void)cudaGetLastError();
        return false;
    }
    if (card_ok(card, status, "queued work")) line->reached = number;
    return true;
}

void card_wait(Device *device, Mark mark) {
    Card *card = card_of(device);
    Timeline *line = timeline_of(card, mark);
    Mark number = mark & ~DOWNLOAD_BIT;
    CHECK(number <= line->last && !card->recording);
    if (number <= line->reached || !card_enter(card)) return;
    number = remembered(line, number);
    if (card_ok(card, cudaEventSynchronize(event_of(line, number)), "queued work"))
        line->reached = number;
}

double card_seconds_between(Device *device, Mark first, Mark last) {
    Card *card = card_of(device);
    const Timeline *line = &card->compute_marks;
    cudaEvent_t start = event_of(line, first), end = event_of(line, last);
    float milliseconds = 0;
    bool known = card_enter(card) && TRY(card, cudaEventElapsedTime(&milliseconds, start, end));
    return known ? milliseconds / 1e3 : 0;
}
