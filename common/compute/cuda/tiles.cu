// Which convolutions and dense layers go to the tensor-core tiles, and how each becomes a
// TileProduct. Every choice follows from the shape alone, so that a run repeats.
#include "common/compute/cuda/tiles.cuh"
#include "common/compute/cuda/vectors.cuh"

// None of these has been tuned on a card.
enum {
    FULL_CARD_BLOCKS = 512, // about what an H100 holds at once
    FEW_BLOCKS = 128,       // fewer leave some of its SMs idle
    // Each slice writes all its sums, so short ones are made only until the card is half full.
    SHORT_SLICE_TERMS = 128,
    LONG_SLICE_TERMS = 1024,
    // A block takes its terms in turn, whereas cuBLAS can split them, and it has larger tiles.
    MAX_DENSE_TERMS = 512,
    MAX_DENSE_MULTIPLIES = 1 << 28,
    MAX_UNALIGNED_MULTIPLIES = 1 << 30,
};

// Keeps every offset, index and position within a Location.
enum { MAX_VIEW_FLOATS = 1 << 29 };

static Location place(int64_t offset, int64_t y = 0, int64_t x = 0) {
    return {(uint32_t)offset, (uint32_t)y, (uint32_t)x};
}

static Axis axis_of(int64_t first, int64_t middle, int64_t last) {
    return {(uint32_t)(first * middle * last), divisor_of(middle), divisor_of(last), {}, {}};
}

static TileView matrix(const float *data, int64_t rows, int64_t columns, int64_t row_stride,
                       int64_t ensemble_stride = 0) {
    TileView view = {
        (float *)data, (uint32_t)ensemble_stride, axis_of(1, 1, rows), axis_of(1, 1, columns), 1, 1,
        rows * columns};
    view.outer.steps[2] = place(row_stride), view.inner.steps[2] = place(1);
    return view;
}

// A row for each pixel of w.out, which holds all that it sees of w.in.
static TileView patches(const float *data, int images, int64_t image_stride, const ImageWindow &w) {
    int64_t pixel = w.in.channels, line = w.in.width * pixel;
    TileView view = {(float *)data,
                     0,
                     axis_of(images, w.out.height, w.out.width),
                     axis_of(w.height, w.width, pixel),
                     (uint32_t)w.in.height,
                     (uint32_t)w.in.width,
                     images * image_size(w.in)};
    view.outer.start = place(-w.pad_top * line - w.pad_left * pixel, -w.pad_top, -w.pad_left);
    view.outer.steps[0] = place(image_stride);
    view.outer.steps[1] = place(w.stride_y * line, w.stride_y, 0);
    view.outer.steps[2] = place(w.stride_x * pixel, 0, w.stride_x);
    view.inner.steps[0] = place(line, 1, 0);
    view.inner.steps[1] = place(pixel, 0, 1);
    view.inner.steps[2] = place(1);
    return view;
}

// For its gradient, the padded input is cut into cells of one stride. All pixels of a cell get
// their terms from the same few pixels of dy, each through the taps of its remainder under the
// stride. So a cell is a row of the product, and its pixels' channels are the columns.
struct Cells {
    ImageWindow of_dx, of_dy;
};

static Cells cells_of(const ImageWindow &w) {
    ImageShape cells = {(int)ceil_div((int64_t)w.in.height + w.pad_top, w.stride_y),
                        (int)ceil_div((int64_t)w.in.width + w.pad_left, w.stride_x), 1};
    int high = (int)ceil_div(w.height, w.stride_y), wide = (int)ceil_div(w.width, w.stride_x);
    return {{w.in, cells, w.stride_y, w.stride_x, w.stride_y, w.stride_x, w.pad_top, w.pad_left},
            {w.out, cells, high, wide, 1, 1, high - 1, wide - 1}};
}

// A row for each number of a cell. A later pixel of dy reaches it through an earlier tap.
static TileView weights_by_cell(const float *data, const ImageWindow &w, const ImageWindow &of_dy) {
    int64_t filters = w.out.channels, tap = w.in.channels * filters, line = w.width * tap;
    int64_t last_y = (int64_t)of_dy.pad_top * w.stride_y,
            last_x = (int64_t)of_dy.pad_left * w.stride_x;
    TileView view = {(float *)data,
                     0,
                     axis_of(w.stride_y, w.stride_x, w.in.channels),
                     axis_of(of_dy.height, of_dy.width, filters),
                     (uint32_t)w.height,
                     (uint32_t)w.width,
                     window_weight_count(&w)};
    view.outer.steps[0] = place(line, 1, 0);
    view.outer.steps[1] = place(tap, 0, 1);
    view.outer.steps[2] = place(filters);
    view.inner.start = place(last_y * line + last_x * tap, last_y, last_x);
    view.inner.steps[0] = place(-w.stride_y * line, -w.stride_y, 0);
    view.inner.steps[1] = place(-w.stride_x * tap, 0, -w.stride_x);
    view.inner.steps[2] = place(1);
    return view;
}

