// Reductions. The order of additions depends on the shape alone, so results repeat bit for bit.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/threads.cuh"

enum {
    STRIP_COLUMNS = 16,    // that one block sums: 64 bytes of each row
    ONE_PASS_VALUES = 64,  // for each thread; past that, a second launch is the cheaper
    FIRST_PASS_VALUES = 8, // for each thread, until the card is full
    FIRST_PASS_BLOCKS = PARTIAL_SUMS / STRIP_COLUMNS, // enough to fill it
};

struct Sum {
    float *out;     // [gridDim.y, columns]  blocks along y take rows in turn
    const float *x; // [rows, columns]
    int64_t rows;
    int columns;
    bool squared;
};

static __global__ void sum_columns(Sum sum, Teams teams) {
    int64_t column = team_index(teams), step = (int64_t)gridDim.y * teams.size;
    int rank = team_rank(teams);
    float total = 0.0f;
    if (column < sum.columns) {
        for (int64_t row = (int64_t)blockIdx.y * teams.size + rank; row < sum.rows; row += step) {
            float x = sum.x[row * sum.columns + column];
            total = fmaf(x, sum.squared ? x : 1.0f, total);
        }
    }
    total = team_sum(teams, total);
    if (rank == 0 && column < sum.columns)
        sum.out[(int64_t)blockIdx.y * sum.columns + column] = total;
}

static void reduce(Card *card, Sum sum) {
    if (sum.columns == 0 || !card_enter(card)) return;
    int strip = 1;
    while (strip < MIN(sum.columns, (int)STRIP_COLUMNS)) strip *= 2;
    Teams teams = {BLOCK_THREADS / strip, true};
    unsigned strips = blocks_for(sum.columns, strip);

    int64_t values = ceil_div(sum.rows, teams.size);
    int64_t slices =
        MIN(ceil_div(values, FIRST_PASS_VALUES), (int64_t)(FIRST_PASS_BLOCKS / strips));
    if (values > ONE_PASS_VALUES && slices > 1) {
        Sum first = sum;
        first.out = card->partial_sums;
        dim3 grid(strips, (unsigned)slices);
        if (!card_ok(card, launch(sum_columns, grid, BLOCK_THREADS, card->compute, first, teams),
                     "a sum"))
            return;
        sum = {sum.out, card->partial_sums, slices, sum.columns, false};
    }
    card_ok(card, launch(sum_columns, strips, BLOCK_THREADS, card->compute, sum, teams), "a sum");
}

void card_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    reduce(card_of(device), {out, x, rows, columns, false});
}

void card_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    reduce(card_of(device), {out, x, count, 1, true});
}
