// The minibatches of a recurrent policy; minibatch.c calls these.
//
// A sequence is the steps that one agent took in the round, in order, and so leaves out the turns
// of others. It starts from the hidden state that the actor sent, and may hold several episodes: at
// the start of each the state is zeroed, which also cuts the gradient.
//
// A round that is longer than a minibatch is cut into pieces. Sequence piece * streams + stream
// then starts from the state that the latest evaluation of the rollout reached there.
#pragma once

#include "learner/replay/minibatch.h"

EpochShape sequences_shape(int64_t streams, int rollout, int stream_steps, int batch);
void sequences_allocate(Minibatch *batch, Arena *arena);

// Sets the minibatch's `point`, `weight`, `refs`, `first` and `hidden`.
void sequences_sample(const Minibatch *batch, const int64_t *update);

int sequences_chunk_count(const Minibatch *batch);
RolloutChunk sequences_chunk(const Minibatch *batch, int index); // without its observations
