// The forward pass of convolutions that follow one another, with a ReLU between each two. In bf16,
// memory is slower than the products, so a CPU takes each image through all layers while it is in
// the cache. The results are the bits of the separate operations.
#pragma once

#include "common/compute/device.h"

enum { STACK_MAX_LAYERS = 8 };

// Each layer's x is the y before it. Their own workspaces are unused.
typedef struct {
    int count;
    Convolution layers[STACK_MAX_LAYERS];
    float *workspace;
} ConvolutionStack;

// Whether the device is a CPU that takes such a layer in a stack.
bool cpu_stacks(Device *device, const ImageWindow *window);

// In floats. It needs only the windows and the rows.
int64_t cpu_stack_workspace(Device *device, const ConvolutionStack *stack);

// Of each y but the last, it writes only the first `kept_rows`.
void cpu_stack_forward(Device *device, const ConvolutionStack *stack, int kept_rows);
