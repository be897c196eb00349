#include "common/compute/cpu/product.h"

// A block is as deep as these bounds and the panel allow. A deeper one loads and stores c less
// often; in a shallower one, the part of a that a row of tiles uses stays in the first-level cache.
enum { MIN_BLOCK_DEPTH = 64, MAX_BLOCK_DEPTH = 512 };

// Operands with more floats than this are taken to be outside the second-level cache.
enum { MAX_CACHED_FLOATS = 512 << 10 };

HD Matrix matrix_transposed(Matrix x) { return (Matrix){x.data, x.column_stride, x.row_stride}; }

// Like round_up, but without a division, which small products would notice.
HD int64_t whole_vectors(int64_t floats, const Tiles *tiles) {
    return (floats + tiles->lanes - 1) & -tiles->lanes;
}

// Carries the chains of some columns through part of k. Between blocks they rest in c.
HD Block block_of(const Product *p, int column, int columns, int first, int depth) {
    bool resumes = first > 0 || p->accumulate, ends = first + depth == p->k;
    return (Block){
        .rows = p->m,
        .columns = columns,
        .depth = depth,
        .a = matrix_from(p->a, 0, first).data,
        .b = matrix_from(p->b, first, column).data,
        .a_row_stride = p->a.row_stride,
        .a_depth_stride = p->a.column_stride,
        .b_depth_stride = p->b.row_stride,
        .b_column_stride = p->b.column_stride,
        .start = resumes ? p->c + column : offset_or_null(p->bias, column),
        .start_row_stride = resumes ? p->c_row_stride : 0,
        .c = p->c + column,
        .c_row_stride = p->c_row_stride,
        .activation = ends ? p->activation : ACTIVATION_NONE,
        .gate = offset_or_null(p->gate, column),
        .ahead = {{0, 0}, {0, 0}},
    };
}

static int64_t steps_of(const Block *block, const Tiles *tiles) {
    int64_t fetching_rows = MAX(1, tallest_tiles(block->rows)); // no others look ahead
    return fetching_rows * ceil_div(block->columns, tiles->strip) * block->depth;
}

// Spreads the `floats` that lie `distance` past `from` over the time that the block takes.
static Lookahead lookahead(const Block *block, const Tiles *tiles, const float *from,
                           int64_t distance, int64_t floats) {
    return (Lookahead){(uintptr_t)from + (uintptr_t)distance * sizeof(float),
                       ceil_div(floats * (int64_t)sizeof(float), steps_of(block, tiles))};
}

// Where an operand's next block of k is one run of memory, it is fetched during this one.
static void plan_lookahead(Block *block, const Product *p, int column, const Tiles *tiles) {
    int64_t depth = block->depth;
    block->ahead[0].address = block->ahead[1].address = (uintptr_t)block->c;
    if (block->a_depth_stride == p->m)
        block->ahead[0] = lookahead(block, tiles, block->a, depth * p->m, depth * p->m);
    if (block->b_depth_stride == p->n)
        block->ahead[1] = lookahead(block, tiles, block->b - column, depth * (p->n + column),
                                    depth * block->columns);
}

// Tiles read b where it is if they can. A copy pays only if many rows of a use it, and b's own
// vectors straddle cache lines or its rows lie so far apart that they compete for a few cache sets.
HD bool needs_packing(const Block *block, const Tiles *tiles) {
    if (block->b_column_stride != 1 || block->columns & (tiles->lanes - 1)) return true;
    int64_t stride = block->b_depth_stride, offset = (int64_t)((uintptr_t)block->b / sizeof(float));
    bool straddles = (offset | stride) & (tiles->lanes - 1);
    return block->rows >= 32 && (straddles || (stride >= 512 && block->rows * stride >= 32768));
}

