#include "common/policy/heads.h"

#include <float.h>

#include "common/base/rng.h"
#include "common/policy/sampling_kernels.h"

enum { MAX_EPSILON_SPREAD = 100 };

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

// The ladder of Horgan et al. (2018), from `top` downward.
static float epsilon_of_env(float top, float spread, int64_t env) {
    return fmath_exp(fmath_log(top) * fmaf((float)env, spread, 1.0f));
}

// Always inlined, so that the commonest case, one part and no mask, gets a loop of its own.
HD bool choose_rows(const PolicyBatch *batch, const float *outputs, const Spaces *spaces,
                    float top_epsilon, float spread, bool plain, Error *err) {
    const ActionSpace *space = &spaces->actions;
    int64_t choices = spaces_choice_count(spaces);
    int parts = plain ? 1 : space->count;
    float epsilon = top_epsilon;
    Chances chances = epsilon_chances(epsilon, space, NULL);
    for (int i = 0; i < batch->count; i++) {
        int64_t row = batch->rows[i];
        int32_t *action = (int32_t *)batch->actions + row * parts;
        const uint8_t *mask = !plain && space->masked ? batch->mask + row * choices : NULL;
        if (!choose_greedily(action, outputs + i * choices, space->choices, parts, mask))
            return failure(err, "the mask of row %d allows no action", batch->rows[i]);
        if (spread > 0)
            epsilon = epsilon_of_env(top_epsilon, spread, batch->first_env + row / spaces->agents);
        if (mask || spread > 0) chances = epsilon_chances(epsilon, space, mask);

        bool explores = epsilon > 0 && rng_uniform(batch->draws[row]) < epsilon;
        bool greedy = !explores || choose_randomly(action, batch->draws[row], space, mask);
        batch->log_probs[row] = greedy ? chances.greedy : chances.other;
    }
    return true;
}

// With chance epsilon, every part of the action is drawn uniformly from those that are allowed.
static bool choose_with_epsilon(const PolicyBatch *batch, const HeadInput *in, float epsilon,
                                float spread, Error *err) {
    const Spaces *spaces = in->spaces;
    if (spaces->actions.count == 1 && !spaces->actions.masked && spread == 0)
        return choose_rows(batch, in->outputs, spaces, epsilon, 0, true, err);
    return choose_rows(batch, in->outputs, spaces, epsilon, spread, false, err);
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
static bool choose_by_softmax(const PolicyBatch *batch, const HeadInput *in, float temperature,
                              Error *err) {
    if (!choose_with_epsilon(batch, in, 0, 0, err)) return false;
    const ActionSpace *space = &in->spaces->actions;
    SoftmaxSample sample = {.s = sampling_of(batch, in, spaces_choice_count(in->spaces)),
                            .actions = batch->actions,
                            .mask = space->masked ? batch->mask : NULL,
                            .sharpness = 1.0f / temperature};
    for (; sample.s.part < space->count; sample.s.part++) {
        sample.choices = space->choices[sample.s.part];
        softmax_sample(in->device, batch->count, sample);
        sample.s.outputs += sample.choices;
        if (sample.mask) sample.mask += sample.choices;
    }
    return true;
}

static bool check_exploration(const Exploration *exploration, Error *err) {
    float temperature = exploration->temperature, spread = exploration->epsilon_spread;
    if (!(exploration->epsilon >= 0 && exploration->epsilon <= 1))
        return failure(err, "epsilon must be from 0 to 1, not %g", exploration->epsilon);
    if (!(spread >= 0 && spread <= MAX_EPSILON_SPREAD))
        return failure(err, "epsilon's spread must be from 0 to %d, not %g", MAX_EPSILON_SPREAD,
                       spread);
    if (temperature != 0 && !(temperature >= FLT_MIN && temperature <= 1 / FLT_MIN))
        return failure(err, "a temperature must be positive and finite, not %g", temperature);
    if (!(exploration->std >= 0 && exploration->std <= FLT_MAX))
        return failure(err, "the noise's std must be finite and at least 0, not %g",
                       exploration->std);
    return true;
}

// The outputs are the values of actions.
static bool act_epsilon_greedy(const PolicyBatch *batch, const HeadInput *in,
                               const Exploration *exploration, Error *err) {
    if (!exploration) return choose_with_epsilon(batch, in, 0, 0, err);
    if (!check_exploration(exploration, err)) return false;
    if (exploration->temperature > 0)
        return choose_by_softmax(batch, in, exploration->temperature, err);
    return choose_with_epsilon(batch, in, exploration->epsilon, exploration->epsilon_spread, err);
}

// The outputs are logits.
static bool act_softmax(const PolicyBatch *batch, const HeadInput *in,
                        const Exploration *exploration, Error *err) {
    return exploration ? choose_by_softmax(batch, in, 1, err)
                       : choose_with_epsilon(batch, in, 0, 0, err);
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
        sample.log_std = in->log_stds[sample.s.part];
        if (!(fabsf(sample.log_std) <= MAX_LOG_STD))
            return failure(err, "log_deviation is %g, and must be within %d of zero",
                           sample.log_std, MAX_LOG_STD);
        sample.std = fmath_exp(sample.log_std);
        sample.low = space->low[sample.s.part];
        sample.high = space->high[sample.s.part];
        gaussian_sample(in->device, batch->count, sample);
    }
    return true;
}

