// run_say_memory: the most that the learner will hold, and for what.
#include <math.h>

#include "common/base/text.h"
#include "common/wire/channel.h"
#include "learner/report/console.h"
#include "learner/run/run.h"

// What a process has yet to touch at its start: code, stacks, and the allocator's spare room. On a
// GPU, libraries also load their kernels at first use.
static const double CPU_RESERVE = 16e6, GPU_RESERVE = 512e6;
static const double CONNECTION_BYTES = 128e3; // ZeroMQ's buffers and queues, when they are empty

static double state_bytes(const StateList *list) {
    double bytes = 0;
    for (int i = 0; i < list->count; i++) bytes += (double)list->pieces[i].bytes;
    return bytes;
}

// Rounds up to the last digit that a label shows, so that it stays a bound.
static Label label_bound(double bytes) {
    double unit = pow(1000, floor(log10(bytes) / 3));
    double digit = bytes < 100 * unit ? unit / 10 : unit;
    return label_bytes(ceil(bytes / digit) * digit);
}

int64_t run_state_bytes(const Run *run) {
    int envs = run->experiment->shape.envs;
    return run->description->state_bytes +
           (run->trainer ? policy_state_bytes(trainer_policy(run->trainer), envs) : 0);
}

void run_say_memory(Run *run, double traffic_bytes) {
    const RunShape *shape = &run->experiment->shape;
    bool on_host = run->device->is_host;
    double device = (double)trainer_memory(run->trainer, MEMORY_DEVICE);
    double arenas = (double)trainer_memory(run->trainer, MEMORY_SHARED) + (on_host ? device : 0);
    double round = traffic_bytes / (shape->lag + 2);
    double states = (double)run_state_bytes(run) * shape->shards;
    double weights = (double)blob_size(run_version(run)->weights);
    // Those that rounds use, those being evaluated, and the best.
    double versions = weights * (shape->lag + 1 + MAX_PENDING_EVALUATIONS + 1);
    int pool = opponent_pool_capacity(run->experiment);
    if (pool) versions += weights * (pool + 2 * (shape->lag + 2)); // and pairs for the actors

    double data = (double)server_handshake_bytes(run->server);
    double process =
        fmax((double)run->bytes_before_trainer - data, 0) + (on_host ? CPU_RESERVE : GPU_RESERVE);
    if (run->page) process += PAGE_MEMORY_BYTES;
    double training = arenas + versions + 3 * weights; // a new version, and a policy file's text
    // The shards' states borrow from one more round, and ZeroMQ holds a copy of what is in flight.
    double segments = traffic_bytes + round +
                      fmin(round * (shape->lag + 1), (double)shape->shards * CHANNEL_WINDOW_BYTES);
    // A snapshot, its file, and one chunk of the replay.
    double checkpoints = 2 * (state_bytes(trainer_state(run->trainer)) + versions + round) +
                         fmin(REPLAY_CHUNK_BYTES, arenas + device);
    // What goes out is shared by all actors, but encrypting a chunk copies it twice.
    double each = CONNECTION_BYTES + 2 * fmin(data + versions + states, PACKET_CHUNK_BYTES);
    run->memory_bound = process + training + segments + data + checkpoints;
    run->actor_memory = each;

    console_say("memory: up to %s, and %s for each actor (process %s, training %s, segments %s, "
                "data %s, checkpoints %s)",
                label_bound(run->memory_bound).text, label_bound(each).text,
                label_bytes(process).text, label_bytes(training).text, label_bytes(segments).text,
                label_bytes(data).text, label_bytes(checkpoints).text);
    if (on_host) return;
    console_say("memory on the device: %s", label_bytes(device).text);
    if (trainer_replay_memory(run->trainer) == MEMORY_SHARED)
        console_warn("the replay does not fit on the device and lives in pinned host memory, which "
                     "is slower to sample; a lower replay.capacity would fit");
}
