#include "tools/export/c_routines.h"

// clang-format off
static const char COPY[] =
    "static void @_copy(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) y[i] = x[i];\n"
    "}\n";

static const char READ_U8[] =
    "// From [history, pixels, depth] to [pixels, history, depth], scaled and shifted.\n"
    "static void @_read_u8(float *y, const uint8_t *x, long history, long pixels, long depth,\n"
    "        float scale, float shift) {\n"
    "    for (long frame = 0; frame < history; frame++)\n"
    "        for (long pixel = 0; pixel < pixels; pixel++)\n"
    "            for (long i = 0; i < depth; i++)\n"
    "                y[(pixel * history + frame) * depth + i] = (float)*x++ * scale - shift;\n"
    "}\n";

static const char READ_F32[] =
    "// From [history, pixels, depth] to [pixels, history, depth].\n"
    "static void @_read_f32(float *y, const float *x, long history, long pixels, long depth) {\n"
    "    for (long frame = 0; frame < history; frame++)\n"
    "        for (long pixel = 0; pixel < pixels; pixel++)\n"
    "            for (long i = 0; i < depth; i++) y[(pixel * history + frame) * depth + i] = *x++;\n"
    "}\n";

static const char STANDARDIZE[] =
    "// x is [rows, count]. A scale is 1 / deviation.\n"
    "static void @_standardize(float *x, const float *mean, const float *scale, long rows,\n"
    "        long count, float limit) {\n"
    "    for (long i = 0; i < rows * count; i++) {\n"
    "        float score = (x[i] - mean[i % count]) * scale[i % count];\n"
    "        x[i] = score < -limit ? -limit : score > limit ? limit : score;\n"
    "    }\n"
    "}\n";

static const char ROUND[] =
    "// Keeps the columns of x[rows, count] from `first` on in 16 bits, as training did.\n"
    "static void @_round(float *x, long rows, long count, long first, float unit) {\n"
    "    for (long row = 0; row < rows; row++, x += count)\n"
    "        for (long i = first; i < count; i++) {\n"
    "            float steps = x[i] * unit > 32767.0f ? 32767.0f : x[i] * unit;\n"
    "            if (steps >= -32768.0f) x[i] = (float)(int32_t)steps / unit; // a NaN stays\n"
    "        }\n"
    "}\n";

static const char WINDOW[] =
    "// Images are [height, width, channels].\n"
    "typedef struct {\n"
    "    struct { long height, width, channels; } in, out;\n"
    "    long height, width, stride_y, stride_x, pad_top, pad_left;\n"
    "} @_window;\n";

static const char CONVOLVE[] =
    "// The weights are [window height, window width, in channels, out channels].\n"
    "static void @_convolve(float *y, const float *x, const @_window *w, const float *weight,\n"
    "        const float *bias) {\n"
    "    long channels = w->in.channels, filters = w->out.channels;\n"
    "    for (long pixel = 0; pixel < w->out.height * w->out.width; pixel++, y += filters) {\n"
    "        for (long f = 0; f < filters; f++) y[f] = bias[f];\n"
    "        for (long place = 0; place < w->height * w->width; place++) {\n"
    "            long row = pixel / w->out.width * w->stride_y - w->pad_top + place / w->width;\n"
    "            long column = pixel % w->out.width * w->stride_x - w->pad_left + place % w->width;\n"
    "            if (row < 0 || row >= w->in.height || column < 0 || column >= w->in.width)\n"
    "                continue;\n"
    "            for (long c = 0; c < channels; c++) {\n"
    "                float value = x[(row * w->in.width + column) * channels + c];\n"
    "                const float *own = weight + (place * channels + c) * filters;\n"
    "                for (long f = 0; f < filters; f++) y[f] += value * own[f];\n"
    "            }\n"
    "        }\n"
    "    }\n"
    "}\n";

static const char POOL[] =
    "// The mean of each window, or its largest number. A NaN passes through both.\n"
    "static void @_pool(float *y, const float *x, const @_window *w, int average) {\n"
    "    long channels = w->in.channels, places = w->height * w->width;\n"
    "    for (long pixel = 0; pixel < w->out.height * w->out.width; pixel++)\n"
    "        for (long c = 0; c < channels; c++) {\n"
    "            float sum = 0.0f, largest = 0.0f;\n"
    "            for (long place = 0; place < places; place++) {\n"
    "                long row = pixel / w->out.width * w->stride_y + place / w->width;\n"
    "                long column = pixel % w->out.width * w->stride_x + place % w->width;\n"
    "                float value = x[(row * w->in.width + column) * channels + c];\n"
    "                sum += value;\n"
    "                if (place == 0 || value > largest) largest = value;\n"
    "            }\n"
    "            *y++ = average || sum != sum ? sum / (float)places : largest;\n"
    "        }\n"
    "}\n";