static int two_for_each_action(const Spaces *spaces) { return 2 * spaces->actions.count; }

// With chance epsilon, the action is uniform within its bounds instead.
static bool choose_by_tanh(const PolicyBatch *batch, const HeadInput *in,
                           const Exploration *exploration, HeadKind head, Error *err) {
    if (exploration && !check_exploration(exploration, err)) return false;
    bool squashed = head != HEAD_TANH;
    const ActionSpace *space = &in->spaces->actions;
    TanhSample sample = {.s = sampling_of(batch, in, space->count * (squashed ? 2 : 1)),
                         .actions = batch->actions,
                         .epsilon = exploration ? exploration->epsilon : 0,
                         .std = exploration ? exploration->std : 0,
                         .squashed = squashed,
                         .smooth = head == HEAD_SMOOTH_SQUASHED};
    if (!exploration) sample.s.draws = NULL;
    for (; sample.s.part < space->count; sample.s.part++, sample.s.outputs++) {
        sample.low = space->low[sample.s.part];
        sample.high = space->high[sample.s.part];
        tanh_sample(in->device, batch->count, sample);
    }
    return true;
}

// The action is the tanh of the outputs, plus Gaussian noise, held within the bounds.
static bool act_tanh(const PolicyBatch *batch, const HeadInput *in, const Exploration *exploration,
                     Error *err) {
    return choose_by_tanh(batch, in, exploration, HEAD_TANH, err);
}

// The outputs are the means of the squashed Gaussian of gaussian.h, and then its log stds.
static bool act_squashed(const PolicyBatch *batch, const HeadInput *in,
                         const Exploration *exploration, Error *err) {
    return choose_by_tanh(batch, in, exploration, HEAD_SQUASHED_GAUSSIAN, err);
}

static bool act_smooth_squashed(const PolicyBatch *batch, const HeadInput *in,
                                const Exploration *exploration, Error *err) {
    return choose_by_tanh(batch, in, exploration, HEAD_SMOOTH_SQUASHED, err);
}

static Symbol emit_outputs(Emitter *e, Symbol outputs) {
    (void)e;
    return outputs;
}

static Symbol emit_tanh(Emitter *e, Symbol outputs) { return e->unary(e, UNARY_TANH, outputs); }

static Symbol emit_squashed(Emitter *e, Symbol outputs) {
    return emit_tanh(e, e->slice(e, outputs, 0, outputs.width / 2));
}

const Head heads[HEAD_KINDS] = {
    [HEAD_EPSILON_GREEDY] = {.name = "epsilon-greedy",
                             .meaning = "the value of each choice",
                             .output_count = spaces_choice_count,
                             .act = act_epsilon_greedy,
                             .emit = emit_outputs},
    [HEAD_SOFTMAX] = {.name = "softmax",
                      .meaning = "the logit of each choice",
                      .output_count = spaces_choice_count,
                      .act = act_softmax,
                      .emit = emit_outputs},
    [HEAD_GAUSSIAN] = {.name = "gaussian",
                       .meaning = "the means, where the bounds are -1 and 1",
                       .continuous = true,
                       .has_log_std = true,
                       .output_count = action_count,
                       .act = act_gaussian,
                       .emit = emit_outputs},
    [HEAD_TANH] = {.name = "tanh",
                   .meaning = "the actions before tanh",
                   .continuous = true,
                   .output_count = action_count,
                   .act = act_tanh,
                   .emit = emit_tanh},
    [HEAD_SQUASHED_GAUSSIAN] = {.name = "squashed-gaussian",
                                .meaning =
                                    "the means before tanh, then the log standard deviations",
                                .continuous = true,
                                .output_count = two_for_each_action,
                                .act = act_squashed,
                                .emit = emit_squashed},
    [HEAD_SMOOTH_SQUASHED] = {.name = "smooth-squashed-gaussian",
                              .meaning =
                                  "the means before tanh, then x for each log std, 6 tanh(x) - 4",
                              .continuous = true,
                              .output_count = two_for_each_action,
                              .act = act_smooth_squashed,
                              .emit = emit_squashed},
};
