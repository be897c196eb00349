// The device table: all that a back end provides. An operation belongs here only if threads must
// cooperate on it; everything else is a row kernel (kernel.h).
//
// Operations run in the order given, possibly later. Pointers are device memory unless they say
// otherwise. One thread drives a device; only `read` may be called from another.
#pragma once

#include "common/base/error.h"
#include "common/compute/convolution.h"
#include "common/compute/layer_norm.h"

C_API_BEGIN

typedef struct Device Device;

typedef enum {
    MEMORY_DEVICE, // closed to the host
    MEMORY_SHARED, // host memory that kernels and copies can also reach
} MemoryKind;

// A row-major matrix, or one for each member of an ensemble.
typedef struct {
    const float *data;
    int64_t row_stride, ensemble_stride; // in floats
    bool transposed;                     // what is stored is the operand's transpose
} Operand;

// For each ensemble member: c[m, n] = finish(bias + a[m, k] b[k, n]). At most one operand is
// transposed.
//
// On the CPU each element is summed in a fixed order (cpu/cpu.h). So its bits depend on neither the
// tiling, the batch size, the threads nor the instruction set.
typedef struct {
    int m, n, k, ensemble_size;
    Operand a, b;
    float *c;
    int64_t c_row_stride, c_ensemble_stride; // matrices may interleave, but share no element
    const float *bias;                       // [E, n], or NULL
    Activation activation;                   // finish is activate(activation, x), or with a gate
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
} DeviceGraph;

// Two chains of operations, of which neither touches what the other writes. Like a DeviceGraph's
// body, a branch only gives operations, and it may be called on another thread.
typedef struct {
    void (*branches[2])(void *context);
    void *context;
    int64_t multiply_adds; // of both, roughly
} Fork;

// Operations that may run beside those given after them, until they are joined: see BRANCH. Starts
// as {0}, and its fields are the device's to use.
typedef struct {
    int stream, parent;
} Branch;

typedef enum { BRANCH_ENTER, BRANCH_LEAVE, BRANCH_JOIN } BranchStep;

// A point in the order of operations. The latest DEVICE_MARKS of them are remembered.
typedef uint64_t Mark;
enum { DEVICE_MARKS = 16, DEVICE_UPLOAD_BYTES = 8 << 20, DEVICE_ARITHMETIC_SIZE = 32 };

struct Device {
    char name[32];     // as run.device spells it: "cpu", "cuda:0"
    char details[160]; // for people: "AVX-512, 2 threads"
    // One name for each way in which it rounds: "fp32", "bf16 AMX". It is final once a run's passes
    // are built. The checkpoint records it, and a resumed run asks for it again.
    char arithmetic[DEVICE_ARITHMETIC_SIZE];
    bool is_host; // device memory is ordinary memory, and operations finish at once
    // The caller's, and may be NULL. The CPU skips graphs while it returns other than 0.
    int (*abandoned)(void);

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
    // Sends device memory to shared memory after earlier work, while later work runs. The bytes
    // have arrived once the returned mark is reached; until then no operation may write `from`. No
    // other mark implies that one, and seconds_between does not take it. NULL if `copy` does as
    // well.
    Mark (*download)(Device *device, void *host, const void *from, size_t bytes);
    // Copies to and from any host memory, and waits. These do not wait for earlier operations.
    // What was read counts only if `check` holds afterwards.
    void (*write)(Device *device, void *to, const void *host, size_t bytes);
    void (*read)(Device *device, void *host, const void *from, size_t bytes);

    Mark (*mark)(Device *device);
    bool (*reached)(Device *device, Mark mark);
    void (*wait)(Device *device, Mark mark);
    double (*seconds_between)(Device *device, Mark first, Mark last); // both reached

    void (*repeat)(Device *device, DeviceGraph *graph);
    void (*fork)(Device *device, const Fork *fork);                  // may be NULL; see device_fork
    void (*branch)(Device *device, Branch *branch, BranchStep step); // may be NULL; see BRANCH
    void (*launch)(Device *device, const Kernel *kernel, int rows, int columns, const void *args);
    void (*gemm)(Device *device, const Gemm *gemm);
    // Hears of a layer's forward product when a pass is built: only its sizes are set. May be NULL.
    void (*plan_gemm)(Device *device, const Gemm *gemm);
    // The floats of workspace that a convolution of this kind and window needs, for these rows or
    // fewer. It looks at nothing else. A card may check its kernels on that shape, here as above.
    int64_t (*convolution_workspace)(Device *device, const Convolution *convolution);
    void (*convolve)(Device *device, const Convolution *convolution);
    // Sums in a fixed order: out[columns] over the rows of x[rows, columns], and one of x[i]^2.
    void (*sum_rows)(Device *device, float *out, const float *x, int rows, int columns);
    void (*sum_squares)(Device *device, float *out, const float *x, int64_t count);
    // The forward pass, or with norm->dy the backward one. If it is NULL, row kernels do the work.
    void (*layer_norm)(Device *device, const LayerNorm *norm, int lines);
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

static inline bool device_branch(Device *device, Branch *branch, BranchStep step) {
    if (device->branch) device->branch(device, branch, step);
    return step == BRANCH_ENTER;
}

// The operations of the statement after it follow all earlier ones, but a card runs them beside
// later ones, until device_join. Neither side may touch what the other writes. The CPU runs them in
// place. A branch may be entered again before it is joined, and may have branches of its own. It
// must be left by its end, and hold only what a DeviceGraph may.
//
//     Branch target = {0};
//     BRANCH(device, &target) target_q = model_apply(&target_pass, ...);
//     q = model_apply(&online_pass, ...);
//     device_join(device, &target);
#define BRANCH(device, branch)                                                \
    for (bool inside_ = device_branch(device, branch, BRANCH_ENTER); inside_; \
         inside_ = device_branch(device, branch, BRANCH_LEAVE))

static inline void device_join(Device *device, Branch *branch) {
    device_branch(device, branch, BRANCH_JOIN);
}

C_API_END
