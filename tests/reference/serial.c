// All of Rondo in one loop, with no socket, thread or checkpoint: act, store, train.
//
//     serial cartpole-ppo run.steps=5000
//
// writes policy.safetensors with the weights that `rondo train` reaches with any number of actors.
#include <stdlib.h>

#include "common/base/memory.h"
#include "tests/support/serial_setup.h"

// Version v is the policy after training on rounds 0 to v - 1.
typedef struct {
    Buffer weights;
    Exploration exploration; // such as DQN's epsilon
} PolicyVersion;

int main(int argc, char **argv) {
    SerialRun run;
    serial_open(&run, argc, argv); // the settings, the environments, the networks and the replay
    RunShape shape = run.experiment.shape;
    size_t weight_bytes = policy_weight_count(trainer_policy(run.trainer)) * sizeof(float);
    int hidden_size = policy_state_width(trainer_policy(run.trainer)); // 0 unless it is recurrent
    int kept = shape.lag + 1;
    PolicyVersion *versions = NEW_ARRAY(PolicyVersion, kept);
    Buffer *sent = NEW_ARRAY(Buffer, shape.shards); // the bytes that would cross the network
    Segment segments[shape.shards];                 // the same, checked and parsed
    Error err;

    RoundResult latest;
    exit_unless(trainer_current(run.trainer, &latest, &err), &err);
    for (int64_t round = 0; round < run.experiment.rounds; round++) {
        // Publish version `round`.
        PolicyVersion *newest = &versions[round % kept];
        newest->weights.size = 0;
        buffer_add(&newest->weights, latest.weights, weight_bytes);
        newest->exploration = latest.exploration;

        // Act, as the actors do: each shard takes run.rollout steps with a version run.lag old.
        const PolicyVersion *old = &versions[MAX(round - shape.lag, 0) % kept];
        Acting acting = {
            .behavior = {run.policy, (const float *)old->weights.data, &old->exploration}};
        for (int s = 0; s < shape.shards; s++) {
            sent[s].size = 0;
            exit_unless(shard_act(run.shards[s], &sent[s], round, &acting, &err), &err);
            bool valid = segment_parse(&segments[s], sent[s].data, sent[s].size, &run.spaces,
                                       shape.envs, shape.rollout, hidden_size, &err);
            exit_unless(valid, &err);
        }

        // Store the segments in the replay and run the algorithm's updates, as the learner does.
        trainer_queue(run.trainer, segments);
        exit_unless(trainer_collect(run.trainer, &latest, &err), &err);
    }
    serial_save(&run, latest.weights, "policy.safetensors");

    for (int s = 0; s < shape.shards; s++) buffer_free(&sent[s]);
    for (int v = 0; v < kept; v++) buffer_free(&versions[v].weights);
    free(sent);
    free(versions);
    serial_close(&run);
}
