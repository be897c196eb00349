// Direct convolution in bf16. Each image is rounded once, into a layout where all patches lie one
// stride apart, so that tiles load them in place.
//
// The padded input is cut into cells of stride_y by stride_x pixels, numbered line by line. Output
// (y, x) belongs to cell (y, x). The cells at the right edge have none: they are computed with the
// others, and dropped.
//
//   forward          A row is a cell. A run of terms is one line of the patch.
//   input gradient   A row is a cell, and the columns are its inputs. The runs are the lines of the
//                    cells whose outputs saw it, each from left to right with all its filters.
//   weight gradient  A row is a filter, and the columns are the patch. The terms are the cells of
//                    two images, taken in turn, up to a whole step past the last output. One sum
//                    goes through a group of images, and then the groups are added in order.
#include "common/compute/cpu/bf16_convolve.h"

#include <string.h>

#include "common/compute/cpu/sums.h"

// A task has at least this many multiply-adds, to repay waking a helper.
enum { MIN_TASK_WORK = 4 << 20, TASKS_PER_THREAD = 4 };

// These decide the groups of a weight gradient, and so are part of its result.
enum { GROUP_IMAGES = 8, MAX_GROUPS = 16 };

// A weight gradient takes this many cells at a time, which then stay in the first-level cache.
enum { CHUNK_CELLS = 128, CHUNK_STRIDE = CHUNK_CELLS + BF16_TILE };

enum { LINE_FLOATS = 16 };

static int64_t line_size(ImageShape shape) { return (int64_t)shape.width * shape.channels; }
static int64_t whole_tiles(int64_t count) { return round_up(count, BF16_TILE); }
static int steps_of(const Bf16Job *job) { return (int)ceil_div(job->run_length, BF16_STEP); }
static int groups_of(int rows) { return (int)MIN(ceil_div(rows, GROUP_IMAGES), MAX_GROUPS); }

static int cells_along(int pad, int in, int out, int kernel, int stride) {
    return (int)ceil_div(MAX(pad + in, (out - 1) * stride + kernel), stride);
}

// Of a line of the padded image.
static int64_t line_start(const Bf16Layout *layout, int line) {
    return line % layout->planes * layout->plane_stride +
           line / layout->planes * layout->line_stride;
}

// With room for what the last tile reads past the end.
static Bf16Layout sized(Bf16Layout layout, int cells_across, int lines) {
    layout.line_stride = cells_across * layout.cell_stride;
    layout.plane_stride = lines * layout.line_stride;
    layout.size = round_up(layout.planes * layout.plane_stride + layout.left +
                               BF16_TILE * layout.cell_stride + BF16_STEP,
                           BF16_STEP);
    return layout;
}

static Bf16Job plan_geometry(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    int across = cells_along(w->pad_left, w->in.width, w->out.width, w->width, w->stride_x);
    int down = cells_along(w->pad_top, w->in.height, w->out.height, w->height, w->stride_y);
    int64_t channels = w->in.channels, filters = w->out.channels;
    Bf16Job job = {.conv = conv, .cells_across = across};
    if (conv->kind == CONVOLVE_INPUT_GRADIENT) {
        int taps = (int)ceil_div(w->width, w->stride_x);
        job.cells = (int)whole_tiles((int64_t)down * across);
        job.runs = (int)ceil_div(w->height, w->stride_y);
        job.run_length = taps * w->out.channels;
        job.columns = w->stride_y * w->stride_x * w->in.channels;
        Bf16Layout dy = {w->out, 1, job.runs - 1, (taps - 1) * filters, .cell_stride = filters};
        job.source = sized(dy, across, dy.top + down);
        job.destination =
            (Bf16Destination){w->in, w->stride_y, w->stride_x, w->pad_top, w->pad_left};
    } else {
        job.cells = (int)whole_tiles((int64_t)(w->out.height - 1) * across + w->out.width);
        job.runs = w->height;
        job.run_length = w->width * w->in.channels;
        job.columns = w->out.channels;
        Bf16Layout x = {w->in, w->stride_y, w->pad_top, w->pad_left * channels,
                        .cell_stride = w->stride_x * channels};
        job.source = sized(x, across, down);
        job.dy = sized((Bf16Layout){w->out, 1, .cell_stride = filters}, across, w->out.height);
        job.destination = (Bf16Destination){w->out, 1, 1, 0, 0};
    }
    for (int run = 0; run < job.runs; run++) job.run_starts[run] = line_start(&job.source, run);
    return job;
}

