// Runs a kernel, one block and one thread at a time. A thread runs until it ends or has to wait,
// so it needs a stack of its own (a fiber) only while it waits.
#undef _FORTIFY_SOURCE // which takes a longjmp to another stack for an attack

#include "tests/cuda/emulator/kernels.h"

#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cxxabi.h>
#include <dlfcn.h>
#include <ucontext.h>

#include "tests/cuda/emulator/kernel_calls.h"
#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/streams.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

Running running = {1, 1, 1, 1, nullptr};
__thread bool in_kernel;

namespace {

enum class State { unborn, idle, ready, at_barrier, at_shuffle, at_mma };

struct Fiber {
    State state;
    jmp_buf place;
    unsigned thread;
    uint3 index;
    unsigned mask; // these three are of its shuffle
    int from;
    uint64_t value;
    MmaOperands mma;
};

Fiber fibers[MAX_BLOCK_THREADS], *current;
Fiber *waiting[MAX_BLOCK_THREADS]; // by thread; null once it has ended
char *const stacks = (char *)reserve_pages(MAX_BLOCK_THREADS * STACK_BYTES);
jmp_buf scheduler, kernel_exit;

KernelCall call;
unsigned block_threads, threads_started;
uint3 next_index;

void advance(uint3 &index, uint3 size) {
    if (++index.x < size.x) return;
    index.x = 0;
    if (++index.y < size.y) return;
    index.y = 0;
    index.z++;
}

void become_thread(const Fiber &fiber) {
    threadIdx = fiber.index;
    running.thread = running.phase + fiber.thread;
}

// swapcontext would make a system call each time.
void yield(State state) {
    current->state = state;
    waiting[current->thread] = state == State::idle ? nullptr : current;
    if (!_setjmp(current->place)) _longjmp(scheduler, 1);
}

[[noreturn]] void fiber_main() {
    for (;; yield(State::idle)) {
        while (threads_started < block_threads) {
            current->thread = threads_started++;
            current->index = next_index;
            advance(next_index, blockDim);
            become_thread(*current);
            call.run(call.closure);
            waiting[current->thread] = nullptr;
        }
    }
}

void resume(Fiber &fiber) {
    current = &fiber;
    running.stack = stacks + (current - fibers) * STACK_BYTES;
    become_thread(fiber);
    in_kernel = true;
    if (_setjmp(scheduler)) {
        in_kernel = false;
        return;
    }
    if (current->state != State::unborn) _longjmp(current->place, 1);
    ucontext_t context;
    if (getcontext(&context) != 0) abort();
    context.uc_stack = {(void *)running.stack, 0, STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
    abort();
}

// Completes the shuffle of `lanes[first]`, if all the lanes that it names have come to it.
bool try_shuffle(Fiber *const *lanes, int count, int first) {
    unsigned mask = lanes[first]->mask;
    uint64_t given[32];
    for (int i = 0; i < 32; i++) {
        if (!(mask >> i & 1)) continue;
        if (i >= count || !lanes[i])
            kernel_fault(cudaErrorLaunchFailure, nullptr, "a shuffle names absent lane %d", i);
        if (lanes[i]->state != State::at_shuffle || lanes[i]->mask != mask) return false;
        given[i] = lanes[i]->value;
    }
    for (int i = 0; i < 32; i++) {
        if (!(mask >> i & 1)) continue;
        lanes[i]->value = mask >> lanes[i]->from & 1 ? given[lanes[i]->from] : ~0ULL;
        lanes[i]->state = State::ready;
    }
    return true;
}

bool release_mmas() {
    bool released = false;
    for (unsigned warp = 0; warp < block_threads; warp += 32) {
        const MmaOperands *lanes[32];
        unsigned count = 0;
        for (unsigned thread = warp; thread < MIN(warp + 32, block_threads); thread++)
            if (waiting[thread] && waiting[thread]->state == State::at_mma)
                lanes[count++] = &waiting[thread]->mma;
        if (count == 0) continue;
        if (count < 32)
            kernel_fault(cudaErrorLaunchFailure, nullptr, "only %u of 32 lanes reach an mma",
                         count);
        multiply_in_warp(lanes);
        for (unsigned i = 0; i < 32; i++) waiting[warp + i]->state = State::ready;
        released = true;
    }
    return released;
}

bool release_shuffles() {
    bool released = false;
    for (unsigned thread = 0; thread < block_threads; thread++) {
        unsigned warp = thread & ~31u;
        if (waiting[thread] && waiting[thread]->state == State::at_shuffle)
            released |= try_shuffle(waiting + warp, MIN(32, block_threads - warp), thread - warp);
    }
    return released;
}

// False if all threads have ended.
bool release_barrier() {
    unsigned arrived = 0, stuck = 0;
    for (unsigned thread = 0; thread < block_threads; thread++) {
        if (!waiting[thread]) continue;
        (waiting[thread]->state == State::at_barrier ? arrived : stuck)++;
        waiting[thread]->state = State::ready;
    }
    if (stuck) kernel_fault(cudaErrorLaunchFailure, nullptr, "a shuffle can never complete");
    if (arrived && arrived < block_threads)
        kernel_fault(cudaErrorLaunchFailure, nullptr, "only %u of %u threads reach __syncthreads",
                     arrived, block_threads);
    running.phase += block_threads;
    return arrived > 0;
}

void run_block() {
    running.block = running.phase;
    threads_started = 0;
    next_index = {0, 0, 0};
    for (Fiber *fiber = fibers; threads_started < block_threads; fiber++) resume(*fiber);
    while (release_shuffles() || release_mmas() || release_barrier())
        for (unsigned thread = 0; thread < block_threads; thread++)
            if (waiting[thread] && waiting[thread]->state == State::ready) resume(*waiting[thread]);
}

void run_kernel(const KernelCall &kernel, dim3 grid, dim3 block) {
    call = kernel;
    gridDim = grid;
    blockDim = block;
    block_threads = block.x * block.y * block.z;
    if (running.phase > UINT32_MAX / 2) forget_stamps(), running.phase = 1;
    running.kernel = running.phase;
    if (_setjmp(kernel_exit)) {
        for (Fiber &fiber : fibers) fiber.state = State::unborn;
        return;
    }
    for (blockIdx = {0, 0, 0}; blockIdx.z < gridDim.z; advance(blockIdx, gridDim)) run_block();
}

bool fits(dim3 size, dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

} // namespace

void kernel_fault(cudaError_t code, const void *code_address, const char *format, ...) {
    in_kernel = false;
    char deed[256], source[256] = "";
    va_list args;
    va_start(args, format);
    (void)vsnprintf(deed, sizeof deed, format, args);
    va_end(args);
    Dl_info file;
    if (code_address && dladdr(code_address, &file))
        (void)snprintf(source, sizeof source, "; see addr2line -i -e %s %#tx", file.dli_fname,
                       (const char *)code_address - 1 - (const char *)file.dli_fbase);
    char *type = abi::__cxa_demangle(call.type, nullptr, nullptr, nullptr);
    sticky_error = fault(code, "%s, in thread (%u, %u, %u) of block (%u, %u, %u) of kernel %s%s",
                         deed, threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y,
                         blockIdx.z, type ? type : call.type, source);
    free(type);
    running.phase += block_threads;
    _longjmp(kernel_exit, 1);
}

int lane() { return current->thread % 32; }

void block_barrier() { yield(State::at_barrier); }

void warp_mma(MmaOperands operands) {
    current->mma = operands;
    yield(State::at_mma);
}

uint64_t warp_exchange(unsigned mask, uint64_t value, int from) {
    if (!(mask >> lane() & 1))
        kernel_fault(cudaErrorLaunchFailure, nullptr, "a shuffle's mask leaves out its own lane");
    current->mask = mask;
    current->value = value;
    current->from = from;
    yield(State::at_shuffle);
    return current->value;
}

cudaError_t queue_kernel(const KernelCall &kernel, dim3 grid, dim3 block, size_t dynamic_shared,
                         cudaStream_t stream) {
    return api_call([&] {
        TRY(check_stream(stream));
        if (!fits(grid, {INT32_MAX, 65535, 65535}) || !fits(block, {1024, 1024, 64}) ||
            block.x * block.y * block.z > MAX_BLOCK_THREADS)
            return fault(cudaErrorInvalidConfiguration, "no card runs %ux%ux%u blocks of %ux%ux%u",
                         grid.x, grid.y, grid.z, block.x, block.y, block.z);
        if (dynamic_shared)
            return fault(cudaErrorInvalidValue, "dynamic shared memory is not emulated");
        if (settings.count_only && kernel.operand_bytes < 0)
            return fault(cudaErrorInvalidValue, "operand_bytes.h does not know kernel %s",
                         kernel.type);
        counts.kernel_launches++;
        const char *bytes = (const char *)kernel.closure;
        return submit(stream, [=, frozen = std::vector<char>(bytes, bytes + kernel.size)] {
            counts.threads_run += (int64_t)grid.x * grid.y * grid.z * block.x * block.y * block.z;
            KernelCall copy = kernel;
            copy.closure = frozen.data();
            if (count_launch(MAX(kernel.operand_bytes, 0))) run_kernel(copy, grid, block);
        });
    });
}

} // namespace emulator
