// A launch takes microseconds however little it does. So within a DeviceGraph, neighbours become
// one launch in three ways, none of which changes a bit:
//
// - Small row kernels and narrow sums run in turn in one block, with barriers in between. Such are
//   a loss and the sums of its metrics, or a gradient's norm and Adam's scalars.
// - Sums that do not touch each other's results run side by side. Such are a pass's biases.
// - A network's head finishes the layer before it, if cuBLAS multiplied that (gemm.cu).
#include <string.h>

#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/row_kernel.cuh"

// For one block. Past these, its threads' loops are estimated to outlast a launch. A row is more
// work than a cell.
enum { MAX_STEP_ROWS = 2 * BLOCK_THREADS, MAX_STEP_CELLS = 8 * BLOCK_THREADS };

void card_launch_held(Card *card) {
    HeldLaunches *held = &card->held;
    const Sequence &sequence = held->sequence;
    if (held->unfinished.c && card_enter(card)) card_finish_gemm(card, &held->unfinished);
    held->unfinished = {};
    if (held->count > 0 && card_enter(card)) {
        if (held->group.count == held->count)
            card_start_sums(card, held->group);
        else if (held->count == 1)
            card_start_rows(card, held->first_kernel, sequence.steps[0].rows,
                            sequence.steps[0].columns, sequence.words);
        else
            card_ok(card, start_sequence(sequence, card->compute), "a sequence of small kernels");
    }
    held->count = held->group.count = held->sequence.step_count = held->sequence.word_count = 0;
}

static int words_for(size_t bytes) { return (int)ceil_div(bytes, sizeof(uint64_t)); }

static bool sequence_takes(const HeldLaunches *held, size_t bytes) {
    return held->sequence.step_count == held->count && held->count < SEQUENCE_STEPS &&
           held->sequence.word_count + words_for(bytes) <= SEQUENCE_WORDS;
}

static void add_step(Sequence *sequence, int kernel, int rows, int columns, const void *args,
                     size_t bytes) {
    sequence->steps[sequence->step_count++] = {kernel, rows, columns, sequence->word_count};
    memcpy(&sequence->words[sequence->word_count], args, bytes);
    sequence->word_count += words_for(bytes);
}

void card_merge_rows(Card *card, const RowKernel *kernel, int rows, int columns, const void *args) {
    HeldLaunches *held = &card->held;
    bool small = card->merging &&
                 (columns == 1 ? rows <= MAX_STEP_ROWS : (int64_t)rows * columns <= MAX_STEP_CELLS);
    if (!small || !sequence_takes(held, kernel->args_size)) card_launch_held(card);
    if (!small || !sequence_takes(held, kernel->args_size)) {
        card_start_rows(card, kernel, rows, columns, args);
        return;
    }
    add_step(&held->sequence, kernel->number, rows, columns, args, kernel->args_size);
    if (held->count++ == 0) held->first_kernel = kernel;
}

static bool writes_within(const Sum &sum, const float *start, int64_t count) {
    return (uintptr_t)sum.out < (uintptr_t)(start + count) &&
           (uintptr_t)start < (uintptr_t)(sum.out + sum.columns);
}

static bool group_takes(const HeldLaunches *held, const Sum &sum) {
    if (held->group.count != held->count || held->count == GROUP_SUMS) return false;
    for (const Sum *other = held->group.sums; other < held->group.sums + held->count; other++)
        if (writes_within(sum, other->x, other->rows * other->columns) ||
            writes_within(*other, sum.x, sum.rows * sum.columns) ||
            writes_within(sum, other->out, other->columns))
            return false;
    return true;
}

void card_merge_sum(Card *card, const Sum &sum) {
    HeldLaunches *held = &card->held;
    bool narrow = sum.strips == 1;
    if (!(narrow && sequence_takes(held, sizeof sum)) && !group_takes(held, sum))
        card_launch_held(card);
    if (narrow && sequence_takes(held, sizeof sum))
        add_step(&held->sequence, SUM_STEP, 0, 0, &sum, sizeof sum);
    if (group_takes(held, sum)) held->group.sums[held->group.count++] = sum;
    held->count++;
    if (!card->merging) card_launch_held(card);
}
