// Unfolds patches into the rows of a matrix (im2col), and folds their gradient back. Folding
// gathers, so that no two threads add to one number. Sizes in the kernels' arguments count vectors.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/vectors.cuh"

// A line of pixels is one run of numbers, and so is a line of a patch.
struct Unfold {
    float *patches;
    const float *x;
    int64_t x_stride;
    int vector;     // its floats
    uint32_t count; // of the patches
    Divisor patch, patch_line, out_width, out_height;
    uint32_t in_height, in_line;
    uint32_t stride_y, stride_x, pad_top, pad_left;
};

template <int WIDTH> static __global__ void unfold_patches(Unfold u) {
    uint32_t index = thread_index32();
    if (index >= u.count) return;
    auto [patch, in_patch] = divide(index, u.patch);
    auto [tap_y, in_line] = divide(in_patch, u.patch_line);
    auto [line, out_x] = divide(patch, u.out_width);
    auto [image, out_y] = divide(line, u.out_height);
    // In the padding above or to the left these wrap around, so one comparison checks both ends.
    uint32_t y = out_y * u.stride_y + tap_y - u.pad_top;
    uint32_t x = out_x * u.stride_x + in_line - u.pad_left;
    Floats<WIDTH> value = {};
    if (y < u.in_height && x < u.in_line)
        value = ((const Floats<WIDTH> *)u.x)[image * u.x_stride + (y * u.in_line + x)];
    ((Floats<WIDTH> *)u.patches)[index] = value;
}

void card_unfold(Card *card, const CardPatches &part) {
    if (!card_enter(card)) return;
    const ImageWindow &w = part.window;
    int64_t channels = w.in.channels, floats = part.images * patch_floats(&w);
    int64_t in_line = w.in.width * channels, patch_line = w.width * channels;
    int64_t stride_x = w.stride_x * channels, pad_left = w.pad_left * channels;
    CHECK(MAX(floats, image_size(w.in)) <= INT32_MAX);
    int width = vector_width({in_line, patch_line, stride_x, pad_left, part.x_stride},
                             {part.x, part.patches});
    Unfold u = {};
    u.patches = part.patches, u.x = part.x, u.x_stride = part.x_stride / width;
    u.vector = width, u.count = floats / width;
    u.patch = divisor_of(window_patch_size(&w) / width);
    u.patch_line = divisor_of(patch_line / width);
    u.out_width = divisor_of(w.out.width), u.out_height = divisor_of(w.out.height);
    u.in_height = w.in.height, u.in_line = in_line / width;
    u.stride_y = w.stride_y, u.stride_x = stride_x / width;
    u.pad_top = w.pad_top, u.pad_left = pad_left / width;
    auto kernel = u.vector == 1 ? unfold_patches<1> : unfold_patches<VECTOR_FLOATS>;
    card_ok(card,
            launch(kernel, blocks_for(u.count, BLOCK_THREADS), BLOCK_THREADS, card->compute, u),
            "unfolding patches");
}

struct PatchFold {
    float *dx;
    const float *x, *patches;
    int vector;     // its floats
    uint32_t count; // of dx
    Divisor channels, in_width, in_height, stride_y, stride_x;
    uint32_t height, width, out_height, out_width, pad_top, pad_left;
    Activation activation;
};

template <int WIDTH> static __global__ void fold_patches(PatchFold f) {
    uint32_t index = thread_index32();
    if (index >= f.count) return;
    auto [pixel, channel] = divide(index, f.channels);
    auto [line, x] = divide(pixel, f.in_width);
    auto [image, y] = divide(line, f.in_height);
    Division last_y = divide(y + f.pad_top, f.stride_y),
             last_x = divide(x + f.pad_left, f.stride_x);

    // Each step to a later tap is one to an earlier patch. Those before the first wrap around.
    Floats<WIDTH> sum = {};
    for (uint32_t tap_y = last_y.remainder, out_y = last_y.quotient; tap_y < f.height;
         tap_y += f.stride_y.value, out_y--)
        for (uint32_t tap_x = last_x.remainder, out_x = last_x.quotient; tap_x < f.width;
             tap_x += f.stride_x.value, out_x--) {
            if (out_y >= f.out_height || out_x >= f.out_width) continue;
            uint32_t patch = (image * f.out_height + out_y) * f.out_width + out_x;
            uint32_t tap = (patch * f.height + tap_y) * f.width + tap_x;
            Floats<WIDTH> term =
                ((const Floats<WIDTH> *)f.patches)[tap * f.channels.value + channel];
            for (int i = 0; i < WIDTH; i++) sum.at[i] += term.at[i];
        }
    Floats<WIDTH> gate = ((const Floats<WIDTH> *)f.x)[index];
    for (int i = 0; i < WIDTH; i++)
        sum.at[i] = activate_backward(f.activation, gate.at[i], sum.at[i]);
    ((Floats<WIDTH> *)f.dx)[index] = sum;
}

void card_fold(Card *card, const CardPatches &part, float *dx, Activation activation) {
    if (!card_enter(card)) return;
    const ImageWindow &w = part.window;
    int64_t floats = part.images * image_size(w.in);
    CHECK(MAX(floats, part.images * patch_floats(&w)) <= INT32_MAX);
    int width = vector_width({w.in.channels}, {dx, part.x, part.patches});
    PatchFold f = {};
    f.dx = dx, f.x = part.x, f.patches = part.patches;
    f.vector = width, f.count = floats / width;
    f.channels = divisor_of(w.in.channels / width);
    f.in_width = divisor_of(w.in.width), f.in_height = divisor_of(w.in.height);
    f.stride_y = divisor_of(w.stride_y), f.stride_x = divisor_of(w.stride_x);
    f.height = w.height, f.width = w.width;
    f.out_height = w.out.height, f.out_width = w.out.width;
    f.pad_top = w.pad_top, f.pad_left = w.pad_left;
    f.activation = activation;
    auto kernel = f.vector == 1 ? fold_patches<1> : fold_patches<VECTOR_FLOATS>;
    card_ok(card,
            launch(kernel, blocks_for(f.count, BLOCK_THREADS), BLOCK_THREADS, card->compute, f),
            "folding patches");
}
