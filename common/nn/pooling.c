#include "common/nn/pooling.h"

#include <limits.h>

#include "common/nn/pooling_kernels.h"

typedef void PoolingKernel(Device *device, int rows, int columns, Pooling args);

// 0 for 1x2, 1 for 2x2, and 2 for any other.
static int size_class(const ImageWindow *w) {
    return w->width == 2 && w->height <= 2 ? w->height - 1 : 2;
}

// In parts, since a launch counts its pixels in an int.
static void launch(Device *device, PoolingKernel *kernel, Pooling all, int rows) {
    const ImageWindow *w = &all.window;
    int64_t pixels = image_pixels(w->out), most = INT_MAX / pixels;
    for (int64_t first = 0; first < rows; first += most) {
        Pooling part = all;
        part.x += first * all.x_stride;
        part.y += first * image_size(w->out);
        if (all.dx) part.dx += first * all.x_stride;
        if (all.dy) part.dy += first * image_size(w->out);
        kernel(device, (int)(MIN(most, rows - first) * pixels), w->in.channels, part);
    }
}

void pooling_forward(Device *device, Pooling pooling, int rows) {
    static PoolingKernel *const kernels[] = {pool_1x2, pool_2x2, pool_any};
    launch(device, kernels[size_class(&pooling.window)], pooling, rows);
}

void pooling_backward(Device *device, Pooling pooling, int rows) {
    static PoolingKernel *const kernels[] = {unpool_1x2, unpool_2x2, unpool_any};
    launch(device, pooling.average ? unpool_average : kernels[size_class(&pooling.window)], pooling,
           rows);
}
