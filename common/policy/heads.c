#include "common/policy/heads.h"

#include "common/base/rng.h"
#include "common/policy/sampling_kernels.h"

enum { MAX_LOG_DEVIATION = 30 };

// In these three, a NULL mask allows everything.

// Ties go to the lowest index. -1 if nothing is allowed.
static inline int best_choice(const float *values, const uint8_t *mask, int choices) {
    int best = -1;
    float top = -INFINITY;
    for (int i = 0; i < choices; i++) {
        float value = !mask || mask[i] ? values[i] : -INFINITY;
        best = value > top ? i : best;
        top = MAX(value, top);
    }
    return best;
}

static int count_allowed(const uint8_t *mask, int choices) {
    if (!mask) return choices;
    int count = 0;
    for (int i = 0; i < choices; i++) count += mask[i] != 0;
    return count;
}

static int random_choice(uint64_t bits, const uint8_t *mask, int choices) {
    int skip = (int)rng_below(bits, (uint32_t)count_allowed(mask, choices));
    if (!mask) return skip;
    int choice = 0;
    while (!mask[choice] || skip-- > 0) choice++;
    return choice;
}

// The log probability of the greedy action, and that of each other one.
typedef struct {
    float greedy, other;
} Chances;

static Chances epsilon_chances(float epsilon, const ActionSpace *space, const uint8_t *mask) {
    if (epsilon == 0) return (Chances){.greedy = 0, .other = -INFINITY};
    float log_random = fmath_log(MAX(epsilon, 0x1p-24f)); // rng_uniform has no finer chance
    for (int part = 0; part < space->count; part++) {
        log_random -= fmath_log((float)count_allowed(mask, space->choices[part]));
        if (mask) mask += space->choices[part];
    }
    return (Chances){fmath_log(1.0f - epsilon + fmath_exp(log_random)), log_random};
}

static inline bool choose_greedily(int32_t *action, const float *values, const int *choices,
                                   int parts, const uint8_t *mask) {
    for (int part = 0; part < parts; part++) {
        action[part] = best_choice(values, mask, choices[part]);
        if (action[part] < 0) return false;
        values += choices[part];
        if (mask) mask += choices[part];
    }
    return true;
}

// Returns whether the action is still the one that it was.
static bool choose_randomly(int32_t *action, uint64_t draw, const ActionSpace *space,
                            const uint8_t *mask) {
    bool same = true;
    for (int part = 0; part < space->count; part++) {
        int choice = random_choice(rng_split(draw, (uint64_t)part), mask, space->choices[part]);
        same = same && choice == action[part];
        action[part] = choice;
        if (mask) mask += space->choices[part];
    }
    return same;
}

// Always inlined, so that the commonest case, one part and no mask, gets a loop of its own.
HD bool choose_rows(const PolicyBatch *batch, const float *outputs, const Spaces *spaces,
                    float epsilon, bool plain, Error *err) {
    const ActionSpace *space = &spaces->actions;
    int64_t choices = spaces_choice_count(spaces);
    int parts = plain ? 1 : space->count;
    Chances chances = epsilon_chances(epsilon, space, NULL);
    for (int i = 0; i < batch->count; i++) {
        int64_t row = batch->rows[i];
        int32_t *action = (int32_t *)batch->actions + row * parts;
        const uint8_t *mask = !plain && space->masked ? batch->mask + row * choices : NULL;
        if (!choose_greedily(action, outputs + i * choices, space->choices, parts, mask))
            return failure(err, "the mask of row %d allows no action", batch->rows[i]);
        if (mask) chances = epsilon_chances(epsilon, space, mask);

        bool explores = epsilon > 0 && rng_uniform(batch->draws[row]) < epsilon;
        bool greedy = !explores || choose_randomly(action, batch->draws[row], space, mask);
        batch->log_probs[row] = greedy ? chances.greedy : chances.other;
    }
    return true;
}

// With chance epsilon, every part of the action is drawn uniformly from those that are allowed.
static bool act_epsilon_greedy(const PolicyBatch *batch, const HeadInput *in,
                               const Exploration *exploration, Error *err) {
    const Spaces *spaces = in->spaces;
    float epsilon = exploration ? exploration->epsilon : 0.0f;
    if (!(epsilon >= 0 && epsilon <= 1))
        return failure(err, "epsilon must be from 0 to 1, not %g", epsilon);
    if (spaces->actions.count == 1 && !spaces->actions.masked)
        return choose_rows(batch, in->outputs, spaces, epsilon, true, err);
    return choose_rows(batch, in->outputs, spaces, epsilon, false, err);
}

static Sampling sampling_of(const PolicyBatch *batch, const HeadInput *in, int width) {
    return (Sampling){.log_probs = batch->log_probs,
                      .outputs = in->outputs,
                      .rows = batch->rows,
                      .draws = batch->draws,
                      .width = width,
                      .parts = in->spaces->actions.count};
}

// Each part is drawn from the softmax of the outputs that its mask allows.
static bool act_softmax(const PolicyBatch *batch, const HeadInput *in,
                        const Exploration *exploration, Error *err) {
    if (!act_epsilon_greedy(batch, in, NULL, err)) return false;
    if (!exploration) return true;
    const ActionSpace *space = &in->spaces->actions;
    SoftmaxSample sample = {.s = sampling_of(batch, in, spaces_choice_count(in->spaces)),
                            .actions = batch->actions,
                            .mask = space->masked ? batch->mask : NULL};
    for (; sample.s.part < space->count; sample.s.part++) {
        sample.choices = space->choices[sample.s.part];
        softmax_sample(in->device, batch->count, sample);
        sample.s.outputs += sample.choices;
        if (sample.mask) sample.mask += sample.choices;
    }
    return true;
}

static int action_count(const Spaces *spaces) { return spaces->actions.count; }

static void choose_means(const PolicyBatch *batch, const float *means, const ActionSpace *space) {
    for (int i = 0; i < batch->count; i++) {
        float *action = (float *)batch->actions + (int64_t)batch->rows[i] * space->count;
        for (int part = 0; part < space->count; part++)
            action[part] = action_from_unit(*means++, space->low[part], space->high[part]);
        batch->log_probs[batch->rows[i]] = 0;
    }
}

// The outputs are the means of gaussian.h.
static bool act_gaussian(const PolicyBatch *batch, const HeadInput *in,
                         const Exploration *exploration, Error *err) {
    const ActionSpace *space = &in->spaces->actions;
    if (!exploration) {
        choose_means(batch, in->outputs, space);
        return true;
    }
    GaussianSample sample = {.s = sampling_of(batch, in, space->count), .actions = batch->actions};
    for (; sample.s.part < space->count; sample.s.part++, sample.s.outputs++) {
        sample.log_deviation = in->log_deviations[sample.s.part];
        if (!(fabsf(sample.log_deviation) <= MAX_LOG_DEVIATION))
            return failure(err, "log_deviation is %g, and must be within %d of zero",
                           sample.log_deviation, MAX_LOG_DEVIATION);
        sample.deviation = fmath_exp(sample.log_deviation);
        sample.low = space->low[sample.s.part];
        sample.high = space->high[sample.s.part];
        gaussian_sample(in->device, batch->count, sample);
    }
    return true;
}

const Head heads[HEAD_KINDS] = {
    [HEAD_EPSILON_GREEDY] = {"epsilon-greedy", false, spaces_choice_count, act_epsilon_greedy},
    [HEAD_SOFTMAX] = {"softmax", false, spaces_choice_count, act_softmax},
    [HEAD_GAUSSIAN] = {"gaussian", true, action_count, act_gaussian},
};
