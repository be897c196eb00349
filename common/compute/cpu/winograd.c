#include "common/compute/cpu/winograd.h"

#include <string.h>

enum { TAPS = 3, SIDE = WINOGRAD_SIDE, STEP = WINOGRAD_STEP, POINTS = SIDE * SIDE };

// With fewer channels the transforms cost what they save, and so does a small image's last square.
// The channels fill whole vectors of every instruction set.
enum { CHANNEL_UNIT = 16, MIN_CHANNELS = 32, MAX_CHANNELS = 128, MIN_SIDE = 12 };

// Squares go through the products this many at a time, which stay in the second-level cache.
enum { BLOCK_SQUARES = 4 * TILE_ROWS };

// G of Lavin and Gray: from three weights to six points.
static const float spread[SIDE][TAPS] = {
    {1.0f / 4, 0, 0},
    {-1.0f / 6, -1.0f / 6, -1.0f / 6},
    {-1.0f / 6, 1.0f / 6, -1.0f / 6},
    {1.0f / 24, 1.0f / 12, 1.0f / 6},
    {1.0f / 24, -1.0f / 12, 1.0f / 6},
    {0, 0, 1},
};

static bool channels_suit(int channels) {
    return channels % CHANNEL_UNIT == 0 && channels >= MIN_CHANNELS && channels <= MAX_CHANNELS;
}

bool winograd_suits(const ImageWindow *w) {
    return w->height == TAPS && w->width == TAPS && w->stride_y == 1 && w->stride_x == 1 &&
           channels_suit(w->in.channels) && channels_suit(w->out.channels) &&
           MIN(w->out.height, w->out.width) >= MIN_SIDE;
}

static int64_t tap_size(const ImageWindow *w) { return (int64_t)w->in.channels * w->out.channels; }

int64_t winograd_weight_count(const ImageWindow *w) { return POINTS * tap_size(w); }

// A square's points are [POINTS, channels]. A cache line more keeps squares in different sets.
static int64_t square_stride(int channels) { return (int64_t)POINTS * channels + CHANNEL_UNIT; }

int64_t winograd_worker_floats(const ImageWindow *w) {
    return BLOCK_SQUARES * (square_stride(w->in.channels) + square_stride(w->out.channels));
}

static void add_multiple(float *restrict sum, float factor, const float *restrict x,
                         int64_t count) {
    if (factor == 0) return;
    for (int64_t i = 0; i < count; i++) sum[i] += factor * x[i];
}

static float share_of_tap(int point, int tap) {
    return spread[point / SIDE][tap / TAPS] * spread[point % SIDE][tap % TAPS];
}

// An input gradient is a convolution of dy with the window turned round, and each tap transposed.
void winograd_spread_weights(float *points, const Convolution *conv, const Tiles *tiles,
                             float *space) {
    const ImageWindow *w = &conv->window;
    int64_t size = tap_size(w);
    memset(points, 0, (size_t)winograd_weight_count(w) * sizeof(float));
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        const float *weights = conv->weights + tap * size;
        if (conv->kind == CONVOLVE_INPUT_GRADIENT) {
            tiles->transpose(space, w->in.channels, conv->weights + (TAPS * TAPS - 1 - tap) * size,
                             w->out.channels, w->in.channels, w->out.channels);
            weights = space;
        }
        for (int point = 0; point < POINTS; point++)
            add_multiple(points + point * size, share_of_tap(point, tap), weights, size);
    }
}

void winograd_collect_weights(const Convolution *conv, const float *d_points) {
    int64_t size = tap_size(&conv->window);
    memset(conv->d_weights, 0, (size_t)window_weight_count(&conv->window) * sizeof(float));
    for (int tap = 0; tap < TAPS * TAPS; tap++)
        for (int point = 0; point < POINTS; point++)
            add_multiple(conv->d_weights + tap * size, share_of_tap(point, tap),
                         d_points + point * size, size);
}

// Images as squares of one side, which begin every STEP pixels from (-pad_top, -pad_left) on.
typedef struct {
    ImageShape shape;
    int64_t stride;
    int side, pad_top, pad_left;
} Cut;

// The squares are numbered line by line, and image by image.
typedef struct {
    int down, across;
    int64_t first, end;
} Squares;

static Squares squares_of(const WinogradPart *part, ImageShape outputs) {
    int down = (int)ceil_div(outputs.height, STEP), across = (int)ceil_div(outputs.width, STEP);
    int64_t each = (int64_t)down * across;
    return (Squares){down, across, part->first * each, (part->first + part->count) * each};
}

