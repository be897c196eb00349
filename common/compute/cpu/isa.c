#include <stdlib.h>

#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"

static const struct {
    const char *key, *name;
} isas[ISA_COUNT] = {
    [ISA_PORTABLE] = {"portable", "portable"},
    [ISA_AVX2] = {"avx2", "AVX2"},
    [ISA_AVX512] = {"avx512", "AVX-512"},
};

// The compiler's test also asks whether the operating system saves the wide registers.
Isa cpu_best_isa(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return ISA_PORTABLE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? ISA_AVX512 : ISA_AVX2;
#else
    return ISA_PORTABLE;
#endif
}

bool cpu_choose_isa(Isa *isa, Error *err) {
    Isa best = cpu_best_isa();
    const char *wanted = getenv("RONDO_ISA");
    *isa = best;
    if (!wanted || !*wanted) return true;
    for (Isa each = ISA_PORTABLE; each < ISA_COUNT; each++) {
        if (!text_equal(wanted, isas[each].key)) continue;
        if (each > best)
            return bad_input(err, "RONDO_ISA is %s, but the best that this processor has is %s",
                             wanted, isas[best].key);
        *isa = each;
        return true;
    }
    char shown[40];
    text_copy(shown, sizeof shown, wanted);
    text_make_printable(shown);
    return bad_input(err, "RONDO_ISA is \"%s\"; it must be portable, avx2 or avx512", shown);
}

const char *cpu_isa_name(Isa isa) { return isas[isa].name; }
