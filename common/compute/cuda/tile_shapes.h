// The tiles that the tensor-core kernels are compiled for. choose_tile (tiles.cu) picks among them,
// and `rondo bench card` times them all.
#pragma once

typedef struct {
    int rows, columns;
} TileShape;

enum { TILE_TALL, TILE_SQUARE, TILE_NARROW, TILE_SMALL, CUDA_TILE_COUNT };

#ifdef __cplusplus
constexpr
#else
static const
#endif
    TileShape CUDA_TILES[CUDA_TILE_COUNT] = {{128, 32}, {64, 64}, {128, 16}, {32, 32}};