// What a worker has for a weight gradient, in floats from the start of its space.
typedef struct {
    int64_t dy, chunk, bias_line, end;
} GradientSpace;

static GradientSpace gradient_space(const Bf16Job *job) {
    GradientSpace space = {.dy = job->source.size};
    space.chunk = space.dy + job->dy.size;
    space.bias_line = space.chunk + whole_tiles(job->columns) * CHUNK_STRIDE;
    space.end = space.bias_line + round_up(line_size(job->dy.shape), LINE_FLOATS);
    return space;
}

// The shared part holds the packed weights, and as much again to turn them in. For a weight
// gradient it holds each group's, then their sum, and then each group's d_bias.
Bf16Job bf16_plan(const Bf16Engine *engine, const Convolution *conv) {
    Bf16Job job = plan_geometry(conv);
    job.engine = engine;
    int64_t columns = whole_tiles(job.columns);
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT) {
        job.tasks = groups_of(conv->rows);
        job.weight_floats = columns * job.runs * whole_tiles(job.run_length);
        job.shared_floats = (job.tasks + 1) * (job.weight_floats + columns);
        job.worker_floats = gradient_space(&job).end;
    } else {
        job.weight_floats = columns * job.runs * steps_of(&job) * BF16_TILE;
        job.shared_floats = 2 * job.weight_floats;
        job.worker_floats = job.source.size / 2 + BF16_BAND * columns;
    }
    return job;
}

int64_t bf16_convolve_workspace(const Convolution *conv, int threads) {
    Bf16Job job = bf16_plan(NULL, conv);
    return job.shared_floats + threads * job.worker_floats;
}

// The packed weights are strips of one tile's width, each of this many pairs.
static int64_t strip_pairs(const Bf16Job *job) {
    return (int64_t)job->runs * steps_of(job) * BF16_TILE * BF16_TILE;
}

static void pack_forward_weights(const Bf16Job *job) {
    Bf16Pair *packed = (Bf16Pair *)job->conv->workspace;
    memset(packed, 0, (size_t)job->weight_floats * sizeof(float));
    Bf16Rows rows = {.count = job->columns, .tile_stride = strip_pairs(job)};
    for (int64_t run = 0; run < job->runs; run++)
        for (int k = 0; k < job->run_length; k += 2) {
            rows.even = job->conv->weights + (run * job->run_length + k) * job->columns;
            rows.odd = k + 1 < job->run_length ? rows.even + job->columns : NULL;
            job->engine->tiles->pair(packed + (run * steps_of(job) * BF16_TILE + k / 2) * BF16_TILE,
                                     &rows);
        }
}

// For an input gradient. A place of the kernel meets one pixel of a cell, from one earlier cell.
static void pack_turned_weights(const Bf16Job *job) {
    const ImageWindow *w = &job->conv->window;
    float *packed = job->conv->workspace;
    Bf16 *unturned = (Bf16 *)(packed + job->weight_floats); // [columns, depth]
    memset(unturned, 0, (size_t)job->weight_floats * sizeof(float));
    int64_t filters = w->out.channels, run_terms = (int64_t)steps_of(job) * BF16_STEP;
    int64_t depth = job->runs * run_terms;
    const float *weights = job->conv->weights;
    for (int y = 0; y < w->height; y++)
        for (int x = 0; x < w->width; x++) {
            int64_t pixel = y % w->stride_y * w->stride_x + x % w->stride_x;
            int64_t k = (job->runs - 1 - y / w->stride_y) * run_terms + job->run_length -
                        (x / w->stride_x + 1) * filters;
            for (int channel = 0; channel < w->in.channels; channel++, weights += filters)
                job->engine->tiles->round(unturned + (pixel * w->in.channels + channel) * depth + k,
                                          weights, (int)filters, 0);
        }
    for (int column = 0; column < job->columns; column += BF16_TILE)
        transpose_pairs(job->engine->isa, packed + column * depth / 2, BF16_TILE,
                        unturned + column * depth, depth / 2, BF16_TILE, (int)depth / 2);
}