static const char DENSE[] =
    "// The weights are [in, out].\n"
    "static void @_dense(float *y, const float *x, long in, long out, const float *weight,\n"
    "        const float *bias) {\n"
    "    for (long j = 0; j < out; j++) y[j] = bias[j];\n"
    "    for (long i = 0; i < in; i++, weight += out) {\n"
    "        float value = x[i];\n"
    "        for (long j = 0; j < out; j++) y[j] += value * weight[j];\n"
    "    }\n"
    "}\n";

static const char LAYER_NORM[] =
    "static void @_layer_norm(float *x, long count, const float *gain, const float *bias,\n"
    "        float epsilon) {\n"
    "    float sum = 0.0f, squares = 0.0f;\n"
    "    for (long i = 0; i < count; i++) sum += x[i];\n"
    "    float mean = sum / (float)count;\n"
    "    for (long i = 0; i < count; i++) squares += (x[i] - mean) * (x[i] - mean);\n"
    "    // Newton's square root falls toward its answer.\n"
    "    float variance = squares / (float)count + epsilon, root = 1.0f + variance;\n"
    "    for (float next; (next = 0.5f * (root + variance / root)) < root;) root = next;\n"
    "    for (long i = 0; i < count; i++) x[i] = (x[i] - mean) / root * gain[i] + bias[i];\n"
    "}\n";

static const char DUEL[] =
    "// x is an advantage for each action, and then the value.\n"
    "static void @_duel(float *y, const float *x, long count) {\n"
    "    float sum = 0.0f;\n"
    "    for (long i = 0; i < count; i++) sum += x[i];\n"
    "    for (long i = 0; i < count; i++) y[i] = x[count] - sum / (float)count + x[i];\n"
    "}\n";

static const char RELU[] =
    "static void @_relu(float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) x[i] = x[i] < 0.0f ? 0.0f : x[i];\n"
    "}\n";

static const char TANH[] =
    "// With e = exp(2x) - 1, tanh(x) is e / (e + 2). A series gives e at x / 256, and then\n"
    "// each e (e + 2) doubles x.\n"
    "static void @_tanh(float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) {\n"
    "        double t = (double)(x[i] < -10.0f ? -10.0f : x[i] > 10.0f ? 10.0f : x[i]) / 128;\n"
    "        double e = t + t * t * (1.0 / 2 + t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120))));\n"
    "        for (int doubling = 0; doubling < 8; doubling++) e *= e + 2;\n"
    "        x[i] = (float)(e / (e + 2));\n"
    "    }\n"
    "}\n";

static const char FINITE[] =
    "static int @_finite(const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++)\n"
    "        if (!(x[i] >= -3.40282347e38f && x[i] <= 3.40282347e38f)) return 0;\n"
    "    return 1;\n"
    "}\n";

static const char BEST[] =
    "// The first of the largest that the mask allows, or -1. Without a mask, all are allowed.\n"
    "static int32_t @_best(const float *x, const uint8_t *mask, int32_t count) {\n"
    "    int32_t best = -1;\n"
    "    for (int32_t i = 0; i < count; i++)\n"
    "        if ((!mask || mask[i]) && (best < 0 || x[i] > x[best])) best = i;\n"
    "    return best;\n"
    "}\n";

static const char BOUND[] =
    "// From the range -1 to 1 to the action's own.\n"
    "static float @_bound(float unit, float low, float high) {\n"
    "    float action = unit * (0.5f * high - 0.5f * low) + (0.5f * low + 0.5f * high);\n"
    "    return unit <= -1.0f || action < low ? low : unit >= 1.0f || action > high ? high : action;\n"
    "}\n";

// clang-format on

const CRoutineText c_routines[ROUTINES] = {
    [ROUTINE_COPY] = {"copy", COPY},
    [ROUTINE_READ_U8] = {"read_u8", READ_U8},
    [ROUTINE_READ_F32] = {"read_f32", READ_F32},
    [ROUTINE_STANDARDIZE] = {"standardize", STANDARDIZE},
    [ROUTINE_ROUND] = {"round", ROUND},
    [ROUTINE_WINDOW] = {"window", WINDOW},
    [ROUTINE_CONVOLVE] = {"convolve", CONVOLVE},
    [ROUTINE_POOL] = {"pool", POOL},
    [ROUTINE_DENSE] = {"dense", DENSE},
    [ROUTINE_LAYER_NORM] = {"layer_norm", LAYER_NORM},
    [ROUTINE_DUEL] = {"duel", DUEL},
    [ROUTINE_RELU] = {"relu", RELU},
    [ROUTINE_TANH] = {"tanh", TANH},
    [ROUTINE_FINITE] = {"finite", FINITE},
    [ROUTINE_BEST] = {"best", BEST},
    [ROUTINE_BOUND] = {"bound", BOUND},
};
