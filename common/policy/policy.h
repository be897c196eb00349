// A policy turns observations into actions. Actors know kinds of head, and never an algorithm.
#pragma once

#include "common/data/spaces.h"
#include "common/model/cell.h"
#include "common/model/encoder.h"

typedef enum {
    HEAD_EPSILON_GREEDY,
    HEAD_SOFTMAX,
    HEAD_GAUSSIAN,
    HEAD_TANH,
    HEAD_SQUASHED_GAUSSIAN,
    HEAD_SMOOTH_SQUASHED, // the same, but a tanh bounds its log stds, and not a clamp
} HeadKind;

// With its weights, all that acting needs.
typedef struct {
    Spaces spaces;
    NetSpec net;
    HeadKind head;
    bool normalized;     // observations go through normalizer.h first
    EncoderSpec encoder; // between the observation and the net; may be left zeroed
    bool centered;       // a u8 field runs from -0.5 to 0.5, and not from 0 to 1
    int noise_hold;      // the most steps for which exploring keeps a draw (noise_hold.h); may be 0
    CellSpec cell;       // between the encoder and the net; may be left zeroed
} PolicySpec;

// The floats that each agent carries from step to step; 0 for a feed-forward policy.
static inline int policy_state_width(const PolicySpec *spec) {
    return cell_state_width(&spec->cell);
}

// The same for all agents of so many environments, in bytes, as a shard's state holds them. An
// agent that waits for its turn also has the state from before its action.
static inline int64_t policy_state_bytes(const PolicySpec *spec, int envs) {
    int64_t agents = spec->spaces.agents, states = agents > 1 ? 2 * agents : 1;
    return envs * states * policy_state_width(spec) * (int64_t)sizeof(float);
}

// The numbers that the encoder makes, or else those of an observation.
int policy_features(const PolicySpec *spec);

// Gives a policy whose spaces and encoder are set the cell and the net that `config` describes.
bool policy_plan_layers(PolicySpec *spec, const NetConfig *config, int outputs, Error *err);

// Where each part starts in a policy's weights, which begin with the encoder's and the cell's. A
// part that the policy lacks is empty.
typedef struct {
    int64_t net;
    int64_t log_std;     // [actions.count], of a Gaussian head
    int64_t mean, scale; // [observation], of the normalizer
    int64_t count;       // of them all; a multiple of TENSOR_ALIGNMENT
} PolicyLayout;

// Gives an empty model the encoder, the cell and the net, whose output becomes output 0, and then
// the tensors log_deviation (initially 0), normalizer.mean (0) and normalizer.scale (1) if the
// policy has them. Returns the net's input, on which a critic may be built: its tensors then follow
// the policy's. The model's input is an observation that has been normalized already.
int policy_build(Model *model, const PolicySpec *spec, ModelInit init);

// Each of these builds the model, so a loop should keep the result.
PolicyLayout policy_layout(const PolicySpec *spec);
Tensors policy_tensors(const PolicySpec *spec);
int64_t policy_weight_count(const PolicySpec *spec);

json_t *policy_spec_to_json(const PolicySpec *spec);
// Checks that the parts fit each other, since the JSON comes from a file or a peer.
bool policy_spec_from_json(PolicySpec *spec, const json_t *json, Error *err);

// Whether the weights of `policy` mean the same to `run`. If not, the error says how they differ.
bool policy_spec_match(const PolicySpec *run, const PolicySpec *policy, Error *err);

// The part of a version that changes even when the weights do not. It travels as these bytes.
typedef struct {
    float epsilon; // the chance of a uniformly random action
    // The run's environment i has the chance epsilon^(1 + i * epsilon_spread) instead.
    float epsilon_spread;
    // If positive, actions are drawn from the softmax of outputs / temperature, whatever epsilon
    // is.
    float temperature;
    float std; // of the noise on a tanh head's action, whose bounds are -1 and 1
} Exploration;

// Some rows of the caller's buffers. Inputs and outputs are all indexed by rows[i].
typedef struct {
    int count;
    const int *rows;
    const void *frames[SPACES_MAX_FIELDS]; // for each field: [all rows, history, frame]
    const uint8_t *mask;                   // [all rows, choices], if actions are masked
    const uint64_t *draws;                 // [all rows]  random bits; unused when greedy
    void *actions;                         // [all rows, actions.count]
    float *log_probs;                      // [all rows]
    int64_t first_env;                     // the number in the run of row 0's environment
    float *hidden; // [all rows, policy_state_width]  acting advances it; NULL without a cell
} PolicyBatch;

typedef struct Policy Policy;

// Workspace for one thread, on the CPU. It takes batches of any size.
Policy *policy_new(const PolicySpec *spec, Isa isa, Error *err);
void policy_free(Policy *policy);

// The most steps for which it keeps a draw, while it explores so. Random actions are never kept.
int policy_noise_hold(const Policy *policy, const Exploration *exploration);

// How policy_act fails if the weights and the observation are finite, but too large.
#define POLICY_OVERFLOWED "the policy's output is not finite: its arithmetic overflowed"

// Greedy if `exploration` is NULL. A row's action depends on no other row. Fails if the network's
// output is not finite.
bool policy_act(Policy *policy, const PolicyBatch *batch, const float *weights,
                const Exploration *exploration, Error *err);
