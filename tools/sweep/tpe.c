// The best trials and the rest each get a density over the positions of the settings: a mixture
// with a component for each trial and a wide one for the prior. The proposal is the draw from the
// good density that has the highest ratio of good to bad.
#include "tools/sweep/tpe.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tools/stats/normal.h"

enum { MAX_GOOD = 25, CANDIDATES = 24 };

// A Gaussian cut to [0, 1]; for choices, `center` is the favoured one, or -1 in the prior.
typedef struct {
    double center, std;
} ParzenKernel;

typedef struct {
    const SearchSpace *space;
    int components;        // the last is the prior
    ParzenKernel *kernels; // [dimensions, components]
    double *log_scales;    // what each component's Gaussians are multiplied by
} Parzen;

// The constant keeps these draws apart from those of a run with the same seed.
static uint64_t trial_key(uint64_t seed, int trial) {
    return rng_split(rng_mix(seed ^ 0x7377656570ULL), (uint64_t)trial);
}

// Even along each scale.
static SearchPoint random_point(const SearchSpace *space, uint64_t seed, int trial) {
    SearchPoint point = {0};
    for (int d = 0; d < space->count; d++) {
        uint64_t bits = rng_split(trial_key(seed, trial), (uint64_t)d);
        point.values[d] = dimension_value(&space->dimensions[d], rng_uniform(bits));
    }
    return point;
}

// Ties go by address, so that the order does not depend on the library's sort.
static int by_center(const void *a, const void *b) {
    const ParzenKernel *x = *(ParzenKernel *const *)a, *y = *(ParzenKernel *const *)b;
    if (x->center != y->center) return x->center < y->center ? -1 : 1;
    return (x > y) - (x < y);
}

// Each is as wide as the larger gap to its neighbours.
static void set_widths(ParzenKernel *kernels, int components, int64_t values) {
    ParzenKernel **sorted = NEW_ARRAY(ParzenKernel *, components);
    for (int i = 0; i < components; i++) sorted[i] = &kernels[i];
    qsort(sorted, (size_t)components, sizeof(ParzenKernel *), by_center);
    // Among few values, a narrower one would have a density above that of its whole share.
    double least = MAX(1.0 / MIN(100, components + 1), values ? 0.4 / (double)values : 0);
    for (int i = 0; i < components; i++) {
        double below = i ? sorted[i]->center - sorted[i - 1]->center : 0;
        double above = i + 1 < components ? sorted[i + 1]->center - sorted[i]->center : 0;
        sorted[i]->std = MAX(least, MAX(below, above));
    }
    kernels[components - 1].std = 1;
    free(sorted);
}

static Parzen parzen_fit(const SearchSpace *space, const SearchPoint *points, int count) {
    Parzen parzen = {space, count + 1, NEW_ARRAY(ParzenKernel, space->count * (count + 1)),
                     NEW_ARRAY(double, count + 1)};
    for (int d = 0; d < space->count; d++) {
        const Dimension *dimension = &space->dimensions[d];
        ParzenKernel *kernels = &parzen.kernels[(ptrdiff_t)d * parzen.components];
        for (int i = 0; i < count; i++)
            kernels[i].center = dimension_position(dimension, points[i].values[d]);
        kernels[count].center = dimension->scale == SCALE_CHOICES ? -1 : 0.5;
        if (dimension->scale == SCALE_CHOICES) continue;
        set_widths(kernels, parzen.components, dimension_size(dimension));
        for (int i = 0; i <= count; i++) {
            double center = kernels[i].center, std = kernels[i].std;
            double inside = 1 - normal_tail(center / std) - normal_tail((1 - center) / std);
            parzen.log_scales[i] -= dmath_log(std * inside);
        }
    }
    return parzen;
}

static void parzen_free(Parzen *parzen) {
    free(parzen->kernels);
    free(parzen->log_scales);
}

// The chance that a trial's component draws any choice at random, and not the trial's own.
static double smoothing(const Parzen *parzen, const Dimension *dimension) {
    return dimension->count / (double)(dimension->count + parzen->components);
}

