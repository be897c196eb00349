#include "common/compute/cpu/arithmetic.h"

#include "common/compute/cpu/bf16.h"
#include "common/compute/cpu/winograd.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux lets a process use the tile registers only once it has asked. Older headers lack the names.
enum { REQUEST_STATE_PERMISSION = 0x1023, STATE_TILE_DATA = 18 };

// Of CPUID leaf 7: in eax of subleaf 1, and in edx of subleaf 0.
enum { HAS_AVX512_BF16 = 1 << 5, HAS_AMX_BF16 = 1 << 22, HAS_AMX_TILE = 1 << 24 };

bool cpu_has_bf16_pairs(Isa isa) {
    unsigned eax, ebx, ecx, edx;
    return isa == ISA_AVX512 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) &&
           eax & HAS_AVX512_BF16;
}

Arithmetic cpu_best_bf16(Isa isa) {
    unsigned eax, ebx, ecx, edx;
    bool amx = cpu_has_bf16_pairs(isa) && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
               edx & HAS_AMX_BF16 && edx & HAS_AMX_TILE &&
               syscall(SYS_arch_prctl, REQUEST_STATE_PERMISSION, STATE_TILE_DATA) == 0;
    return amx ? ARITHMETIC_BF16_AMX : ARITHMETIC_BF16_PAIRS;
}

bool cpu_gains_by(Isa isa, Arithmetic arithmetic) {
    return arithmetic == ARITHMETIC_BF16_AMX ||
           (cpu_has_bf16_pairs(isa) && __builtin_cpu_is("amd"));
}
#else
bool cpu_gains_by(Isa isa, Arithmetic arithmetic) { return (void)isa, (void)arithmetic, false; }
bool cpu_has_bf16_pairs(Isa isa) { return (void)isa, false; }
Arithmetic cpu_best_bf16(Isa isa) { return (void)isa, ARITHMETIC_BF16_PAIRS; }
#endif

const char *cpu_arithmetic_name(Arithmetic arithmetic) {
    static const char *const names[] = {"fp32", "bf16 pairs", "bf16 AMX"};
    return names[arithmetic];
}

// Below these, rounding the operands costs more than the faster products save.
enum { MIN_ROUNDED_SIDE = 32, MIN_ROUNDED_WORK = 1 << 18 };
enum { MIN_ROUNDED_FILTERS = 16, MIN_ROUNDED_PATCH = 16, MIN_ROUNDED_PIXELS = 16 };

bool cpu_rounds_product(int m, int n, int k) {
    return MIN(m, MIN(n, k)) >= MIN_ROUNDED_SIDE && (double)m * n * k >= MIN_ROUNDED_WORK;
}

// Winograd's form saves more than pairs do, and magnifies rounding too much to be combined.
bool cpu_rounds_convolution(Arithmetic arithmetic, const ImageWindow *window) {
    if (arithmetic == ARITHMETIC_FP32) return false;
    if (arithmetic == ARITHMETIC_BF16_PAIRS && winograd_suits(window)) return false;
    return window->out.channels >= MIN_ROUNDED_FILTERS &&
           window_patch_size(window) >= MIN_ROUNDED_PATCH &&
           image_pixels(window->out) >= MIN_ROUNDED_PIXELS &&
           window->height <= BF16_MAX_KERNEL_HEIGHT;
}