void bf16_pack_weights(const Bf16Job *job) {
    if (job->conv->kind == CONVOLVE_FORWARD) pack_forward_weights(job);
    if (job->conv->kind == CONVOLVE_INPUT_GRADIENT) pack_turned_weights(job);
}

static int64_t bands_in(int64_t count) { return ceil_div(count, BF16_BAND); }

int64_t bf16_lookahead_steps(const Bf16Job *job) {
    return bands_in(job->cells) * bands_in(job->columns) * job->runs * steps_of(job);
}

static Bf16 *rounded_line(const Bf16Job *job, float *space, int y) {
    return (Bf16 *)space + line_start(&job->source, job->source.top + y) + job->source.left;
}

// Writes out the cells [begin, end) of one line of cells.
static void finish_cells(const Bf16Job *job, const Bf16Result *result, int line, int begin,
                         int end) {
    const Bf16Ending image = result->ending;
    const Bf16Destination *d = &job->destination;
    for (int phase_y = 0; phase_y < d->stride_y; phase_y++) {
        int y = line * d->stride_y + phase_y - d->top;
        if (y < 0 || y >= d->shape.height) continue;
        for (int phase_x = 0; phase_x < d->stride_x; phase_x++) {
            int shift = d->left - phase_x, up = d->stride_x - 1;
            int first = MAX(begin, (shift + up) / d->stride_x);
            Bf16Ending part = image;
            part.rows = MIN(end, (d->shape.width + shift + up) / d->stride_x) - first;
            if (part.rows <= 0) continue;
            int64_t at =
                ((int64_t)y * d->shape.width + first * d->stride_x - shift) * image.columns;
            if (part.to) part.to += at;
            if (result->next)
                part.rounded =
                    rounded_line(result->next, result->next_space, y) + first * image.to_stride;
            part.gate = offset_or_null(image.gate, at);
            part.sums += (first - begin) * image.sums_stride +
                         (int64_t)(phase_y * d->stride_x + phase_x) * image.columns;
            job->engine->tiles->finish(&part);
        }
    }
}

static void finish_band(const Bf16Job *job, Bf16Result result, const float *sums, int cell,
                        int count) {
    int line = cell / job->cells_across, begin = cell % job->cells_across;
    for (result.ending.sums = sums; count > 0; line++, begin = 0) {
        int cells = MIN(count, job->cells_across - begin);
        finish_cells(job, &result, line, begin, begin + cells);
        result.ending.sums += cells * result.ending.sums_stride;
        count -= cells;
    }
}

Bf16Result bf16_result(const Bf16Job *job, int64_t image) {
    const Convolution *conv = job->conv;
    const Bf16Destination *d = &job->destination;
    bool forward = conv->kind == CONVOLVE_FORWARD;
    int64_t size = image_size(d->shape);
    Bf16Ending ending = {
        .columns = d->shape.channels,
        .to = (forward ? conv->y : conv->dx) + image * size,
        .bias = forward ? conv->bias : NULL,
        .gate = forward || conv->activation == ACTIVATION_NONE ? NULL : conv->x + image * size,
        .to_stride = (int64_t)d->stride_x * d->shape.channels,
        .sums_stride = whole_tiles(job->columns),
        .relu = conv->activation == ACTIVATION_RELU,
        .streams =
            conv->rows * size > BF16_MAX_CACHED_FLOATS && conv->activation != ACTIVATION_TANH,
    };
    return (Bf16Result){.ending = ending};
}

void bf16_round_image(const Bf16Job *job, const float *from, float *space) {
    int64_t line = line_size(job->source.shape);
    for (int y = 0; y < job->source.shape.height; y++)
        job->engine->tiles->round(rounded_line(job, space, y), from + y * line, (int)line, 0);
}

