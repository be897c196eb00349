// Reductions: one pass over a short matrix, and two over a long one.
#include "common/compute/cuda/card.cuh"

enum {
    STRIP_COLUMNS = 16,    // that one block sums: 64 bytes of each row
    ONE_PASS_VALUES = 64,  // for each thread; past that, a second launch is the cheaper
    FIRST_PASS_VALUES = 8, // for each thread, until the card is full
    FIRST_PASS_BLOCKS = PARTIAL_SUMS / STRIP_COLUMNS, // enough to fill it
};

static __global__ void sum_columns(Sum sum) { sum_strip(sum, blockIdx.x, blockIdx.y, gridDim.y); }

static __global__ void sum_group(SumGroup group) {
    int strip = blockIdx.x, i = 0;
    while (strip >= group.sums[i].strips) strip -= group.sums[i++].strips;
    sum_strip(group.sums[i], strip, 0, 1);
}

static void start_sum(Card *card, const Sum &sum, int slices) {
    dim3 grid(sum.strips, slices);
    card_ok(card, launch(sum_columns, grid, BLOCK_THREADS, card->compute, sum), "a sum");
}

void card_start_sums(Card *card, const SumGroup &group) {
    if (group.count == 1) return start_sum(card, group.sums[0], 1);
    unsigned strips = 0;
    for (int i = 0; i < group.count; i++) strips += group.sums[i].strips;
    card_ok(card, launch(sum_group, strips, BLOCK_THREADS, card->compute, group), "a sum");
}

// Starts the first pass if there are two, and returns the last.
static Sum begin_sum(Card *card, float *out, const float *x, int64_t rows, int columns,
                     bool squared) {
    int strip = 1;
    while (strip < MIN(columns, (int)STRIP_COLUMNS)) strip *= 2;
    Teams teams = {BLOCK_THREADS / strip, true};
    int strips = (int)blocks_for(columns, strip);

    int64_t values = ceil_div(rows, teams.size);
    int slices = MIN(ceil_div(values, FIRST_PASS_VALUES), (int64_t)(FIRST_PASS_BLOCKS / strips));
    if (values <= ONE_PASS_VALUES || slices <= 1)
        return {out, x, rows, columns, squared, teams, strips};
    card_launch_held(card);
    start_sum(card, {card->partial_sums, x, rows, columns, squared, teams, strips}, slices);
    return {out, card->partial_sums, slices, columns, false, teams, strips};
}

void card_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    card_merged_sum_rows(device, out, x, rows, columns);
    card_launch_held(card_of(device));
}

void card_merged_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    Card *card = card_of(device);
    if (columns > 0 && card_enter(card))
        card_merge_sum(card, begin_sum(card, out, x, rows, columns, false));
}

void card_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    Card *card = card_of(device);
    if (card_enter(card)) card_merge_sum(card, begin_sum(card, out, x, count, 1, true));
}
