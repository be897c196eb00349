// Layer normalization in one launch for each direction. A warp takes a line.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/threads.cuh"

enum { LINE_THREADS = 32, LINES_PER_BLOCK = 4 };

// Every lane gets the same bits, since each addition has the same two terms on both sides.
ON_DEVICE float line_mean(float sum, int width) {
    for (int distance = LINE_THREADS / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    return sum / (float)width;
}

static __global__ void normalize_lines(LayerNorm k, int64_t lines) {
    int64_t line = thread_index() / LINE_THREADS, start = line * k.width;
    if (line >= lines) return;
    int lane = threadIdx.x % LINE_THREADS, own = (int)line % k.ensemble_size * k.width;
    const float *x = k.x + start;
    float sum = 0.0f, squares = 0.0f;
    for (int i = lane; i < k.width; i += LINE_THREADS) sum += x[i];
    float mean = line_mean(sum, k.width);
    for (int i = lane; i < k.width; i += LINE_THREADS)
        squares = fmaf(x[i] - mean, x[i] - mean, squares);
    float scale = 1.0f / sqrtf(line_mean(squares, k.width) + LAYER_NORM_EPSILON);
    if (lane == 0) k.statistics[line].mean = mean, k.statistics[line].scale = scale;
    for (int i = lane; i < k.width; i += LINE_THREADS)
        k.y[start + i] =
            activate(k.activation, fmaf((x[i] - mean) * scale, k.gain[own + i], k.bias[own + i]));
}

static __global__ void normalize_lines_backward(LayerNorm k, int64_t lines) {
    int64_t line = thread_index() / LINE_THREADS, start = line * k.width;
    if (line >= lines) return;
    int lane = threadIdx.x % LINE_THREADS, own = (int)line % k.ensemble_size * k.width;
    const float *x = k.x + start, *gain = k.gain + own;
    float mean = k.statistics[line].mean, scale = k.statistics[line].scale;
    float dxhat = 0.0f, dxhat_xhat = 0.0f;
    for (int i = lane; i < k.width; i += LINE_THREADS) {
        float d_affine = activate_backward(k.activation, k.y[start + i], k.dy[start + i]);
        float gain_term = d_affine * ((x[i] - mean) * scale);
        k.bias_terms[start + i] = d_affine;
        k.gain_terms[start + i] = gain_term;
        dxhat = fmaf(d_affine, gain[i], dxhat);
        dxhat_xhat = fmaf(gain_term, gain[i], dxhat_xhat);
    }
    if (!k.dx) return;
    float mean_dxhat = line_mean(dxhat, k.width), mean_dxhat_xhat = line_mean(dxhat_xhat, k.width);
    for (int i = lane; i < k.width; i += LINE_THREADS) {
        float centred = fmaf(k.bias_terms[start + i], gain[i], -mean_dxhat);
        k.dx[start + i] = scale * fmaf((mean - x[i]) * scale, mean_dxhat_xhat, centred);
    }
}

void card_layer_norm(Device *device, const LayerNorm *norm, int lines) {
    Card *card = card_of(device);
    if (lines == 0 || !card_enter(card)) return;
    card_ok(card,
            launch(norm->dy ? normalize_lines_backward : normalize_lines,
                   blocks_for(lines, LINES_PER_BLOCK), LINES_PER_BLOCK * LINE_THREADS,
                   card->compute, *norm, lines),
            "a layer norm");
}