static int64_t tile_count(int tile, int64_t rows, int64_t columns) {
    return ceil_div(rows, CUDA_TILES[tile].rows) * ceil_div(columns, CUDA_TILES[tile].columns);
}

// The square tile has the tall one's area, and loads less.
static int large_tile(int64_t rows, int64_t columns) {
    if (columns <= CUDA_TILES[TILE_NARROW].columns) return TILE_NARROW;
    return tile_count(TILE_SQUARE, rows, columns) <= tile_count(TILE_TALL, rows, columns)
               ? TILE_SQUARE
               : TILE_TALL;
}

static int choose_tile(const TileProduct &p) {
    int64_t rows = p.c.outer.count, columns = p.c.inner.count;
    int tile = large_tile(rows, columns);
    int64_t blocks = tile_count(tile, rows, columns) * p.slices * p.ensemble_size;
    return blocks < FEW_BLOCKS ? (int)TILE_SMALL : tile;
}

static void multiply(Card *card, const TileProduct &p) {
    card_launch_tiles(card, p, card->options.tile ? card->options.tile - 1 : choose_tile(p));
}

static TileProduct product(TilePass pass, const TileView &a, const TileView &b, const TileView &c) {
    TileProduct p = {};
    p.pass = pass, p.a = a, p.b = b, p.c = c;
    p.ensemble_size = 1, p.slices = 1, p.slice_terms = MAX_VIEW_FLOATS;
    return p;
}

// Convolutions ------------------------------------------------------------------------------------

bool tiles_suit_convolution(const Card *card, const Convolution *conv) {
    const ImageWindow &w = conv->window;
    // This much also holds the padding, and the cells that reach past an image.
    double padded = ((double)w.in.height + w.height + w.stride_y) *
                    ((double)w.in.width + w.width + w.stride_x) * w.in.channels;
    double image = MAX(padded, (double)MAX(conv->x_stride, image_size(w.out)));
    return card->tiles && conv->rows > 0 && conv->rows * image <= MAX_VIEW_FLOATS &&
           window_weight_count(&w) <= MAX_VIEW_FLOATS;
}

// It never falls as the rows grow, so a workspace serves for fewer rows too.
static int64_t most_slices(const Convolution *conv) {
    const ImageWindow &w = conv->window;
    int64_t depth = window_patch_size(&w), filters = w.out.channels;
    int64_t to_fill = FULL_CARD_BLOCKS / tile_count(large_tile(depth, filters), depth, filters);
    int64_t pixels = conv->rows * image_pixels(w.out);
    int64_t short_ones = MIN(to_fill / 2, ceil_div(pixels, SHORT_SLICE_TERMS));
    int64_t long_ones = MIN(to_fill, ceil_div(pixels, LONG_SLICE_TERMS));
    return MAX((int64_t)1, MAX(short_ones, long_ones));
}

// A slice's sums are the weights' gradient and then the bias's.
static int64_t slice_floats(const ImageWindow &w) {
    return window_weight_count(&w) + w.out.channels;
}

int64_t tiles_convolution_workspace(const Convolution *conv) {
    bool sliced = conv->kind == CONVOLVE_WEIGHT_GRADIENT && most_slices(conv) > 1;
    return sliced ? most_slices(conv) * slice_floats(conv->window) : 0;
}

struct SliceSums {
    float *d_weights, *d_bias;
    const float *sums; // [slices, count]
    int slices, weights, count;
};

static __global__ void add_slices(SliceSums s, Teams teams) {
    int64_t index = team_index(teams);
    int rank = team_rank(teams);
    float total = 0.0f;
    if (index < s.count)
        for (int64_t slice = rank; slice < s.slices; slice += teams.size)
            total += s.sums[slice * s.count + index];
    total = team_sum(teams, total);
    if (rank != 0 || index >= s.count) return;
    *(index < s.weights ? s.d_weights + index : s.d_bias + (index - s.weights)) = total;
}