static void pack_panel(Block *block, const Tiles *tiles, float *panel) {
    if (block->b_column_stride == 1)
        tiles->pack(panel, block->b, block->b_depth_stride, block->depth, block->columns);
    else
        tiles->pack_transposed(panel, block->b, block->b_column_stride, block->depth,
                               block->columns);
    block->b = panel;
    block->b_depth_stride = whole_vectors(MIN(block->columns, tiles->strip), tiles);
    block->b_column_stride = block->depth;
}

// Down a transposed a, a row of tiles takes a few floats from each of many distant cache lines,
// which evict one another. If many strips would read them, it pays to turn a the right way first.
HD bool needs_bands(const Block *block) {
    return block->a_depth_stride >= 128 && block->columns >= 128 && block->rows >= BAND_ROWS &&
           block->depth >= MIN_BLOCK_DEPTH && block->depth <= BAND_STRIDE;
}

static void multiply_in_bands(const Block *block, const Tiles *tiles, float *band) {
    Block part = *block;
    part.a = band;
    part.a_row_stride = BAND_STRIDE;
    part.a_depth_stride = 1;
    for (int row = 0; row < block->rows; row += BAND_ROWS) {
        part.rows = MIN(BAND_ROWS, block->rows - row);
        part.start = offset_or_null(block->start, row * block->start_row_stride);
        part.c = block->c + row * block->c_row_stride;
        part.gate = offset_or_null(block->gate, row * block->c_row_stride);
        tiles->transpose(band, BAND_STRIDE, block->a + row, block->a_depth_stride, block->depth,
                         part.rows);
        tiles->multiply(&part);
        for (int i = 0; i < COUNT_OF(part.ahead); i++)
            part.ahead[i].address += (uintptr_t)(part.ahead[i].step * steps_of(&part, tiles));
    }
}

HD void multiply_block(Block *block, const Tiles *tiles, Scratch *scratch) {
    if (needs_packing(block, tiles)) pack_panel(block, tiles, scratch->panel);
    if (needs_bands(block))
        multiply_in_bands(block, tiles, scratch->band);
    else
        tiles->multiply(block);
}

// As many of the columns as one block may have.
HD int block_columns(int columns, const Tiles *tiles) {
    return columns > tiles->strip ? columns & -tiles->strip : columns;
}

static void multiply_in_blocks(const Product *p, const Tiles *tiles, Scratch *scratch) {
    int64_t fitting_depth = PANEL_FLOATS / whole_vectors(p->n, tiles);
    int max_depth = (int)MIN(p->k, MAX(MIN_BLOCK_DEPTH, MIN(MAX_BLOCK_DEPTH, fitting_depth)));
    int max_columns = PANEL_FLOATS / max_depth;
    bool cached = ((int64_t)p->m + p->n) * p->k <= MAX_CACHED_FLOATS;
    for (int first = 0, depth; first < p->k; first += depth) {
        depth = MIN(max_depth, p->k - first);
        for (int column = 0, columns; column < p->n; column += columns) {
            columns = block_columns(MIN(max_columns, p->n - column), tiles);
            Block block = block_of(p, column, columns, first, depth);
            if (!cached && first + depth < p->k) plan_lookahead(&block, p, column, tiles);
            multiply_block(&block, tiles, scratch);
        }
    }
}

// With vectors along n.
HD void multiply_directly(const Product *p, const Tiles *tiles, Scratch *scratch) {
    Block whole = block_of(p, 0, p->n, 0, p->k);
    if (p->m <= TILE_ROWS && p->b.row_stride == 1)
        tiles->multiply_crosswise(&whole);
    else if (block_columns(p->n, tiles) == p->n &&
             p->k * whole_vectors(p->n, tiles) <= PANEL_FLOATS)
        multiply_block(&whole, tiles, scratch);
    else
        multiply_in_blocks(p, tiles, scratch);
}

