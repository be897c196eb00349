#include "learner/replay/sequences.h"

#include "learner/replay/sequences_kernels.h"

EpochShape sequences_shape(int64_t streams, int rollout, int stream_steps, int batch) {
    int64_t pieces = ceil_div(rollout, batch), total = pieces * streams;
    int64_t count = ceil_div(total, batch / ceil_div(rollout, pieces));
    int steps = (int)ceil_div(stream_steps, pieces), sequences = (int)ceil_div(total, count);
    return (EpochShape){(int)count, steps * sequences, steps, sequences, (int)pieces};
}

// A chunk of an evaluation takes this many streams side by side.
static int streams_abreast(const Minibatch *batch) {
    return MIN(batch->rollout->points.streams, batch->max_rows);
}

void sequences_allocate(Minibatch *batch, Arena *arena) {
    const Replay *replay = batch->rollout->replay;
    size_t state_bytes = (size_t)replay->hidden_size * sizeof(float);
    batch->first = ARENA_ARRAY(arena, uint8_t, batch->max_rows);
    batch->hidden = arena_take(arena, batch->epoch.sequences, state_bytes);
    batch->chosen = ARENA_ARRAY(arena, int32_t, batch->epoch.sequences);
    if (batch->epoch.pieces > 1)
        batch->later_hidden = arena_take(
            arena, (size_t)(batch->epoch.pieces - 1) * replay->ring.streams, state_bytes);
    for (int i = 0; i < COUNT_OF(batch->carried); i++)
        batch->carried[i] = arena_take(arena, streams_abreast(batch), state_bytes);
}

static SequenceRows rows_of(const Minibatch *batch, int sequences) {
    const Rollout *rollout = batch->rollout;
    return (SequenceRows){batch->point,    batch->refs,    batch->first,         sequences,
                          rollout->points, rollout->steps, rollout->replay->ring};
}

void sequences_sample(const Minibatch *batch, const int64_t *update) {
    const Replay *replay = batch->rollout->replay;
    Device *device = replay->device;
    EpochShape epoch = batch->epoch;
    int streams = replay->ring.streams;
    sequences_pick(
        device, epoch.sequences,
        (SequencesPick){batch->chosen, update, batch->seed, epoch.pieces * streams, epoch.count});
    sequences_start(device, epoch.sequences, replay->hidden_size,
                    (SequencesStart){batch->hidden, batch->chosen, replay->hidden,
                                     batch->later_hidden, streams, replay->hidden_size});
    sequences_train(device, epoch.steps, epoch.sequences,
                    (SequencesTrain){rows_of(batch, epoch.sequences), batch->weight, batch->chosen,
                                     epoch.steps, epoch.count});
}

// Chunks ------------------------------------------------------------------------------------------

// A pass over all streams, in chunks of `steps` steps of `abreast` streams.
typedef struct {
    int abreast, steps;
    int windows; // chunks that follow each other in time
} Tiling;

// The first pass finds the state that each later piece starts from.
static Tiling lead_in_tiling(const Minibatch *batch) {
    const EpochShape *epoch = &batch->epoch;
    return (Tiling){batch->max_rows / epoch->steps, epoch->steps, epoch->pieces - 1};
}

static Tiling evaluation_tiling(const Minibatch *batch) {
    int abreast = streams_abreast(batch), length = rollout_rounded_length(batch->rollout);
    int windows = (int)ceil_div(length, batch->max_rows / abreast);
    return (Tiling){abreast, (int)ceil_div(length, windows), windows};
}

static int chunks_in(const Minibatch *batch, Tiling tiling) {
    return (int)ceil_div(batch->rollout->points.streams, tiling.abreast) * tiling.windows;
}

int sequences_chunk_count(const Minibatch *batch) {
    return chunks_in(batch, lead_in_tiling(batch)) + chunks_in(batch, evaluation_tiling(batch));
}

// Where the state after a window is kept. Before the first, it is the actors'.
static float *state_after(const Minibatch *batch, bool leads_in, int first_stream, int window) {
    const Replay *replay = batch->rollout->replay;
    int64_t size = replay->hidden_size;
    if (window < 0) return replay->hidden + first_stream * size;
    if (!leads_in) return batch->carried[window % 2];
    return batch->later_hidden + ((int64_t)window * replay->ring.streams + first_stream) * size;
}

RolloutChunk sequences_chunk(const Minibatch *batch, int index) {
    const Replay *replay = batch->rollout->replay;
    int lead_ins = chunks_in(batch, lead_in_tiling(batch));
    bool leads_in = index < lead_ins;
    Tiling tiling = leads_in ? lead_in_tiling(batch) : evaluation_tiling(batch);
    if (!leads_in) index -= lead_ins;
    int window = index % tiling.windows, first_stream = index / tiling.windows * tiling.abreast;
    int streams = MIN(tiling.abreast, replay->ring.streams - first_stream);

    SequencesWindow args = {rows_of(batch, streams), first_stream, window * tiling.steps};
    (leads_in ? sequences_lead_in : sequences_evaluate)(replay->device, tiling.steps, streams,
                                                        args);
    ModelInput input = {.x = batch->obs,
                        .rows = streams,
                        .steps = tiling.steps,
                        .first = batch->first,
                        .state_in = state_after(batch, leads_in, first_stream, window - 1),
                        .state_out = state_after(batch, leads_in, first_stream, window)};
    return (RolloutChunk){input, tiling.steps * streams, batch->refs, {.each = batch->point}};
}
