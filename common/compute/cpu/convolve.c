#include "common/compute/cpu/convolve.h"

#include <string.h>

#include "common/compute/cpu/sums.h"
#include "common/compute/cpu/tiles.h"
#include "common/compute/cpu/winograd.h"

// A task has at least this many multiply-adds, to repay waking a helper.
enum { MIN_TASK_WORK = 2 << 20, TASKS_PER_THREAD = 4 };

// Small images go through the tiles in bunches, so that few rows of a tile are idle.
enum { BUNCH_FLOATS = 16 << 10 };

// What cpu.h says of a weight gradient. Each of these numbers is part of its result.
enum { GROUP_IMAGES = 4, MAX_GROUPS = 16 };

enum { LINE_FLOATS = 16 };

// The images that the tiles read, within a border of zeros that may be empty.
typedef struct {
    const float *data;
    int64_t stride;
    ImageShape inner, outer;
    int top, left;
} PatchSource;

typedef struct {
    const Convolution *conv;
    const Tiles *tiles;
    Isa isa;
    Pool *pool;
    PatchSource source;
    int bunch, tasks;
    bool winograd;
    int64_t weight_floats; // of one copy of the weights, or of their gradient, in the workspace
    // The workspace has a part that all share, and then one for each worker.
    int64_t shared_floats, worker_floats;
} Job;

// How many places of a kernel, along one axis, have this remainder.
static int taps(int kernel, int stride, int phase) {
    return (kernel - phase + stride - 1) / stride;
}

static PatchSource source_of_x(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    PatchSource x = {conv->x, conv->x_stride, w->in, w->in, w->pad_top, w->pad_left};
    x.outer.height = MAX(x.top + w->in.height, (w->out.height - 1) * w->stride_y + w->height);
    x.outer.width = MAX(x.left + w->in.width, (w->out.width - 1) * w->stride_x + w->width);
    return x;
}

static PatchSource source_of_dy(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    PatchSource dy = {conv->dy, image_size(w->out), w->out, w->out, 0, 0};
    dy.top = taps(w->height, w->stride_y, 0) - 1;
    dy.left = taps(w->width, w->stride_x, 0) - 1;
    dy.outer.height = dy.top + (int)ceil_div(w->pad_top + w->in.height, w->stride_y);
    dy.outer.width = dy.left + (int)ceil_div(w->pad_left + w->in.width, w->stride_x);
    return dy;
}

static bool has_border(const PatchSource *source) {
    return image_size(source->outer) > image_size(source->inner);
}

static int64_t line_size(ImageShape shape) { return (int64_t)shape.width * shape.channels; }

static int groups_of(int rows) { return (int)MIN(ceil_div(rows, GROUP_IMAGES), MAX_GROUPS); }

// A weight gradient has room for each group's, and then for their sum.
static Job plan_winograd(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    Job job = {.conv = conv, .winograd = true, .worker_floats = winograd_worker_floats(w)};
    job.shared_floats = job.weight_floats = winograd_weight_count(w);
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT)
        job.shared_floats += groups_of(conv->rows) * (job.weight_floats + w->out.channels);
    return job;
}

static Job plan(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    if (winograd_suits(w)) return plan_winograd(conv);
    Job job = {.conv = conv, .source = source_of_x(conv), .bunch = 1};
    job.weight_floats = window_weight_count(w);
    if (conv->kind == CONVOLVE_INPUT_GRADIENT) {
        job.source = source_of_dy(conv);
        job.shared_floats = window_weight_count(w);
    }
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT) {
        job.shared_floats = groups_of(conv->rows) * (window_weight_count(w) + w->out.channels);
        job.worker_floats = w->out.channels;
    } else {
        job.bunch = (int)MAX(1, MIN(conv->rows, BUNCH_FLOATS / image_size(job.source.outer)));
    }
    if (has_border(&job.source)) job.worker_floats += job.bunch * image_size(job.source.outer);
    job.shared_floats = round_up(job.shared_floats, LINE_FLOATS);
    job.worker_floats = round_up(job.worker_floats, LINE_FLOATS);
    return job;
}

