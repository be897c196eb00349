#include "tools/selftest/outputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

CheckOutput *outputs_add(CheckOutputs *outputs, OutputComparison comparison, size_t bytes,
                         const char *format, ...) {
    outputs->items =
        memory_resize(outputs->items, (size_t)(outputs->count + 1) * sizeof(CheckOutput));
    CheckOutput *output = &outputs->items[outputs->count++];
    *output =
        (CheckOutput){.comparison = comparison, .bytes = bytes, .data = memory_zeroed(bytes, 1)};
    va_list args;
    va_start(args, format);
    text_vformat(output->name, sizeof output->name, format, args);
    va_end(args);
    return output;
}

void outputs_free(CheckOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++) free(outputs->items[i].data);
    free(outputs->items);
    *outputs = (CheckOutputs){0};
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

static double comparison(const CheckOutput *got, const CheckOutput *want, bool exactly) {
    if (got->bytes != want->bytes) return INFINITY;
    if ((exactly || want->comparison == COMPARE_BITS) &&
        memcmp(got->data, want->data, want->bytes) != 0)
        return INFINITY;
    size_t count = want->bytes / sizeof(float);
    if (want->comparison == COMPARE_BITS) return 0;
    if (want->comparison == COMPARE_EACH) return largest_error(got->data, want->data, count);
    double distance = floats_distance(got->data, want->data, count);
    return distance == 0 ? 0 : distance / want->travel;
}

Difference outputs_compare(const CheckOutputs *got, const CheckOutputs *want, bool exactly) {
    if (got->count != want->count) return (Difference){INFINITY, "the number of results"};
    Difference worst = {0};
    for (int i = 0; i < want->count; i++) {
        double size = comparison(&got->items[i], &want->items[i], exactly);
        if (isnan(size)) size = INFINITY;
        if (size <= worst.size) continue;
        worst.size = size;
        text_copy(worst.where, sizeof worst.where, want->items[i].name);
    }
    return worst;
}
