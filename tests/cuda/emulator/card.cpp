// The card's identity and errors, and the controls for tests.
#include "tests/cuda/emulator/card.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/streams.h"

namespace emulator {
namespace {

char first_fault[512];
int64_t live_objects;
thread_local cudaError_t last_error;

[[noreturn]] void refuse_variable(const char *name) {
    (void)fprintf(stderr, "emulated CUDA: %s cannot be \"%s\"\n", name, getenv(name));
    _Exit(2);
}

int64_t number_from(const char *name, int64_t otherwise, int64_t most) {
    const char *text = getenv(name);
    if (!text) return otherwise;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || value < 0 || value > most) refuse_variable(name);
    return value;
}

StreamOrder order_from(const char *name) {
    const char *text = getenv(name);
    if (!text) return ORDER_NEWEST;
    for (int order = 0; order < ORDER_COUNT; order++)
        if (strcmp(text, emulator_order_name((StreamOrder)order)) == 0) return (StreamOrder)order;
    refuse_variable(name);
}

EmulatorSettings settings_from_environment() {
    return {order_from("EMULATED_CUDA_ORDER"),
            (size_t)number_from("EMULATED_CUDA_MEMORY", 4LL << 30, ARENA_BYTES),
            (int)number_from("EMULATED_CUDA_DRIVER", CUDART_VERSION, 99999),
            (int)number_from("EMULATED_CUDA_CARDS", 1, 64),
            (int)number_from("EMULATED_CUDA_CAPABILITY", 86, 999),
            (size_t)number_from("EMULATED_CUDA_PINNED", ARENA_BYTES, ARENA_BYTES),
            number_from("EMULATED_CUDA_COUNT_ONLY", 0, 1) == 1,
            (MmaFault)number_from("EMULATED_CUDA_MMA_FAULT", MMA_SOUND, MMA_CRASHING)};
}

__attribute__((destructor)) void write_counts() {
    const char *path = getenv("EMULATED_CUDA_COUNTS");
    if (!path || counts.allocations == 0) return;
    FILE *file = fopen(path, "ae");
    if (!file) return perror(path);
    (void)fprintf(file,
                  "{\"graph_launches\": %" PRId64 ", \"kernel_launches\": %" PRId64
                  ", \"cublas_calls\": %" PRId64 ", \"copies\": %" PRId64
                  ", \"allocations\": %" PRId64 ", \"host_waits\": %" PRId64
                  ", \"faults\": %" PRId64 ", \"launches_run\": %" PRId64
                  ", \"operand_bytes\": %" PRId64 "}\n",
                  counts.graph_launches, counts.kernel_launches, counts.cublas_calls, counts.copies,
                  counts.allocations, counts.host_waits, counts.faults, counts.launches_run,
                  counts.operand_bytes);
    if (fclose(file) != 0) perror(path);
}

cudaError_t check_card(int card) {
    return card >= 0 && card < settings.cards ? cudaSuccess : cudaErrorInvalidDevice;
}

struct ErrorWords {
    cudaError_t code;
    const char *name, *text;
};

ErrorWords words_for(cudaError_t code) {
#define WORDS(code, text) \
    { code, #code, text }
    static const ErrorWords known[] = {
        WORDS(cudaSuccess, "no error"),
        WORDS(cudaErrorInvalidValue, "invalid argument"),
        WORDS(cudaErrorMemoryAllocation, "out of memory"),
        WORDS(cudaErrorInvalidConfiguration, "invalid configuration argument"),
        WORDS(cudaErrorInsufficientDriver, "the driver is too old for this runtime"),
        WORDS(cudaErrorNoDevice, "no CUDA-capable device is detected"),
        WORDS(cudaErrorInvalidDevice, "invalid device ordinal"),
        WORDS(cudaErrorNoKernelImageForDevice, "no kernel image suits the device"),
        WORDS(cudaErrorInvalidResourceHandle, "invalid resource handle"),
        WORDS(cudaErrorNotReady, "device not ready"),
        WORDS(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
        WORDS(cudaErrorMisalignedAddress, "misaligned address"),
        WORDS(cudaErrorLaunchFailure, "unspecified launch failure"),
    };
    for (const ErrorWords &words : known)
        if (words.code == code) return words;
    return {code, "cudaErrorUnknown", "a rule was broken; see the emulator's message"};
}

} // namespace

EmulatorSettings settings = settings_from_environment();
EmulatorCounts counts;
std::mutex card_lock;
cudaError_t sticky_error;
thread_local int current_card;

cudaError_t fault(cudaError_t code, const char *format, ...) {
    char text[sizeof first_fault];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    (void)fprintf(stderr, "emulated CUDA: %s\n", text);
    if (counts.faults++ == 0) memcpy(first_fault, text, sizeof text);
    return code;
}

bool count_launch(int64_t operand_bytes) {
    counts.launches_run++;
    counts.operand_bytes += operand_bytes;
    return !settings.count_only;
}

void count_created() { counts.allocations++, live_objects++; }
void count_destroyed() { live_objects--; }

cudaError_t card_status() {
    // A driver serves every runtime of its own major version.
    if (settings.driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
    return settings.cards == 0 ? cudaErrorNoDevice : sticky_error;
}

cudaError_t remember(cudaError_t status) {
    if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
    return status;
}

} // namespace emulator

using namespace emulator;

const char *emulator_order_name(StreamOrder order) {
    const char *const names[ORDER_COUNT] = {"eager", "oldest", "newest", "lagging", "leading"};
    return names[order];
}

EmulatorSettings *emulator_settings() { return &settings; }
const char *emulator_first_fault() { return first_fault; }

EmulatorCounts emulator_counts() {
    std::lock_guard<std::mutex> hold(card_lock);
    return counts;
}

int64_t emulator_live_objects() {
    std::lock_guard<std::mutex> hold(card_lock);
    return live_objects;
}

void emulator_reset() {
    std::lock_guard<std::mutex> hold(card_lock);
    abandon_queued_work();
    settings = settings_from_environment();
    counts = {};
    sticky_error = last_error = cudaSuccess;
    first_fault[0] = '\0';
    current_card = 0;
}

const char *cudaGetErrorName(cudaError_t error) { return words_for(error).name; }
const char *cudaGetErrorString(cudaError_t error) { return words_for(error).text; }

cudaError_t cudaPeekAtLastError() {
    return api_call([] { return last_error; });
}

cudaError_t cudaGetLastError() {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = settings.driver_version;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

// Like NVIDIA's, it leaves the count unwritten when it fails.
cudaError_t cudaGetDeviceCount(int *count) {
    return api_call([&] { return *count = settings.cards, cudaSuccess; });
}

cudaError_t cudaGetDevice(int *device) {
    return api_call([&] { return *device = current_card, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
    return api_call([&] {
        TRY(check_card(device));
        current_card = device;
        return cudaSuccess;
    });
}

cudaError_t cudaSetDeviceFlags(unsigned) {
    return api_call([] { return cudaSuccess; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
    return api_call([&] {
        TRY(check_card(device));
        *prop = {};
        (void)snprintf(prop->name, sizeof prop->name, "emulated card %d", device);
        prop->major = settings.compute_capability / 10;
        prop->minor = settings.compute_capability % 10;
        prop->totalGlobalMem = settings.memory;
        prop->multiProcessorCount = 2;
        prop->warpSize = 32;
        prop->maxThreadsPerBlock = 1024;
        prop->canMapHostMemory = prop->unifiedAddressing = 1;
        return cudaSuccess;
    });
}