// With vectors along m: the transpose of c is the product of b's transpose and a's.
static void multiply_flipped_part(const Product *p, const Tiles *tiles, Scratch *scratch) {
    Product flipped = {
        .m = p->n,
        .n = p->m,
        .k = p->k,
        .a = matrix_transposed(p->b),
        .b = matrix_transposed(p->a),
        .c = scratch->flipped,
        .c_row_stride = FLIPPED_COLUMNS,
        .accumulate = p->bias || p->accumulate,
    };
    if (p->accumulate)
        tiles->transpose(flipped.c, FLIPPED_COLUMNS, p->c, p->c_row_stride, p->m, p->n);
    for (int j = 0; p->bias && j < p->n; j++)
        for (int i = 0; i < FLIPPED_COLUMNS; i++)
            scratch->flipped[j * FLIPPED_COLUMNS + i] = p->bias[j];
    multiply_directly(&flipped, tiles, scratch);
    tiles->transpose(p->c, p->c_row_stride, flipped.c, FLIPPED_COLUMNS, p->n, p->m);
    if (p->activation != ACTIVATION_NONE)
        tiles->finish(p->c, p->gate, p->c_row_stride, p->m, p->n, p->activation);
}

static void multiply_flipped(const Product *p, const Tiles *tiles, Scratch *scratch) {
    for (int column = 0; column < p->n; column += FLIPPED_ROWS)
        for (int row = 0; row < p->m; row += FLIPPED_COLUMNS) {
            Product part = product_part(p, row, column, FLIPPED_COLUMNS, FLIPPED_ROWS);
            multiply_flipped_part(&part, tiles, scratch);
        }
}

// With vectors along k.
static void multiply_narrow(const Product *p, const Tiles *tiles, Scratch *scratch) {
    _Static_assert(NARROW_MAX_COLUMNS * NARROW_MAX_DEPTH <= PANEL_FLOATS, "b fits in the panel");
    Block block = block_of(p, 0, p->n, 0, p->k);
    if (p->b.row_stride != 1) {
        block.b = scratch->panel;
        block.b_column_stride = whole_vectors(p->k, tiles);
        tiles->transpose(scratch->panel, block.b_column_stride, p->b.data, p->b.row_stride, p->k,
                         p->n);
    }
    tiles->multiply_narrow(&block);
    if (p->activation != ACTIVATION_NONE)
        tiles->finish(p->c, p->gate, p->c_row_stride, p->m, p->n, p->activation);
}

// Rough costs, counted in lanes of multiply-adds.
HD int64_t multiplying_cost(int64_t m, int64_t n, int64_t k, const Tiles *tiles) {
    // A step takes as long as eight vectors do, even if it has fewer.
    return MAX(m * whole_vectors(n, tiles), 8 * tiles->lanes) * k;
}

HD int64_t transposing_cost(int64_t rows, int64_t columns, const Tiles *tiles) {
    return whole_vectors(rows, tiles) * whole_vectors(columns, tiles) * 8;
}

// Flipping fills the vectors when n is narrow, and spares transposing a large b for a small batch.
HD bool flipping_pays(const Product *p, const Tiles *tiles) {
    if (p->b.column_stride == 1 && p->n >= tiles->strip) return false;
    int64_t direct = multiplying_cost(p->m, p->n, p->k, tiles);
    int64_t flipped =
        multiplying_cost(p->n, p->m, p->k, tiles) + transposing_cost(p->n, p->m, tiles);
    if (p->b.column_stride != 1) direct += transposing_cost(p->n, p->k, tiles);
    if (p->a.row_stride != 1)
        flipped += transposing_cost(p->m, p->k, tiles) * ceil_div(p->n, FLIPPED_ROWS);
    return flipped < direct;
}

void product_compute(const Product *product, const Tiles *tiles, Scratch *scratch) {
    if (product->narrow)
        multiply_narrow(product, tiles, scratch);
    else if (flipping_pays(product, tiles))
        multiply_flipped(product, tiles, scratch);
    else
        multiply_directly(product, tiles, scratch);
}
