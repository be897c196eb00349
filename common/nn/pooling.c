#include "common/nn/pooling.h"

#include <limits.h>

#include "common/nn/pooling_kernels.h"

typedef void PoolingKernel(Device *device, int rows, int columns, Pooling args);

// `kernels` are for windows of 1x2, 2x2 and any size. A launch counts its pixels in an int.
static void launch(Device *device, PoolingKernel *const kernels[3], Pooling all, int rows) {
    const ImageWindow *w = &all.window;
    PoolingKernel *kernel = kernels[w->width == 2 && w->height <= 2 ? w->height - 1 : 2];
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
    launch(device, (PoolingKernel *[]){pool_1x2, pool_2x2, pool_any}, pooling, rows);
}

void pooling_backward(Device *device, Pooling pooling, int rows) {
    launch(device, (PoolingKernel *[]){unpool_1x2, unpool_2x2, unpool_any}, pooling, rows);
}