// Up to a constant. `terms` has room for each component.
static double parzen_log_density(const Parzen *parzen, const SearchPoint *point, double *terms) {
    int count = parzen->components;
    memcpy(terms, parzen->log_scales, (size_t)count * sizeof *terms);
    for (int d = 0; d < parzen->space->count; d++) {
        const Dimension *dimension = &parzen->space->dimensions[d];
        const ParzenKernel *kernels = &parzen->kernels[(ptrdiff_t)d * count];
        double x = dimension_position(dimension, point->values[d]);
        if (dimension->scale == SCALE_CHOICES) {
            double share = smoothing(parzen, dimension), other = dmath_log(share);
            double same = dmath_log(share + (1 - share) * dimension->count);
            for (int i = 0; i + 1 < count; i++) terms[i] += kernels[i].center == x ? same : other;
            continue;
        }
        for (int i = 0; i < count; i++) {
            double z = (x - kernels[i].center) / kernels[i].std;
            terms[i] -= z * z / 2;
        }
    }
    double largest = terms[0], sum = 0;
    for (int i = 1; i < count; i++) largest = MAX(largest, terms[i]);
    for (int i = 0; i < count; i++)
        if (terms[i] > largest - 30) sum += dmath_exp(terms[i] - largest);
    return largest + dmath_log(sum);
}

static SearchPoint parzen_draw(const Parzen *parzen, uint64_t key) {
    SearchPoint point = {0};
    uint64_t draws = 0;
    int component = (int)rng_below(rng_split(key, draws++), (uint32_t)parzen->components);
    for (int d = 0; d < parzen->space->count; d++) {
        const Dimension *dimension = &parzen->space->dimensions[d];
        ParzenKernel kernel = parzen->kernels[d * parzen->components + component];
        if (dimension->scale == SCALE_CHOICES) {
            uint64_t bits = rng_split(key, draws++);
            bool any = kernel.center < 0 || rng_uniform(bits) < smoothing(parzen, dimension);
            point.values[d] = any ? rng_below(bits, (uint32_t)dimension->count) : kernel.center;
            continue;
        }
        double x = -1;
        while (x < 0 || x > 1) x = kernel.center + kernel.std * rng_normal(rng_split(key, draws++));
        point.values[d] = dimension_value(dimension, x);
    }
    return point;
}

static bool is_among(const SearchPoint *point, const SearchPoint *points, int count, int size) {
    for (int i = 0; i < count; i++) {
        int d = 0;
        while (d < size && points[i].values[d] == point->values[d]) d++;
        if (d == size) return true;
    }
    return false;
}

SearchPoint tpe_propose(const SearchSpace *space, uint64_t seed, int trial,
                        const SearchPoint *earlier, int count, int scored) {
    CHECK(scored >= 0 && scored <= count && count <= TPE_MAX_TRIALS);
    SearchPoint best = random_point(space, seed, trial);
    if (scored < TPE_RANDOM_TRIALS) return best;

    int good_count = MIN((int)ceil_div(scored, 10), MAX_GOOD);
    Parzen good = parzen_fit(space, earlier, good_count);
    Parzen bad = parzen_fit(space, earlier + good_count, count - good_count);
    double *terms = NEW_ARRAY(double, count + 1), best_ratio = -INFINITY;
    for (int i = 0; i < CANDIDATES; i++) {
        uint64_t key = rng_split(trial_key(seed, trial), (uint64_t)SEARCH_MAX_DIMENSIONS + i);
        SearchPoint point = parzen_draw(&good, key);
        if (is_among(&point, earlier, count, space->count)) continue; // it would teach nothing
        double ratio = parzen_log_density(&good, &point, terms);
        ratio -= parzen_log_density(&bad, &point, terms);
        if (ratio <= best_ratio) continue;
        best = point;
        best_ratio = ratio;
    }
    free(terms);
    parzen_free(&good);
    parzen_free(&bad);
    return best;
}
