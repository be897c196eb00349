#include "tools/export/c_functions.h"

// clang-format off
const CFunction c_functions[C_FUNCTIONS] = {
   {"copy",
    "static void @_copy(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) y[i] = x[i];\n"
    "}\n"},

   {"read_u8",
    "// From [history, pixels, depth] to [pixels, history, depth], scaled and shifted.\n"
    "static void @_read_u8(float *y, const uint8_t *x, long history, long pixels, long depth,\n"
    "        float scale, float shift) {\n"
    "    for (long frame = 0; frame < history; frame++)\n"
    "        for (long pixel = 0; pixel < pixels; pixel++)\n"
    "            for (long i = 0; i < depth; i++)\n"
    "                y[(pixel * history + frame) * depth + i] = (float)*x++ * scale - shift;\n"
    "}\n"},

   {"read_f32",
    "// From [history, pixels, depth] to [pixels, history, depth].\n"
    "static void @_read_f32(float *y, const float *x, long history, long pixels, long depth) {\n"
    "    for (long frame = 0; frame < history; frame++)\n"
    "        for (long pixel = 0; pixel < pixels; pixel++)\n"
    "            for (long i = 0; i < depth; i++) y[(pixel * history + frame) * depth + i] = *x++;\n"
    "}\n"},

   {"window",
    "// Images are [height, width, channels].\n"
    "typedef struct {\n"
    "    struct { long height, width, channels; } in, out;\n"
    "    long height, width, stride_y, stride_x, pad_top, pad_left;\n"
    "} @_window;\n"},

   {"convolve",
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
    "}\n"},

   {"pool",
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
    "}\n"},

   {"matmul",
    "// The weights are [in, out].\n"
    "static void @_matmul(float *y, const float *x, long in, long out, const float *weight,\n"
    "        const float *bias) {\n"
    "    for (long j = 0; j < out; j++) y[j] = bias[j];\n"
    "    for (long i = 0; i < in; i++, weight += out) {\n"
    "        float value = x[i];\n"
    "        for (long j = 0; j < out; j++) y[j] += value * weight[j];\n"
    "    }\n"
    "}\n"},

   {"layer_norm",
    "static void @_layer_norm(float *y, const float *x, long count, const float *gain,\n"
    "        const float *bias, float epsilon) {\n"
    "    float sum = 0.0f, squares = 0.0f;\n"
    "    for (long i = 0; i < count; i++) sum += x[i];\n"
    "    float mean = sum / (float)count;\n"
    "    for (long i = 0; i < count; i++) squares += (x[i] - mean) * (x[i] - mean);\n"
    "    // Newton's square root falls toward its answer.\n"
    "    float variance = squares / (float)count + epsilon, root = 1.0f + variance;\n"
    "    for (float next; (next = 0.5f * (root + variance / root)) < root;) root = next;\n"
    "    for (long i = 0; i < count; i++) y[i] = (x[i] - mean) / root * gain[i] + bias[i];\n"
    "}\n"},

   {"mean",
    "static void @_mean(float *y, const float *x, long count) {\n"
    "    float sum = 0.0f;\n"
    "    for (long i = 0; i < count; i++) sum += x[i];\n"
    "    *y = sum / (float)count;\n"
    "}\n"},

   {"relu",
    "static void @_relu(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) y[i] = x[i] < 0.0f ? 0.0f : x[i];\n"
    "}\n"},

   {"tanh",
    "// With e = exp(2x) - 1, tanh(x) is e / (e + 2). A series gives e at x / 256, and then\n"
    "// each e (e + 2) doubles x.\n"
    "static void @_tanh(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) {\n"
    "        double t = (double)(x[i] < -10.0f ? -10.0f : x[i] > 10.0f ? 10.0f : x[i]) / 128;\n"
    "        double e = t + t * t * (1.0 / 2 + t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120))));\n"
    "        for (int doubling = 0; doubling < 8; doubling++) e *= e + 2;\n"
    "        y[i] = (float)(e / (e + 2));\n"
    "    }\n"
    "}\n"},

   {"sigmoid",
    "static void @_sigmoid(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) y[i] = 0.5f * x[i];\n"
    "    @_tanh(y, y, count);\n"
    "    for (long i = 0; i < count; i++) y[i] = 0.5f + 0.5f * y[i];\n"
    "}\n"},

   {"sqrt",
    "// Newton's square root falls toward its answer.\n"
    "static void @_sqrt(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++) {\n"
    "        float root = 1.0f + x[i];\n"
    "        for (float next; (next = 0.5f * (root + x[i] / root)) < root;) root = next;\n"
    "        y[i] = root;\n"
    "    }\n"
    "}\n"},

   {"truncate",
    "// Toward zero. From 2^23 on every float is whole, and a NaN stays.\n"
    "static void @_truncate(float *y, const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++)\n"
    "        y[i] = x[i] > -8388608.0f && x[i] < 8388608.0f ? (float)(int32_t)x[i] : x[i];\n"
    "}\n"},

   {"finite",
    "static int @_finite(const float *x, long count) {\n"
    "    for (long i = 0; i < count; i++)\n"
    "        if (!(x[i] >= -3.40282347e38f && x[i] <= 3.40282347e38f)) return 0;\n"
    "    return 1;\n"
    "}\n"},

   {"best",
    "// The first of the largest that the mask allows, or -1. Without a mask, all are allowed.\n"
    "static int32_t @_best(const float *x, const uint8_t *mask, int32_t count) {\n"
    "    int32_t best = -1;\n"
    "    for (int32_t i = 0; i < count; i++)\n"
    "        if ((!mask || mask[i]) && (best < 0 || x[i] > x[best])) best = i;\n"
    "    return best;\n"
    "}\n"},

   {"bound",
    "// From the range -1 to 1 to the action's own.\n"
    "static float @_bound(float unit, float low, float high) {\n"
    "    float action = unit * (0.5f * high - 0.5f * low) + (0.5f * low + 0.5f * high);\n"
    "    return unit <= -1.0f || action < low ? low : unit >= 1.0f || action > high ? high : action;\n"
    "}\n"},
};
// clang-format on
