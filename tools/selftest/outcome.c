#include "tools/selftest/outcome.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

Output *outcome_add(Outcome *outcome, Measure measure, size_t bytes, const char *format, ...) {
    outcome->items = memory_resize(outcome->items, (size_t)(outcome->count + 1) * sizeof(Output));
    Output *output = &outcome->items[outcome->count++];
    *output = (Output){.measure = measure, .bytes = bytes, .data = memory_zeroed(bytes, 1)};
    va_list args;
    va_start(args, format);
    text_vformat(output->name, sizeof output->name, format, args);
    va_end(args);
    return output;
}

void outcome_free(Outcome *outcome) {
    for (int i = 0; i < outcome->count; i++) free(outcome->items[i].data);
    free(outcome->items);
    *outcome = (Outcome){0};
}

double floats_distance(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += ((double)a[i] - b[i]) * ((double)a[i] - b[i]);
    return sqrt(sum);
}

static double largest_error(const float *got, const float *want, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double error = fabs((double)got[i] - want[i]) / (1 + fabs((double)want[i]));
        if (isnan(error)) return error;
        largest = MAX(largest, error);
    }
    return largest;
}

static double measure(const Output *got, const Output *want, bool exactly) {
    if (got->bytes != want->bytes) return INFINITY;
    if ((exactly || want->measure == MEASURE_BITS) &&
        memcmp(got->data, want->data, want->bytes) != 0)
        return INFINITY;
    size_t count = want->bytes / sizeof(float);
    if (want->measure == MEASURE_BITS) return 0;
    if (want->measure == MEASURE_EACH) return largest_error(got->data, want->data, count);
    double distance = floats_distance(got->data, want->data, count);
    return distance == 0 ? 0 : distance / want->travel;
}

Difference outcome_compare(const Outcome *got, const Outcome *want, bool exactly) {
    if (got->count != want->count) return (Difference){INFINITY, "the number of results"};
    Difference worst = {0};
    for (int i = 0; i < want->count; i++) {
        double size = measure(&got->items[i], &want->items[i], exactly);
        if (isnan(size)) size = INFINITY;
        if (size <= worst.size) continue;
        worst.size = size;
        text_copy(worst.where, sizeof worst.where, want->items[i].name);
    }
    return worst;
}