int64_t convolve_workspace(const Convolution *conv, int threads) {
    Job job = plan(conv);
    return job.shared_floats + threads * job.worker_floats;
}

// Some images of one task, as the tiles read them.
typedef struct {
    int task, first, count;
    bool begins_task;
    const float *data;
    int64_t stride;
    float *spare; // [out.channels] of the worker's own, for a weight gradient
} Bunch;

static void copy_within_border(float *to, const PatchSource *source, int first, int count) {
    int64_t line = line_size(source->inner), outer_line = line_size(source->outer);
    to += source->top * outer_line + (int64_t)source->left * source->outer.channels;
    for (int64_t i = 0; i < count; i++)
        for (int y = 0; y < source->inner.height; y++)
            memcpy(to + i * image_size(source->outer) + y * outer_line,
                   source->data + (first + i) * source->stride + y * line,
                   (size_t)line * sizeof(float));
}

// A tile's rows are output pixels, and its depth runs over the patch.
static void forward(const Job *job, const Bunch *bunch) {
    const Convolution *conv = job->conv;
    const ImageWindow *w = &conv->window;
    int64_t line = line_size(job->source.outer);
    int patch_line = w->width * w->in.channels, filters = w->out.channels;
    job->tiles->convolve_patches(&(Patches){
        .images = bunch->count,
        .lines = w->out.height,
        .pixels = w->out.width,
        .columns = filters,
        .runs = w->height,
        .run_length = patch_line,
        .a = bunch->data,
        .a_grid = {bunch->stride, w->stride_y * line, (int64_t)w->stride_x * w->in.channels},
        .a_run_stride = line,
        .a_step = 1,
        .b = conv->weights,
        .b_run_stride = (int64_t)patch_line * filters,
        .bias = conv->bias,
        .c = conv->y + bunch->first * image_size(w->out),
        .c_grid = {image_size(w->out), line_size(w->out), filters},
        .relu = conv->activation == ACTIVATION_RELU,
    });
}

// The shared workspace holds each group's d_weights, and then each group's d_bias.
static float *bias_sums(const Job *job) {
    return job->conv->workspace + job->tasks * job->weight_floats;
}

static void add_bias_gradient(const Job *job, const Bunch *image) {
    ImageShape out = job->conv->window.out;
    float *d_bias = bias_sums(job) + (int64_t)image->task * out.channels;
    sums_of_rows(job->isa, job->pool, image->spare, job->conv->dy + image->first * image_size(out),
                 (int)image_pixels(out), out.channels);
    for (int i = 0; i < out.channels; i++)
        d_bias[i] = image->begins_task ? image->spare[i] : d_bias[i] + image->spare[i];
}

// A tile's rows are places in the patch, and its depth runs over one image's output pixels.
static void weight_gradient(const Job *job, const Bunch *image) {
    const Convolution *conv = job->conv;
    const ImageWindow *w = &conv->window;
    int64_t line = line_size(job->source.outer);
    int patch_line = w->width * w->in.channels, filters = w->out.channels;
    const float *dy = conv->dy + image->first * image_size(w->out);
    job->tiles->convolve_patches(&(Patches){
        .images = 1,
        .lines = w->height,
        .pixels = patch_line,
        .columns = filters,
        .runs = w->out.height,
        .run_length = w->out.width,
        .a = image->data,
        .a_grid = {0, line, 1},
        .a_run_stride = w->stride_y * line,
        .a_step = (int64_t)w->stride_x * w->in.channels,
        .b = dy,
        .b_run_stride = line_size(w->out),
        .c = conv->workspace + image->task * window_weight_count(w),
        .c_grid = {0, (int64_t)patch_line * filters, filters},
        .adds_to_c = !image->begins_task,
    });
    add_bias_gradient(job, image);
}

// Along one axis, the input pixels whose padded position has one remainder by the stride. They all
// meet the same places of the kernel, so their gradient is a convolution of dy with stride 1.
typedef struct {
    int taps, earlier_taps; // places of the kernel in this phase, and in those before it
    int first, count;       // of the input pixels
    int first_output;       // that the first pixel meets at the first of those places
} Phase;

