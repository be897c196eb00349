// A model's weights are one flat array of floats, and its tensors are named parts of that array.
// Gradients, target weights and an optimizer's moments are laid out the same way.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TENSORS_MAX = 288,
    TENSOR_MAX_RANK = 4,
    TENSOR_ALIGNMENT = 16, // in floats: every tensor starts on a cache line
};

typedef enum {
    TENSOR_MATRIX,    // the weight of a linear layer or a convolution
    TENSOR_VECTOR,    // a bias, a gain or a log std
    TENSOR_STATISTIC, // set from data; its gradient stays zero
} TensorRole;

typedef enum {
    INIT_UNIFORM,    // PyTorch's default: weights and biases within 1 / sqrt(fan_in)
    INIT_ORTHOGONAL, // as torch.nn.init.orthogonal_, with biases of zero
} WeightInit;

// A tensor's initial values.
typedef struct {
    int64_t fan_in; // if it is 0, they are all `constant`
    float constant;
    void (*fill)(float *values, int64_t count); // if given, it sets them instead, from zeros
    WeightInit scheme;
    float gain;
    int network, draw; // with the run's seed, the key of its random numbers
    int ensemble;      // orthogonal matrices in a linear layer's weight; 0 for a convolution's
} TensorInit;

typedef struct {
    char name[64]; // "layer0.weight"
    int rank;
    int64_t shape[TENSOR_MAX_RANK];
    int64_t offset, count; // in floats
    TensorRole role;
    TensorInit init;
} Tensor;

typedef struct {
    int count;
    int64_t floats; // the array's length, with the padding after each tensor, which stays zero
    Tensor items[TENSORS_MAX];
} Tensors;

// Appends a tensor, sets its name, offset and count, and returns it.
Tensor *tensors_add(Tensors *tensors, const char *name, Tensor tensor);

// NULL if there is none. As with strchr, the result is writable if `tensors` is.
Tensor *tensors_find(const Tensors *tensors, const char *name);

// The first tensor that holds a NaN or an infinity in host memory, or NULL.
const Tensor *tensors_find_not_finite(const Tensors *tensors, const float *weights);

// Fills weights[tensors->floats] in host memory, with the same bits on every machine.
void tensors_initialize(float *weights, const Tensors *tensors, uint64_t seed);
