// Takes one image after another through a stack of convolutions. Each layer rounds its output
// straight into the layout that the next one reads.
#include <string.h>

#include "common/compute/cpu/bf16_convolve.h"

typedef struct {
    Convolution conv;
    Bf16Job job;
    int64_t at; // where its space begins in a worker's
} StackLayer;

// The workspace holds each layer's shared floats, and then each worker's space.
typedef struct {
    int count, rows, kept_rows, tasks;
    StackLayer layers[STACK_MAX_LAYERS];
    float *workspace;
    int64_t shared_floats, worker_floats;
    int64_t multiply_adds, lookahead_steps; // of one image
} StackPlan;

static void plan_stack(StackPlan *plan, const Bf16Engine *engine, const ConvolutionStack *stack) {
    CHECK(stack->count >= 1 && stack->count <= STACK_MAX_LAYERS);
    *plan = (StackPlan){stack->count, stack->layers[0].rows, .workspace = stack->workspace};
    for (int i = 0; i < stack->count; i++) {
        StackLayer *layer = &plan->layers[i];
        const ImageWindow *window = &stack->layers[i].window;
        layer->conv = stack->layers[i];
        layer->conv.workspace = plan->workspace ? plan->workspace + plan->shared_floats : NULL;
        layer->job = bf16_plan(engine, &layer->conv);
        layer->at = plan->worker_floats;
        plan->shared_floats += layer->job.shared_floats;
        plan->worker_floats += layer->job.worker_floats;
        plan->multiply_adds += image_pixels(window->out) * window_weight_count(window);
        plan->lookahead_steps += bf16_lookahead_steps(&layer->job);
    }
}

int64_t bf16_stack_workspace(const Bf16Engine *engine, const ConvolutionStack *stack) {
    StackPlan plan;
    plan_stack(&plan, engine, stack);
    return plan.shared_floats + pool_threads(engine->pool) * plan.worker_floats;
}

// The next image is fetched meanwhile.
static void forward_image(const StackPlan *plan, int64_t image, float *space) {
    const Convolution *first = &plan->layers[0].conv;
    const float *x = first->x + image * first->x_stride;
    Lookahead ahead[2] = {
        bf16_lookahead(x, first->x_stride, image_size(first->window.in), plan->lookahead_steps)};
    bf16_round_image(&plan->layers[0].job, x, space);
    for (int i = 0; i < plan->count; i++) {
        const StackLayer *layer = &plan->layers[i];
        Bf16Result result = bf16_result(&layer->job, image);
        if (i + 1 < plan->count) {
            result.next = &layer[1].job;
            result.next_space = space + layer[1].at;
            if (image >= plan->kept_rows) result.ending.to = NULL;
        }
        bf16_convolve_image(&layer->job, result, space + layer->at, ahead);
    }
}

static void forward_task(const void *context, int task, int worker) {
    const StackPlan *plan = context;
    const Bf16Tiles *tiles = plan->layers[0].job.engine->tiles;
    int64_t rows = plan->rows, end = rows * (task + 1) / plan->tasks;
    float *space = plan->workspace + plan->shared_floats + worker * plan->worker_floats;
    memset(space, 0, (size_t)plan->worker_floats * sizeof(float));
    tiles->begin();
    for (int64_t image = rows * task / plan->tasks; image < end; image++)
        forward_image(plan, image, space);
    tiles->end();
}

void bf16_stack_forward(const Bf16Engine *engine, const ConvolutionStack *stack, int kept_rows) {
    StackPlan plan;
    plan_stack(&plan, engine, stack);
    plan.kept_rows = kept_rows;
    plan.tasks = bf16_tasks(engine, plan.rows, plan.multiply_adds);
    for (int i = 0; i < plan.count; i++) bf16_pack_weights(&plan.layers[i].job);
    pool_run(engine->pool, forward_task, &plan, plan.tasks);
}
