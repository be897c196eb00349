// Finds and starts the kernels of the *_kernels.h headers.
#include "common/compute/cuda/row_kernel.cuh"

#include "common/base/text.h"
#include "common/compute/cuda/card.cuh"

// A small launch is bound by latency, and ends sooner when spread over more multiprocessors.
enum { SMALL_LAUNCH_CELLS = 16 << 10, SMALL_BLOCK_THREADS = 64 };

static const RowKernel *all_kernels;

static const RowKernel *find_kernel(const char *name) {
    const RowKernel *kernel = all_kernels;
    while (kernel && !text_equal(kernel->name, name)) kernel = kernel->next;
    return kernel;
}

RowKernel::RowKernel(const char *kernel_name, size_t kernel_args_size, Start *kernel_start,
                     int kernel_number)
    : name(kernel_name), args_size(kernel_args_size), start(kernel_start), number(kernel_number),
      next(all_kernels) {
    bool name_is_unique = !find_kernel(name);
    CHECK(name_is_unique);
    all_kernels = this;
}

void card_launch(Device *device, const Kernel *kernel, int rows, int columns, const void *args) {
    Card *card = card_of(device);
    if (rows == 0 || columns == 0 || !card_enter(card)) return;
    const RowKernel *ours = find_kernel(kernel->name);
    if (!ours || ours->args_size != kernel->args_size) {
        card_fail(card, kernel->name, "the back end has no such kernel; `make gpu` rebuilds it");
        return;
    }
    card_merge_rows(card, ours, rows, columns, args);
}

void card_start_rows(Card *card, const RowKernel *kernel, int rows, int columns, const void *args) {
    int64_t cells = (int64_t)rows * columns;
    int threads = cells <= SMALL_LAUNCH_CELLS ? (int)SMALL_BLOCK_THREADS : (int)BLOCK_THREADS;
    unsigned blocks = blocks_for(cells, threads);
    card_ok(card, kernel->start(blocks, threads, card->compute, rows, columns, args), kernel->name);
}
