#include "tools/selftest/probe.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/rng.h"

bool probe_fits(const Probe *probe) { return arena_ok(probe->arena) && arena_ok(probe->shared); }

void probe_fill_noise(Probe *probe, float *host, int64_t count, float scale) {
    for (int64_t i = 0; i < count; i++)
        host[i] = scale * (2 * rng_uniform(rng_split(0, probe->draws++)) - 1);
}

static float *send_and_free(Probe *probe, float *host, int64_t count) {
    float *data = ARENA_ARRAY(probe->arena, float, count);
    if (data) probe->device->write(probe->device, data, host, (size_t)count * sizeof(float));
    free(host);
    return data;
}

float *probe_noise(Probe *probe, int64_t count, float scale) {
    float *host = NEW_ARRAY(float, count);
    probe_fill_noise(probe, host, count, scale);
    return send_and_free(probe, host, count);
}

float *probe_integers(Probe *probe, int64_t count) {
    float *host = NEW_ARRAY(float, count);
    for (int64_t i = 0; i < count; i++)
        host[i] = (float)rng_below(rng_split(0, probe->draws++), 5) - 2;
    return send_and_free(probe, host, count);
}

void probe_keep(Probe *probe, OutputComparison comparison, const float *data, int64_t count,
                const char *name) {
    CheckOutput *output =
        outputs_add(probe->outputs, comparison, (size_t)count * sizeof *data, "%s", name);
    device_finish(probe->device);
    probe->device->read(probe->device, output->data, data, output->bytes);
    if (comparison != COMPARE_WHOLE) return;
    const float *kept = output->data;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) squares += (double)kept[i] * kept[i];
    output->travel = sqrt(squares);
}