void bf16_convolve_image(const Bf16Job *job, Bf16Result result, float *space, Lookahead ahead[2]) {
    const Convolution *conv = job->conv;
    const Bf16Layout *source = &job->source;
    float *sums = space + source->size / 2;
    Bf16Ending ending = result.ending;
    ImageShape made = job->destination.shape;
    Bf16Block block = {.columns = (int)ending.sums_stride,
                       .runs = job->runs,
                       .steps = steps_of(job),
                       .terms = job->run_length,
                       .run_starts = job->run_starts,
                       .b = (const Bf16Pair *)conv->workspace,
                       .a_stride = source->cell_stride,
                       .b_stride = BF16_TILE,
                       .b_tile_stride = strip_pairs(job),
                       .sums = sums,
                       .sums_stride = ending.sums_stride,
                       .ahead = ahead};
    for (int cell = 0; cell < job->cells; cell += BF16_BAND) {
        block.rows = MIN(BF16_BAND, job->cells - cell);
        block.a = (const Bf16 *)space + cell * source->cell_stride;
        job->engine->tiles->multiply(&block);
        finish_band(job, result, sums, cell, block.rows);
    }
    if (conv->activation == ACTIVATION_TANH)
        tiles_for(job->engine->isa)
            ->finish(ending.to, ending.gate, made.channels, (int)image_pixels(made), made.channels,
                     ACTIVATION_TANH);
}

// The next image is fetched while this one is multiplied.
static void convolve_image(const Bf16Job *job, int64_t image, float *space) {
    const Convolution *conv = job->conv;
    bool forward = conv->kind == CONVOLVE_FORWARD;
    int64_t size = image_size(job->source.shape), made = image_size(job->destination.shape);
    int64_t stride = forward ? conv->x_stride : size, steps = bf16_lookahead_steps(job);
    const float *from = (forward ? conv->x : conv->dy) + image * stride;
    Bf16Result result = bf16_result(job, image);
    const Bf16Ending *ending = &result.ending;
    Lookahead ahead[2] = {bf16_lookahead(from, stride, size, steps)};
    if (ending->gate || !ending->streams)
        ahead[1] = bf16_lookahead(ending->gate ? ending->gate : ending->to, made, made, steps);
    bf16_round_image(job, from, space);
    bf16_convolve_image(job, result, space, ahead);
}

// Makes one image of pairs from the one at `from` and, if there are two, the next.
static void pair_images(const Bf16Job *job, Bf16Pair *to, const Bf16Layout *layout,
                        const float *from, int64_t stride, bool two, float *line_totals) {
    int64_t line = line_size(layout->shape);
    Bf16Rows rows = {.count = (int)line, .tile_stride = BF16_TILE, .totals = line_totals};
    for (int y = 0; y < layout->shape.height; y++) {
        rows.even = from + y * line;
        rows.odd = two ? rows.even + stride : NULL;
        job->engine->tiles->pair(to + line_start(layout, layout->top + y) + layout->left, &rows);
    }
}

// Adds one or two images to a group's sums, which are [filters, runs, run_length] in whole tiles.
static void add_weight_gradient(const Bf16Job *job, float *sums, bool resumes, int64_t image,
                                bool two, float *space) {
    static const int64_t one_run[] = {0};
    const Convolution *conv = job->conv;
    GradientSpace at = gradient_space(job);
    Bf16Pair *x = (Bf16Pair *)space, *dy = x + at.dy;
    int64_t dy_size = image_size(job->dy.shape), run_columns = whole_tiles(job->run_length);
    const float *from_x = conv->x + image * conv->x_stride, *from_dy = conv->dy + image * dy_size;
    pair_images(job, x, &job->source, from_x, conv->x_stride, two, NULL);
    pair_images(job, dy, &job->dy, from_dy, dy_size, two, space + at.bias_line);

    int64_t steps =
        job->cells / BF16_TILE * bands_in(job->columns) * job->runs * bands_in(run_columns);
    Lookahead ahead[2] = {
        bf16_lookahead(from_x, 2 * conv->x_stride, 2 * image_size(job->source.shape), steps),
        bf16_lookahead(from_dy, 2 * dy_size, 2 * dy_size, steps)};
    Bf16Block block = {.rows = (int)whole_tiles(job->columns),
                       .columns = (int)run_columns,
                       .runs = 1,
                       .run_starts = one_run,
                       .a = (const Bf16 *)(space + at.chunk),
                       .a_stride = 2 * (int64_t)CHUNK_STRIDE,
                       .b_stride = job->source.cell_stride,
                       .b_tile_stride = BF16_TILE,
                       .sums_stride = job->runs * run_columns,
                       .ahead = ahead};
    for (int cell = 0; cell < job->cells; cell += CHUNK_CELLS) {
        int cells = MIN(CHUNK_CELLS, job->cells - cell);
        transpose_pairs(job->engine->isa, space + at.chunk, CHUNK_STRIDE,
                        dy + cell * job->dy.cell_stride, job->dy.cell_stride, cells, job->columns);
        block.steps = cells / BF16_TILE;
        block.terms = 2 * cells;
        block.resumes = resumes || cell > 0;
        for (int run = 0; run < job->runs; run++) {
            block.b = x + job->run_starts[run] + cell * block.b_stride;
            block.sums = sums + run * run_columns;
            job->engine->tiles->multiply(&block);
        }
    }
}