static Phase phase_of(int phase, int length, int kernel, int stride, int pad) {
    Phase p = {.taps = taps(kernel, stride, phase)};
    p.earlier_taps = phase * (kernel / stride) + MIN(phase, kernel % stride);
    p.first_output = (pad - phase + stride - 1) / stride;
    p.first = p.first_output * stride + phase - pad;
    p.count = (length - p.first + stride - 1) / stride;
    return p;
}

// Into the shared workspace, as [height, width, filters, channels]. Each line is sorted by phase,
// and each phase reversed, so that it lines up with a run of dy.
static void turn_weights(const Job *job) {
    const Convolution *conv = job->conv;
    const ImageWindow *w = &conv->window;
    int channels = w->in.channels, filters = w->out.channels;
    int64_t tap = (int64_t)channels * filters;
    for (int y = 0; y < w->height; y++)
        for (int x = 0; x < w->width; x++) {
            Phase p = phase_of(x % w->stride_x, w->in.width, w->width, w->stride_x, w->pad_left);
            int place = p.earlier_taps + p.taps - 1 - x / w->stride_x;
            job->tiles->transpose(conv->workspace + (y * w->width + place) * tap, channels,
                                  conv->weights + (y * w->width + x) * tap, filters, channels,
                                  filters);
        }
}

// A tile's rows are input pixels, and its depth runs over the outputs that saw them.
static void input_gradient_phase(const Job *job, const Bunch *bunch, int phase_y, int phase_x) {
    const Convolution *conv = job->conv;
    const ImageWindow *w = &conv->window;
    Phase y = phase_of(phase_y, w->in.height, w->height, w->stride_y, w->pad_top);
    Phase x = phase_of(phase_x, w->in.width, w->width, w->stride_x, w->pad_left);
    if (y.count == 0 || x.count == 0) return;
    int channels = w->in.channels, filters = w->out.channels;
    int64_t line = line_size(job->source.outer), tap = (int64_t)channels * filters;
    int64_t corner =
        bunch->first * image_size(w->in) + y.first * line_size(w->in) + (int64_t)x.first * channels;
    job->tiles->convolve_patches(&(Patches){
        .images = bunch->count,
        .lines = y.count,
        .pixels = x.count,
        .columns = channels,
        .runs = y.taps,
        .run_length = x.taps * filters,
        .a = bunch->data + (job->source.top + y.first_output) * line +
             (int64_t)(job->source.left + x.first_output - (x.taps - 1)) * filters,
        .a_grid = {bunch->stride, line, filters},
        .a_run_stride = -line,
        .a_step = 1,
        .b = conv->workspace + (y.taps ? phase_y * w->width + x.earlier_taps : 0) * tap,
        .b_run_stride = tap * w->stride_y * w->width,
        .c = conv->dx + corner,
        .c_grid = {image_size(w->in), w->stride_y * line_size(w->in),
                   (int64_t)w->stride_x * channels},
        .relu = conv->activation == ACTIVATION_RELU,
        .gate = conv->x + corner,
    });
}

static void input_gradient(const Job *job, const Bunch *bunch) {
    const ImageWindow *w = &job->conv->window;
    for (int y = 0; y < w->stride_y; y++)
        for (int x = 0; x < w->stride_x; x++) input_gradient_phase(job, bunch, y, x);
}

// The tiles apply a ReLU themselves.
static void finish_tanh(const Job *job, int first, int count) {
    const Convolution *conv = job->conv;
    if (conv->activation != ACTIVATION_TANH || conv->kind == CONVOLVE_WEIGHT_GRADIENT) return;
    bool is_forward = conv->kind == CONVOLVE_FORWARD;
    ImageShape shape = is_forward ? conv->window.out : conv->window.in;
    int64_t size = image_size(shape);
    for (int64_t at = first * size; at < (first + count) * size; at += size)
        job->tiles->finish((is_forward ? conv->y : conv->dx) + at, is_forward ? NULL : conv->x + at,
                           shape.channels, (int)image_pixels(shape), shape.channels,
                           ACTIVATION_TANH);
}