static void weight_gradient(Card *card, const Convolution *conv, const TileView &x) {
    const ImageWindow &w = conv->window;
    int64_t pixels = x.outer.count, filters = w.out.channels, weights = window_weight_count(&w);
    TileProduct p = product(TILE_WEIGHT_GRADIENT, x, matrix(conv->dy, pixels, filters, filters),
                            matrix(conv->d_weights, x.inner.count, filters, filters));
    p.column_sums = conv->d_bias;
    p.slice_terms = round_up(ceil_div(pixels, most_slices(conv)), TILE_TERMS);
    p.slices = ceil_div(pixels, p.slice_terms);
    if (p.slices == 1) return multiply(card, p);

    p.c.data = conv->workspace, p.column_sums = conv->workspace + weights;
    p.slice_stride = slice_floats(w);
    multiply(card, p);
    SliceSums sums = {conv->d_weights, conv->d_bias, conv->workspace,
                      (int)p.slices,   (int)weights, (int)p.slice_stride};
    Teams teams = {1, true};
    while (teams.size < 32 && teams.size * 8 < sums.slices) teams.size *= 2;
    card_ok(card,
            launch(add_slices, blocks_for(sums.count, teams_per_block(teams)), BLOCK_THREADS,
                   card->compute, sums, teams),
            "adding a weight gradient's slices");
}

void tiles_convolve(Card *card, const Convolution *conv) {
    if (!card_enter(card)) return;
    const ImageWindow &w = conv->window;
    TileView x = patches(conv->x, conv->rows, conv->x_stride, w);
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT) return weight_gradient(card, conv, x);
    TileProduct p;
    if (conv->kind == CONVOLVE_FORWARD) {
        int filters = w.out.channels;
        p = product(TILE_FORWARD, x, matrix(conv->weights, x.inner.count, filters, filters),
                    matrix(conv->y, x.outer.count, filters, filters));
        p.bias = conv->bias;
    } else {
        Cells cells = cells_of(w);
        p = product(TILE_INPUT_GRADIENT,
                    patches(conv->dy, conv->rows, image_size(w.out), cells.of_dy),
                    weights_by_cell(conv->weights, w, cells.of_dy),
                    patches(conv->dx, conv->rows, image_size(w.in), cells.of_dx));
        p.gate = conv->activation == ACTIVATION_NONE ? NULL : conv->x;
    }
    p.activation = conv->activation;
    multiply(card, p);
}

// Dense layers ------------------------------------------------------------------------------------

static bool fits_view(const Gemm *gemm, int64_t rows, int64_t row_stride, int64_t ensemble_stride) {
    double last_start = (double)(gemm->ensemble_size - 1) * (double)ensemble_stride;
    return ensemble_stride >= 0 &&
           (double)rows * (double)row_stride + last_start <= MAX_VIEW_FLOATS;
}

// A tile saves the launch that finishes a product, and cuBLAS is slower on unaligned rows.
bool tiles_suit_gemm(const Card *card, const Gemm *gemm) {
    const Operand &a = gemm->a, &b = gemm->b;
    bool activates = gemm->activation != ACTIVATION_NONE, finishes = activates || gemm->bias;
    bool is_pass = a.transposed   ? !finishes
                   : b.transposed ? !gemm->bias && (gemm->gate || !activates)
                                  : !gemm->gate;
    bool unaligned = vector_width({a.row_stride, b.row_stride, gemm->c_row_stride}, {}) == 1;
    int64_t most = unaligned ? MAX_UNALIGNED_MULTIPLIES : finishes ? MAX_DENSE_MULTIPLIES : 0;
    double multiplies = (double)gemm->ensemble_size * gemm->m * gemm->n * gemm->k;
    bool gains = gemm->k <= MAX_DENSE_TERMS && multiplies <= (double)most;
    return card->tiles && is_pass && (gains || card->options.tile) &&
           fits_view(gemm, a.transposed ? gemm->k : gemm->m, a.row_stride, a.ensemble_stride) &&
           fits_view(gemm, b.transposed ? gemm->n : gemm->k, b.row_stride, b.ensemble_stride) &&
           fits_view(gemm, gemm->m, gemm->c_row_stride, gemm->c_ensemble_stride);
}

static TileView stored(const Gemm *gemm, const Operand &x, int rows, int columns) {
    return matrix(x.data, x.transposed ? columns : rows, x.transposed ? rows : columns,
                  x.row_stride, gemm->ensemble_size > 1 ? x.ensemble_stride : 0);
}

void tiles_gemm(Card *card, const Gemm *gemm) {
    TilePass pass = gemm->a.transposed   ? TILE_WEIGHT_GRADIENT
                    : gemm->b.transposed ? TILE_INPUT_GRADIENT
                                         : TILE_FORWARD;
    Operand c = {gemm->c, gemm->c_row_stride, gemm->c_ensemble_stride, false};
    TileProduct p =
        product(pass, stored(gemm, gemm->a, gemm->m, gemm->k),
                stored(gemm, gemm->b, gemm->k, gemm->n), stored(gemm, c, gemm->m, gemm->n));
    p.ensemble_size = gemm->ensemble_size;
    p.bias = gemm->bias, p.activation = gemm->activation;
    p.gate = gemm->activation == ACTIVATION_NONE ? NULL : gemm->gate;
    multiply(card, p);
}