static float *bias_sums(const Bf16Job *job) {
    return job->conv->workspace + (job->tasks + 1) * job->weight_floats;
}

static void sum_group(const Bf16Job *job, int group, int begin, int end, float *space) {
    float *sums = job->conv->workspace + group * job->weight_floats;
    for (int image = begin; image < end; image += 2)
        add_weight_gradient(job, sums, image > begin, image, image + 1 < end, space);
    sums_of_rows(job->engine->isa, job->engine->pool,
                 bias_sums(job) + (int64_t)group * job->columns,
                 space + gradient_space(job).bias_line, job->dy.shape.width, job->columns);
}

static void add_groups(const Bf16Job *job) {
    const Convolution *conv = job->conv;
    Isa isa = job->engine->isa;
    float *sum = conv->workspace + job->tasks * job->weight_floats;
    Pool *pool = job->engine->pool;
    sums_of_rows(isa, pool, sum, conv->workspace, job->tasks, (int)job->weight_floats);
    sums_of_rows(isa, pool, conv->d_bias, bias_sums(job), job->tasks, job->columns);
    int64_t run_columns = whole_tiles(job->run_length);
    for (int64_t run = 0; run < job->runs; run++)
        tiles_for(isa)->transpose(conv->d_weights + run * job->run_length * job->columns,
                                  job->columns, sum + run * run_columns, job->runs * run_columns,
                                  job->columns, job->run_length);
}

static void run_task(const void *context, int task, int worker) {
    const Bf16Job *job = context;
    int64_t rows = job->conv->rows;
    int begin = (int)(rows * task / job->tasks), end = (int)(rows * (task + 1) / job->tasks);
    float *space = job->conv->workspace + job->shared_floats + worker * job->worker_floats;
    memset(space, 0, (size_t)job->worker_floats * sizeof(float));
    job->engine->tiles->begin();
    if (job->conv->kind == CONVOLVE_WEIGHT_GRADIENT)
        sum_group(job, task, begin, end, space);
    else
        for (int image = begin; image < end; image++) convolve_image(job, image, space);
    job->engine->tiles->end();
}

int bf16_tasks(const Bf16Engine *engine, int rows, int64_t multiply_adds) {
    int threads = pool_free_threads(engine->pool);
    int most = threads > 1 ? MIN(rows, TASKS_PER_THREAD * threads) : 1;
    return (int)MAX(1, MIN((double)rows * (double)multiply_adds / MIN_TASK_WORK, most));
}

void bf16_convolve(const Bf16Engine *engine, const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    Bf16Job job = bf16_plan(engine, conv);
    int worth_sharing =
        bf16_tasks(engine, conv->rows, image_pixels(w->out) * window_weight_count(w));
    if (conv->kind != CONVOLVE_WEIGHT_GRADIENT) job.tasks = worth_sharing;
    bf16_pack_weights(&job);
    if (worth_sharing > 1)
        pool_run(engine->pool, run_task, &job, job.tasks);
    else
        for (int task = 0; task < job.tasks; task++) run_task(&job, task, pool_worker());
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT) add_groups(&job);
}