static void run_direct(const Job *job, int task, int begin, int end, float *copy) {
    static void (*const by_kind[])(const Job *, const Bunch *) = {
        [CONVOLVE_FORWARD] = forward,
        [CONVOLVE_WEIGHT_GRADIENT] = weight_gradient,
        [CONVOLVE_INPUT_GRADIENT] = input_gradient,
    };
    const PatchSource *source = &job->source;
    int64_t copied = has_border(source) ? image_size(source->outer) : 0;
    memset(copy, 0, (size_t)(job->bunch * copied) * sizeof(float));

    Bunch bunch = {.task = task, .spare = copy + job->bunch * copied};
    for (bunch.first = begin; bunch.first < end; bunch.first += bunch.count) {
        bunch.count = MIN(job->bunch, end - bunch.first);
        bunch.begins_task = bunch.first == begin;
        bunch.data = copied ? copy : source->data + bunch.first * source->stride;
        bunch.stride = copied ? copied : source->stride;
        if (copied) copy_within_border(copy, source, bunch.first, bunch.count);
        by_kind[job->conv->kind](job, &bunch);
        finish_tanh(job, bunch.first, bunch.count);
    }
}

static void run_winograd(const Job *job, int task, int begin, int end, float *space) {
    const Convolution *conv = job->conv;
    WinogradPart part = {conv, job->tiles, begin, end - begin, space};
    if (conv->kind != CONVOLVE_WEIGHT_GRADIENT) {
        winograd_convolve(&part, conv->workspace);
        finish_tanh(job, begin, end - begin);
        return;
    }
    winograd_weight_gradient(&part, conv->workspace + task * job->weight_floats);
    for (int i = begin; i < end; i++)
        add_bias_gradient(
            job, &(Bunch){.task = task, .first = i, .begins_task = i == begin, .spare = space});
}

static float *worker_space(const Job *job, int worker) {
    return job->conv->workspace + job->shared_floats + worker * job->worker_floats;
}

static void run_task(const void *context, int task, int worker) {
    const Job *job = context;
    int64_t rows = job->conv->rows;
    int begin = (int)(rows * task / job->tasks), end = (int)(rows * (task + 1) / job->tasks);
    (job->winograd ? run_winograd : run_direct)(job, task, begin, end, worker_space(job, worker));
}

static void add_groups(const Job *job) {
    const Convolution *conv = job->conv;
    float *sum = job->winograd ? worker_space(job, 0) - job->weight_floats : conv->d_weights;
    sums_of_rows(job->isa, job->pool, sum, conv->workspace, job->tasks, (int)job->weight_floats);
    sums_of_rows(job->isa, job->pool, conv->d_bias, bias_sums(job), job->tasks,
                 conv->window.out.channels);
    if (job->winograd) winograd_collect_weights(conv, sum);
}

void convolve_run(const Convolution *conv, Isa isa, Pool *pool) {
    const ImageWindow *w = &conv->window;
    Job job = plan(conv);
    job.isa = isa;
    job.pool = pool;
    job.tiles = tiles_for(isa);
    double work = (double)conv->rows * (double)(image_pixels(w->out) * window_weight_count(w));
    int most = pool_threads(pool) > 1 ? MIN(conv->rows, TASKS_PER_THREAD * pool_threads(pool)) : 1;
    int worth_sharing = (int)MAX(1, MIN(work / MIN_TASK_WORK, most));
    job.tasks = conv->kind == CONVOLVE_WEIGHT_GRADIENT ? groups_of(conv->rows) : worth_sharing;

    if (job.winograd && conv->kind != CONVOLVE_WEIGHT_GRADIENT)
        winograd_spread_weights(conv->workspace, conv, job.tiles, worker_space(&job, 0));
    else if (conv->kind == CONVOLVE_INPUT_GRADIENT)
        turn_weights(&job);
    if (worth_sharing > 1)
        pool_run(pool, run_task, &job, job.tasks);
    else
        for (int task = 0; task < job.tasks; task++) run_task(&job, task, pool_worker());
    if (conv->kind == CONVOLVE_WEIGHT_GRADIENT) add_groups(&job);
}
