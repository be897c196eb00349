#include "learner/run/opponent_pool.h"

#include <string.h>

#include "common/base/rng.h"

int opponent_pool_capacity(const Experiment *experiment) {
    int64_t size = experiment->selfplay.pool;
    return size ? (int)(size + ceil_div(experiment->shape.lag, experiment->pool_rounds)) : 0;
}

void opponent_pool_offer(OpponentPool *pool, const Version *version, const Experiment *experiment) {
    int capacity = opponent_pool_capacity(experiment);
    if (capacity == 0 || version->number % experiment->pool_rounds != 0) return;
    if (pool->count == capacity) {
        blob_release(&pool->items[0].weights);
        pool->count--;
        memmove(pool->items, pool->items + 1, (size_t)pool->count * sizeof(Version));
        pool->items[pool->count] = (Version){0};
    }
    version_replace(&pool->items[pool->count++], version);
}

bool opponent_pool_fits(const OpponentPool *pool, int64_t newest, const Experiment *experiment) {
    int64_t every = experiment->pool_rounds, kept = newest / every + 1;
    bool fits = pool->count == MIN(kept, opponent_pool_capacity(experiment));
    for (int i = 0; fits && i < pool->count; i++)
        fits = pool->items[i].number == (kept - pool->count + i) * every;
    return fits;
}

static const Version *draw_opponent(const OpponentPool *pool, int64_t version,
                                    const Experiment *experiment) {
    int end = pool->count;
    while (pool->items[end - 1].number > version) end--;
    uint64_t bits = rng_bits(experiment->shape.seed, RNG_OPPONENT_POOL, 0, (uint64_t)version);
    return &pool->items[end - 1 - (int)rng_below(bits, MIN(end, experiment->selfplay.pool))];
}

Version opponent_pool_attach(const OpponentPool *pool, const Version *version,
                             const Experiment *experiment) {
    Version sent = *version;
    if (pool->count == 0) {
        blob_share(sent.weights);
        return sent;
    }
    const Blob *opponent = draw_opponent(pool, version->number, experiment)->weights;
    sent.weights = blob_try_new(2 * opponent->size);
    CHECK(sent.weights);
    memcpy(sent.weights->data, version->weights->data, opponent->size);
    memcpy(sent.weights->data + opponent->size, opponent->data, opponent->size);
    sent.hash = blob_hash(sent.weights);
    return sent;
}

void opponent_pool_copy(OpponentPool *empty, const OpponentPool *pool) {
    *empty = *pool;
    for (int i = 0; i < pool->count; i++) blob_share(pool->items[i].weights);
}

void opponent_pool_free(OpponentPool *pool) {
    for (int i = 0; i < pool->count; i++) blob_release(&pool->items[i].weights);
    pool->count = 0;
}
