// Marks are events on the compute stream. On a card that has failed every mark counts as reached,
// so that whoever waits goes on to `check`.
#include "common/compute/cuda/card.cuh"

static cudaEvent_t event_of(const Card *card, Mark mark) {
    CHECK(card->last_mark - mark < DEVICE_MARKS);
    return card->marks[mark % DEVICE_MARKS];
}

// A mark whose event has been reused is stood in for by the oldest that is remembered.
static Mark remembered(const Card *card, Mark mark) {
    return card->last_mark - mark < DEVICE_MARKS ? mark : card->last_mark - (DEVICE_MARKS - 1);
}

Mark card_mark(Device *device) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    cudaEvent_t event = event_of(card, ++card->last_mark);
    if (card_enter(card)) TRY(card, cudaEventRecord(event, card->compute));
    return card->last_mark;
}

bool card_reached(Device *device, Mark mark) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    if (mark > card->last_mark) return false;
    if (mark <= card->reached_mark || !card_enter(card)) return true;
    mark = remembered(card, mark);
    cudaError_t status = cudaEventQuery(event_of(card, mark));
    if (status == cudaErrorNotReady) {
        (void)cudaGetLastError();
        return false;
    }
    if (card_ok(card, status, "queued work")) card->reached_mark = mark;
    return true;
}

void card_wait(Device *device, Mark mark) {
    Card *card = card_of(device);
    CHECK(mark <= card->last_mark && !card->recording);
    if (mark <= card->reached_mark || !card_enter(card)) return;
    mark = remembered(card, mark);
    if (card_ok(card, cudaEventSynchronize(event_of(card, mark)), "queued work"))
        card->reached_mark = mark;
}

double card_seconds_between(Device *device, Mark first, Mark last) {
    Card *card = card_of(device);
    cudaEvent_t start = event_of(card, first), end = event_of(card, last);
    float milliseconds = 0;
    bool known = card_enter(card) && TRY(card, cudaEventElapsedTime(&milliseconds, start, end));
    return known ? milliseconds / 1e3 : 0;
}