static Square square_at(const Cut *cut, const Squares *squares, int64_t index) {
    int64_t band = index / squares->across, line = (int64_t)cut->shape.width * cut->shape.channels;
    int y = (int)(band % squares->down) * STEP - cut->pad_top;
    int x = (int)(index % squares->across) * STEP - cut->pad_left;
    return (Square){
        .corner = band / squares->down * cut->stride + y * line + (int64_t)x * cut->shape.channels,
        .line_stride = line,
        .channels = cut->shape.channels,
        .top = MAX(-y, 0),
        .left = MAX(-x, 0),
        .bottom = MIN(cut->side, cut->shape.height - y),
        .right = MIN(cut->side, cut->shape.width - x),
    };
}

static Cut cut_of_x(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    return (Cut){w->in, conv->x_stride, SIDE, w->pad_top, w->pad_left};
}

static Cut cut_of_outputs(ImageShape shape) { return (Cut){shape, image_size(shape), STEP, 0, 0}; }

static void spread_block(SpreadSquare *transform, float *points, const float *images,
                         const Cut *cut, const Squares *squares, int count) {
    for (int i = 0; i < count; i++) {
        Square square = square_at(cut, squares, squares->first + i);
        transform(points + i * square_stride(square.channels), images, &square);
    }
}

// The tiles take whole strips, or less than one.
static void multiply(const Tiles *tiles, Block block) {
    int rest = block.columns % tiles->strip, strips = block.columns - rest;
    block.columns = strips;
    if (strips > 0) tiles->multiply(&block);
    block.columns = rest;
    block.b += strips;
    block.c += strips;
    block.start = offset_or_null(block.start, strips);
    if (rest > 0) tiles->multiply(&block);
}

void winograd_convolve(const WinogradPart *part, const float *weight_points) {
    const Convolution *conv = part->conv;
    const ImageWindow *w = &conv->window;
    bool forward = conv->kind == CONVOLVE_FORWARD;
    Cut dy = {w->out, image_size(w->out), SIDE, TAPS - 1 - w->pad_top, TAPS - 1 - w->pad_left};
    Cut from = forward ? cut_of_x(conv) : dy, to = cut_of_outputs(forward ? w->out : w->in);
    Ending ending = {.bias = forward ? conv->bias : NULL,
                     .gate = forward ? NULL : conv->x,
                     .relu = conv->activation == ACTIVATION_RELU};
    int depth = from.shape.channels, columns = to.shape.channels;
    float *inputs = part->space, *outputs = inputs + BLOCK_SQUARES * square_stride(depth);

    for (Squares s = squares_of(part, to.shape); s.first < s.end; s.first += BLOCK_SQUARES) {
        int count = (int)MIN(BLOCK_SQUARES, s.end - s.first);
        spread_block(part->tiles->winograd_inputs, inputs, forward ? conv->x : conv->dy, &from, &s,
                     count);
        for (int64_t point = 0; point < POINTS; point++)
            multiply(part->tiles, (Block){.rows = count,
                                          .columns = columns,
                                          .depth = depth,
                                          .a = inputs + point * depth,
                                          .a_row_stride = square_stride(depth),
                                          .a_depth_stride = 1,
                                          .b = weight_points + point * tap_size(w),
                                          .b_depth_stride = columns,
                                          .b_column_stride = 1,
                                          .c = outputs + point * columns,
                                          .c_row_stride = square_stride(columns)});
        for (int i = 0; i < count; i++) {
            Square square = square_at(&to, &s, s.first + i);
            part->tiles->winograd_outputs(forward ? conv->y : conv->dx,
                                          outputs + i * square_stride(columns), &square, &ending);
        }
    }
}

// Each number is one chain through all of the part's squares.
void winograd_weight_gradient(const WinogradPart *part, float *d_points) {
    const Convolution *conv = part->conv;
    const ImageWindow *w = &conv->window;
    Cut x = cut_of_x(conv), dy = cut_of_outputs(w->out);
    int channels = w->in.channels, filters = w->out.channels;
    float *inputs = part->space, *gradients = inputs + BLOCK_SQUARES * square_stride(channels);
    memset(d_points, 0, (size_t)winograd_weight_count(w) * sizeof(float));

    for (Squares s = squares_of(part, w->out); s.first < s.end; s.first += BLOCK_SQUARES) {
        int count = (int)MIN(BLOCK_SQUARES, s.end - s.first);
        spread_block(part->tiles->winograd_inputs, inputs, conv->x, &x, &s, count);
        spread_block(part->tiles->winograd_gradients, gradients, conv->dy, &dy, &s, count);
        for (int64_t point = 0; point < POINTS; point++)
            multiply(part->tiles, (Block){.rows = channels,
                                          .columns = filters,
                                          .depth = count,
                                          .a = inputs + point * channels,
                                          .a_row_stride = 1,
                                          .a_depth_stride = square_stride(channels),
                                          .b = gradients + point * filters,
                                          .b_depth_stride = square_stride(filters),
                                          .b_column_stride = 1,
                                          .start = d_points + point * tap_size(w),
                                          .start_row_stride = filters,
                                          .c = d_points + point * tap_size(w),
                                          .c_row_stride = filters});
    }
}
