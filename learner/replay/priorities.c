#include "learner/replay/priorities.h"

#include <limits.h>

#include "learner/replay/priorities_kernels.h"

// Returns the nodes of all levels, with their padding. There are at least two levels.
static int64_t shape_tree(SumTree *tree, int64_t leaves) {
    int64_t nodes = 0;
    for (int64_t count = leaves;; count = ceil_div(count, TREE_FAN)) {
        CHECK(tree->levels < TREE_MAX_LEVELS);
        tree->starts[tree->levels] = nodes;
        tree->counts[tree->levels++] = count;
        nodes += round_up(count, TREE_FAN);
        if (count <= TREE_FAN && tree->levels >= 2) return nodes;
    }
}

void priorities_init(Priorities *priorities, const Batch *batch, float alpha, Arena *arena,
                     StateList *state) {
    const Ring *ring = &batch->replay->ring;
    int rows = batch->config.size;
    *priorities = (Priorities){
        .batch = batch, .alpha = alpha, .stream_leaves = round_up(ring->slots, TREE_FAN)};
    int64_t nodes = shape_tree(&priorities->tree, ring->streams * priorities->stream_leaves);
    priorities->tree.nodes = ARENA_ARRAY(arena, float, nodes);
    priorities->largest = ARENA_ARRAY(arena, float, 1);
    priorities->beta = ARENA_ARRAY(arena, float, 1);
    priorities->leaf = ARENA_ARRAY(arena, int64_t, rows);
    priorities->record = ARENA_ARRAY(arena, int64_t, rows);
    priorities->weight = ARENA_ARRAY(arena, float, rows);
    priorities->error = ARENA_ARRAY(arena, float, rows);
    priorities->lowest = ARENA_ARRAY(arena, float, 1);
    state_add_computed(state, "replay.priorities", priorities->tree.nodes,
                       (size_t)nodes * sizeof(float));
    state_add_computed(state, "replay.largest_priority", priorities->largest, sizeof(float));
}

// A round changes its own records, those that waited for them, and those whose history they
// replaced.
static int64_t changed_slots(const Replay *replay, const TransitionRule *rule) {
    int64_t fresh = 0;
    for (int stream = 0; stream < replay->ring.streams; stream++)
        fresh = MAX(fresh, replay->fresh[stream]);
    return MIN(fresh + rule->n_step + rule->history - 1, replay->ring.slots);
}

void priorities_add_round(const Priorities *priorities) {
    const Replay *replay = priorities->batch->replay;
    const SumTree *tree = &priorities->tree;
    PriorityWindow window = {*tree, batch_rule(priorities->batch), priorities->largest,
                             priorities->stream_leaves};
    int64_t slots = changed_slots(replay, &window.rule);
    // Both ends of the window, and the end of the ring, may each take part of a parent.
    int64_t parents = MIN(slots / TREE_FAN + 3, priorities->stream_leaves / TREE_FAN);
    CHECK(slots <= INT_MAX);
    priority_admit(replay->device, replay->ring.streams, (int)slots, window);
    priority_add_up_window(replay->device, replay->ring.streams, (int)parents, window);
    for (int level = 2; level < tree->levels; level++)
        priority_add_up_level(replay->device, (int)tree->counts[level],
                              (PriorityLevel){*tree, level});
}

static PriorityBatch kernel_view(const Priorities *priorities, const int64_t *update) {
    const Batch *batch = priorities->batch;
    return (PriorityBatch){.tree = priorities->tree,
                           .ring = batch->replay->ring,
                           .leaf = priorities->leaf,
                           .record = priorities->record,
                           .weight = priorities->weight,
                           .error = priorities->error,
                           .valid = batch->valid,
                           .lowest = priorities->lowest,
                           .largest = priorities->largest,
                           .beta = priorities->beta,
                           .update = update,
                           .seed = batch->config.seed,
                           .stream_leaves = priorities->stream_leaves,
                           .rows = batch->config.size,
                           .alpha = priorities->alpha};
}

void priorities_sample(const Priorities *priorities, const int64_t *update) {
    Device *device = priorities->batch->replay->device;
    PriorityBatch view = kernel_view(priorities, update);
    priority_draw(device, view.rows, view);
    priority_find_lowest(device, 1, view);
    priority_weigh(device, view.rows, view);
    batch_from_records(priorities->batch, priorities->record);
}

void priorities_update(const Priorities *priorities) {
    Device *device = priorities->batch->replay->device;
    PriorityBatch view = kernel_view(priorities, NULL);
    priority_set(device, view.rows, view);
    priority_note_largest(device, 1, view);
    for (view.level = 1; view.level < view.tree.levels; view.level++)
        priority_add_up_paths(device, view.rows, view);
}
