#include "actor/env/trading/partial_fit.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/memory.h"

enum { LEAST_ROWS_FOR_INPUT = 3 };
static const double LEAST_OWN_SHARE = 1e-3; // of an input's squares, or it repeats earlier ones

// Sums of products, and then their Cholesky factor. The row after the inputs' is the output's.
typedef double FitTriangle[FIT_MAX_INPUTS + 1][FIT_MAX_INPUTS];

static int add_products(FitTriangle sums, FitRows rows) {
    int used = 0;
    for (size_t row = 0; row < rows.rows; row++) {
        const double *inputs = rows.inputs[row];
        if (isnan(rows.outputs[row])) continue;
        used++;
        for (int i = 0; i < rows.count; i++) {
            for (int k = 0; k <= i; k++) sums[i][k] += inputs[i] * inputs[k];
            sums[rows.count][i] += inputs[i] * rows.outputs[row];
        }
    }
    return used;
}

// Turns the first `count` values into their parts that are unrelated to those before them.
static void separate(double *parts, const double *values, FitTriangle factor, int count) {
    for (int i = 0; i < count; i++) {
        double rest = values[i];
        for (int k = 0; k < i; k++) rest -= factor[i][k] * parts[k];
        parts[i] = factor[i][i] > 0 ? rest / factor[i][i] : 0;
    }
}

static void factorize(FitTriangle sums, int count) {
    for (int i = 0; i < count; i++) {
        separate(sums[i], sums[i], sums, i);
        double own = sums[i][i];
        for (int k = 0; k < i; k++) own -= sums[i][k] * sums[i][k];
        sums[i][i] = own > LEAST_OWN_SHARE * sums[i][i] ? sqrt(own) : 0;
    }
    separate(sums[count], sums[count], sums, count);
}

// The weights of the first `used` inputs, where there are no others.
static void solve(double *weights, FitTriangle factor, int used, int count) {
    for (int i = used; i-- > 0;) {
        double rest = factor[count][i];
        for (int k = i + 1; k < used; k++) rest -= factor[k][i] * weights[k];
        weights[i] = factor[i][i] > 0 ? rest / factor[i][i] : 0;
    }
}

bool partial_fit(double *left, double *predicted, FitRows fitted, FitRows tried) {
    CHECK(fitted.earlier > 0 && fitted.earlier <= fitted.count && fitted.count <= FIT_MAX_INPUTS);
    FitTriangle *factor = NEW(FitTriangle);
    int count = fitted.count;
    bool enough = add_products(*factor, fitted) >= LEAST_ROWS_FOR_INPUT * count;
    double earlier[FIT_MAX_INPUTS] = {0}, all[FIT_MAX_INPUTS] = {0};
    factorize(*factor, count);
    solve(earlier, *factor, fitted.earlier, count);
    solve(all, *factor, count, count);
    free(factor);
    for (size_t row = 0; row < tried.rows; row++) {
        left[row] = tried.outputs[row];
        predicted[row] = 0;
        for (int i = 0; i < count; i++) {
            left[row] -= earlier[i] * tried.inputs[row][i];
            predicted[row] += (all[i] - earlier[i]) * tried.inputs[row][i];
        }
    }
    return enough;
}
