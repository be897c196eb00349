// The device table: all that a back end provides. An operation belongs here only if threads must
// cooperate on it; everything else is a row kernel (kernel.h).
//
// Operations run in the order given, possibly later. Pointers are device memory unless they say
// otherwise. One thread drives a device; only `read` may be called from another.
#pragma once

#include "common/base/error.h"
#include "common/compute/convolution.h"

C_API_BEGIN

typedef struct Device Device;

typedef enum {
    MEMORY_DEVICE, // closed to the host
    MEMORY_SHARED, // host memory that kernels and copies can also reach
} MemoryKind;

// A row-major matrix, or one for each member of an ensemble.
typedef struct {
    const float *data;
    int64_t row_stride, member_stride; // in floats
    bool transposed;                   // what is stored is the operand's transpose
} Operand;

// For each member: c[m, n] = finish(bias + a[m, k] b[k, n]). At most one operand is transposed.
//
// On the CPU each element is summed in a fixed order (cpu/cpu.h). So its bits depend on neither the
// tiling, the batch size, the threads nor the instruction set.
typedef struct {
    int m, n, k, members;
    Operand a, b;
    float *c;
    int64_t c_row_stride, c_member_stride; // members may interleave, but share no element
    const float *bias;                     // [members, n], or NULL
    Activation activation;                 // finish is activate(activation, x), or with a gate
    const float *gate; // activate_backward(activation, gate, x); laid out like c; may be NULL
} Gemm;

typedef enum { ISA_PORTABLE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

// A row kernel as KERNEL defines it. A loop covers rows [begin, end), each with `columns` columns.
typedef void KernelLoop(const void *args, int begin, int end, int columns);
typedef struct {
    const char *name; // by which other back ends find their own build of it
    size_t args_size;
    KernelLoop *loops[ISA_COUNT];
} Kernel;

// Work that is repeated with the same addresses and shapes, so that a device may record it once.
// `body` gives operations and does nothing else: once recorded, it is not called again.
typedef struct {
    void (*body)(void *context);
    void *context;
    void *recording; // the device's to use; starts as NULL, and is freed with the device
} Routine;

// Two chains of operations, of which neither touches what the other writes. Like a Routine's body,
// a branch only gives operations, and it may be called on another thread.
typedef struct {
    void (*branches[2])(void *context);
    void *context;
    int64_t multiply_adds; // of both, roughly
} Fork;

// A point in the order of operations. The latest DEVICE_MARKS of them are remembered.
typedef uint64_t Mark;
enum { DEVICE_MARKS = 16, DEVICE_UPLOAD_BYTES = 8 << 20 };

struct Device {
    char name[32];     // as run.device spells it: "cpu", "cuda:0"
    char details[160]; // for people: "AVX-512, 2 threads"
    bool is_host;      // device memory is ordinary memory, and operations finish at once

    void (*close)(Device *device);
    // False once any operation has failed. Later operations then do nothing.
    bool (*check)(Device *device, Error *err);

    size_t (*memory_free)(Device *device);
    void *(*allocate)(Device *device, MemoryKind kind, size_t bytes); // zeroed, or NULL
    void (*release)(Device *device, MemoryKind kind, void *memory);

    // Either side may be shared memory. The host may look at that once a later mark is reached.
    void (*copy)(Device *device, void *to, const void *from, size_t bytes);
    // Sends up to DEVICE_UPLOAD_BYTES of shared memory while earlier work runs, and returns where
    // they will be. That address is good for the operations given before `host` changes or the next
    // upload. The host may change those bytes once a later mark is reached.
    const void *(*upload)(Device *device, const void *host, size_t bytes);
    // Copies to and from any host memory, and waits. These do not wait for earlier operations.
    // What was read counts only if `check` holds afterwards.
    void (*write)(Device *device, void *to, const void *host, size_t bytes);
    void (*read)(Device *device, void *host, const void *from, size_t bytes);

    Mark (*mark)(Device *device);
    bool (*reached)(Device *device, Mark mark);
    void (*wait)(Device *device, Mark mark);
    double (*seconds_between)(Device *device, Mark first, Mark last); // both reached

    void (*repeat)(Device *device, Routine *routine);
    void (*fork)(Device *device, const Fork *fork); // may be NULL; see device_fork
    void (*launch)(Device *device, const Kernel *kernel, int rows, int columns, const void *args);
    void (*gemm)(Device *device, const Gemm *gemm);
    // The floats of workspace that a convolution of this kind and window needs, for these rows or
    // fewer. It looks at nothing else, and gives no operation.
    int64_t (*convolution_workspace)(Device *device, const Convolution *convolution);
    void (*convolve)(Device *device, const Convolution *convolution);
    // Sums in a fixed order: out[columns] over the rows of x[rows, columns], and one of x[i]^2.
    void (*sum_rows)(Device *device, float *out, const float *x, int rows, int columns);
    void (*sum_squares)(Device *device, float *out, const float *x, int64_t count);
};

static inline void device_finish(Device *device) { device->wait(device, device->mark(device)); }

// Gives both branches: side by side if the device gains by it, and otherwise in turn.
static inline void device_fork(Device *device, const Fork *fork) {
    if (device->fork) {
        device->fork(device, fork);
        return;
    }
    fork->branches[0](fork->context);
    fork->branches[1](fork->context);
}

C_API_END
