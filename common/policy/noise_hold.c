#include "common/policy/noise_hold.h"

#include "common/base/error.h"
#include "common/base/rng.h"

typedef struct {
    uint64_t seed, env;
    int longest;
    float cumulative[MAX_NOISE_HOLD + 1]; // [k] is the sum of 1 / i^2 up to k
} Holds;

// The step after a hold that would start at `start`.
static uint64_t end_of_hold(const Holds *holds, uint64_t start) {
    uint64_t bits = rng_bits(holds->seed, RNG_NOISE_HOLD, holds->env, start);
    float drawn = rng_uniform(bits) * holds->cumulative[holds->longest];
    int length = 1;
    while (length < holds->longest && drawn >= holds->cumulative[length]) length++;
    return start + (uint64_t)length;
}

// Walking the holds from step 0 would give the same answer. But a step that no earlier step's hold
// would cross starts a hold on any walk, and there is usually such a step nearby.
uint64_t noise_hold_start(uint64_t seed, uint64_t env, uint64_t step, int longest) {
    CHECK(longest >= 1 && longest <= MAX_NOISE_HOLD);
    Holds holds = {seed, env, longest, {0}};
    for (int k = 1; k <= longest; k++)
        holds.cumulative[k] = holds.cumulative[k - 1] + 1.0f / (float)(k * k);

    uint64_t start = step;
    for (uint64_t earlier = step; earlier-- > 0 && earlier + (uint64_t)longest > start;)
        if (end_of_hold(&holds, earlier) > start) start = earlier;
    for (uint64_t end; (end = end_of_hold(&holds, start)) <= step;) start = end;
    return start;
}
