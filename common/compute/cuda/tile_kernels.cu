// A TileProduct on tensor cores. A block of four warps makes one tile of c. It takes TILE_TERMS
// terms at a time through shared memory, while the next ones are on their way into registers.
#include "common/compute/cuda/mma.cuh"
#include "common/compute/cuda/tiles.cuh"
#include "common/compute/cuda/vectors.cuh"

#define IN_THREAD __device__ __forceinline__

// Arrays stay in registers only if every index is a constant.
#define UNROLL(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

enum { TILE_WARPS = 4, TILE_THREADS = TILE_WARPS * WARP_LANES };

// The y of an index past its axis's end. No sum of two places brings it back into an image.
constexpr uint32_t OUTSIDE = 1u << 30;

template <bool PLAIN> ON_DEVICE Location locate(const Axis &axis, uint32_t index) {
    if (PLAIN) return {index * axis.steps[2].offset, index < axis.count ? 0 : OUTSIDE, 0};
    auto [rest, last] = divide(index, axis.last);
    auto [first, middle] = divide(rest, axis.middle);
    const Location &start = axis.start, *step = axis.steps;
    uint32_t y = start.y + first * step[0].y + middle * step[1].y;
    return {start.offset + first * step[0].offset + middle * step[1].offset + last * step[2].offset,
            index < axis.count ? y : OUTSIDE, start.x + middle * step[1].x + last * step[2].x};
}

// Above or left of an image a position wraps around, so one comparison checks both ends.
template <bool PLAIN>
ON_DEVICE bool is_inside(const TileView &view, Location outer, Location inner) {
    if (PLAIN) return outer.y == 0 && inner.y == 0;
    return outer.y + inner.y < view.height && outer.x + inner.x < view.width;
}

using Vector = Floats<VECTOR_FLOATS>;

// One operand's share of a tile: SIZE rows of a or columns of b, by TILE_TERMS terms. In shared
// memory it lies as it does in global memory. A thread moves LINES x RUNS vectors of it, each in
// loads of WIDTH floats. Rounding costs less right before an mma, so what only one warp reads is
// rounded there, and all else on its way into shared memory.
template <int SIZE, bool TERMS_INNER, bool PLAIN, int WIDTH, bool READ_ONCE> struct Panel {
    static constexpr int OUTER = TERMS_INNER ? SIZE : TILE_TERMS;
    static constexpr int INNER = TERMS_INNER ? TILE_TERMS : SIZE;
    // The padding puts the 32 floats that a warp reads for an mma into 32 banks.
    static constexpr int PITCH = INNER + (TERMS_INNER ? 4 : 8);
    static constexpr int VECTORS = OUTER * PITCH / VECTOR_FLOATS;
    // The threads that share a line. Single loads need a place each, so a thread gets fewer runs.
    static constexpr int ACROSS = WIDTH == 1 && INNER > 32 ? 16 : MIN(INNER / VECTOR_FLOATS, 8);
    static constexpr int DOWN = TILE_THREADS / ACROSS;
    static constexpr int LINES = OUTER / DOWN, RUNS = INNER / VECTOR_FLOATS / ACROSS;
    static constexpr int LOADS = VECTOR_FLOATS / WIDTH;

    Location outer[LINES], inner[RUNS][LOADS];
    Floats<WIDTH> fetched[LINES][RUNS][LOADS];

    ON_DEVICE uint32_t line(int i) { return threadIdx.x / ACROSS + i * DOWN; }
    ON_DEVICE uint32_t run(int j) { return (threadIdx.x % ACROSS + j * ACROSS) * VECTOR_FLOATS; }

    // Finds this thread's places along one axis, from the panel's first index on it.
    template <bool ALONG_INNER> IN_THREAD void aim(const TileView &view, uint32_t first) {
        if constexpr (ALONG_INNER) {
            UNROLL (j, RUNS)
                UNROLL (e, LOADS) inner[j][e] = locate<PLAIN>(view.inner, first + run(j) + e);
        } else {
            UNROLL (i, LINES) outer[i] = locate<PLAIN>(view.outer, first + line(i));
        }
    }

    // The places along the other axis than the terms' are found once, outside the loop.
    IN_THREAD void begin(const TileView &view, uint32_t first) {
        aim<!TERMS_INNER>(view, first);
        uint32_t ensemble_offset = blockIdx.z * view.ensemble_stride;
        if constexpr (TERMS_INNER) {
            UNROLL (i, LINES) outer[i].offset += ensemble_offset;
        } else {
            UNROLL (j, RUNS)
                UNROLL (e, LOADS) inner[j][e].offset += ensemble_offset;
        }
    }

    IN_THREAD void fetch(const TileView &view, uint32_t first_term) {
        aim<TERMS_INNER>(view, first_term);
        UNROLL (i, LINES)
            UNROLL (j, RUNS)
                UNROLL (e, LOADS) {
                    Floats<WIDTH> value = {};
                    uint32_t offset = outer[i].offset + inner[j][e].offset;
                    if (is_inside<PLAIN>(view, outer[i], inner[j][e]))
                        value = *(const Floats<WIDTH> *)(view.data + offset);
                    fetched[i][j][e] = value;
                }
    }

    IN_THREAD float value(int i, int j, int e) const {
        return fetched[i][j][e / WIDTH].at[e % WIDTH];
    }

    IN_THREAD void store(Vector *shared) const {
        UNROLL (i, LINES)
            UNROLL (j, RUNS) {
                Vector v;
                UNROLL (e, VECTOR_FLOATS)
                    v.at[e] = READ_ONCE ? value(i, j, e) : to_tf32(value(i, j, e));
                shared[line(i) * (PITCH / VECTOR_FLOATS) + run(j) / VECTOR_FLOATS] = v;
            }
    }

    ON_DEVICE float read(const Vector *shared, int index, int term) {
        float x =
            ((const float *)shared)[TERMS_INNER ? index * PITCH + term : term * PITCH + index];
        return READ_ONCE ? to_tf32(x) : x;
    }
};

// The bias's gradient, from the floats of b that pass through a thread before they are rounded.
template <class B> struct ColumnSums {
    float sums[B::RUNS][VECTOR_FLOATS] = {};

    IN_THREAD void add(const B &b) {
        UNROLL (i, B::LINES)
            UNROLL (j, B::RUNS)
                UNROLL (e, VECTOR_FLOATS) sums[j][e] += b.value(i, j, e);
    }

    // Every thread of the block must call it.
    IN_THREAD void write(float *out, uint32_t columns) const {
        __shared__ float shares[B::DOWN][B::INNER];
        UNROLL (j, B::RUNS)
            UNROLL (e, VECTOR_FLOATS) shares[B::line(0)][B::run(j) + e] = sums[j][e];
        __syncthreads();
        if (threadIdx.x >= B::INNER || threadIdx.x >= columns) return;
        float total = 0.0f;
        for (int i = 0; i < B::DOWN; i++) total += shares[i][threadIdx.x];
        out[threadIdx.x] = total;
    }
};

// Not inlined, since a thread has up to 32 sums.
static __device__ __attribute__((noinline)) float tanh_of(float x) {
    return activate(ACTIVATION_TANH, x);
}

// Both activations are worked out and one is picked, since a branch would hold up the next load.
ON_DEVICE float through_gate(Activation activation, float gate, float x) {
    float relu = activate_backward(ACTIVATION_RELU, gate, x);
    float tanh = activate_backward(ACTIVATION_TANH, gate, x);
    return activation == ACTIVATION_RELU ? relu : tanh;
}

// A lane's sums are in 2M rows, 8 apart, and N pairs of columns, 8 apart.
template <int M, int N> struct Sums {
    float at[M][N][4] = {};
    uint32_t row, column; // of the first, in c

    // Calls visit(sums, offset in c, column) for each run of WIDTH sums that lies inside c.
    template <bool PLAIN, int WIDTH, class Visit>
    IN_THREAD void each(const TileView &c, Visit visit) {
        UNROLL (j, N)
            UNROLL (e, 2 / WIDTH) {
                Location inner = locate<PLAIN>(c.inner, column + j * MMA_N + e);
                UNROLL (i, 2 * M) {
                    Location outer = locate<PLAIN>(c.outer, row + i * (MMA_M / 2));
                    if (is_inside<PLAIN>(c, outer, inner))
                        visit(&at[i / 2][j][i % 2 * 2 + e], outer.offset + inner.offset,
                              column + j * MMA_N + e);
                }
            }
    }

    template <class Function> IN_THREAD void map(Function function) {
        UNROLL (i, M)
            UNROLL (j, N)
                UNROLL (e, 4) at[i][j][e] = function(at[i][j][e]);
    }
};

// All loads come before the first store, so that none waits for another.
template <TilePass PASS, int WIDTH, class S>
ON_DEVICE void finish_tile(const TileProduct &p, S &sums) {
    constexpr bool PLAIN = PASS != TILE_INPUT_GRADIENT;
    uint32_t start = blockIdx.z * p.c.ensemble_stride + blockIdx.y * p.slice_stride;
    Activation activation = p.activation;
    if (PASS == TILE_FORWARD && p.bias) {
        const float *bias = p.bias + (int64_t)blockIdx.z * p.c.inner.count;
        sums.template each<PLAIN, WIDTH>(p.c, [=](float *x, uint32_t, uint32_t column) {
            UNROLL (e, WIDTH) x[e] += bias[column + e];
        });
    }
    if (PASS == TILE_FORWARD && activation == ACTIVATION_RELU)
        sums.map([](float x) { return activate(ACTIVATION_RELU, x); });
    if (PASS == TILE_FORWARD && activation == ACTIVATION_TANH)
        sums.map([](float x) { return tanh_of(x); });
    if (PASS == TILE_INPUT_GRADIENT && p.gate) {
        const float *gates = p.gate;
        sums.template each<PLAIN, WIDTH>(p.c, [=](float *x, uint32_t offset, uint32_t) {
            Floats<WIDTH> gate = *(const Floats<WIDTH> *)(gates + (start + offset));
            UNROLL (e, WIDTH) x[e] = through_gate(activation, gate.at[e], x[e]);
        });
    }
    float *c = p.c.data;
    sums.template each<PLAIN, WIDTH>(p.c, [=](float *x, uint32_t offset, uint32_t) {
        Floats<WIDTH> run;
        UNROLL (e, WIDTH) run.at[e] = x[e];
        *(Floats<WIDTH> *)(c + (start + offset)) = run;
    });
}

// Blocks along x take tiles, along y slices, and along z ensemble members. Four blocks fit an SM,
// which holds each thread to 128 registers.
template <TilePass PASS, int ROWS, int COLUMNS, int WIDTH>
static __global__ void __launch_bounds__(TILE_THREADS, 4)
    multiply_tiles(TileProduct p, Divisor tiles_across) {
    constexpr int WARPS_ACROSS = ROWS > COLUMNS ? 1 : 2, WARPS_DOWN = TILE_WARPS / WARPS_ACROSS;
    constexpr int M = ROWS / WARPS_DOWN / MMA_M, N = COLUMNS / WARPS_ACROSS / MMA_N;
    using A = Panel<ROWS, PASS != TILE_WEIGHT_GRADIENT, false, WIDTH, WARPS_ACROSS == 1>;
    using B =
        Panel<COLUMNS, PASS == TILE_INPUT_GRADIENT, PASS != TILE_INPUT_GRADIENT, WIDTH, false>;
    __shared__ Vector shared_a[A::VECTORS], shared_b[B::VECTORS];

    auto [tile_y, tile_x] = divide(blockIdx.x, tiles_across);
    uint32_t first_row = tile_y * ROWS, first_column = tile_x * COLUMNS;
    uint32_t terms = PASS == TILE_WEIGHT_GRADIENT ? p.a.outer.count : p.a.inner.count;
    uint32_t term = blockIdx.y * p.slice_terms, end = MIN(terms, term + p.slice_terms);
    int warp = threadIdx.x / WARP_LANES, g = threadIdx.x % WARP_LANES / 4, q = threadIdx.x % 4;
    int warp_row = warp / WARPS_ACROSS * M * MMA_M, warp_column = warp % WARPS_ACROSS * N * MMA_N;

    A a;
    B b;
    Sums<M, N> sums;
    ColumnSums<B> column_sums;
    a.begin(p.a, first_row), b.begin(p.b, first_column);
    a.fetch(p.a, term), b.fetch(p.b, term);
#pragma unroll 1
    while (term < end) {
        a.store(shared_a), b.store(shared_b);
        if (PASS == TILE_WEIGHT_GRADIENT) column_sums.add(b);
        __syncthreads();
        term += TILE_TERMS;
        if (term < end) a.fetch(p.a, term), b.fetch(p.b, term);
        UNROLL (step, TILE_TERMS / MMA_K) {
            float of_a[M][4], of_b[N][2];
            int k = step * MMA_K + q;
            UNROLL (i, M)
                UNROLL (e, 4)
                    of_a[i][e] =
                        A::read(shared_a, warp_row + i * MMA_M + g + e % 2 * 8, k + e / 2 * 4);
            UNROLL (j, N)
                UNROLL (e, 2)
                    of_b[j][e] = B::read(shared_b, warp_column + j * MMA_N + g, k + e * 4);
            warp_mma(sums.at, of_a, of_b);
        }
        __syncthreads();
    }

    sums.row = first_row + warp_row + g, sums.column = first_column + warp_column + 2 * q;
    finish_tile<PASS, MIN(WIDTH, 2)>(p, sums);
    if constexpr (PASS == TILE_WEIGHT_GRADIENT)
        if (p.column_sums && tile_y == 0)
            column_sums.write(p.column_sums + blockIdx.y * p.slice_stride + first_column,
                              p.c.inner.count - first_column);
}

// Whether each run of four floats along `inner` is aligned, and wholly inside or outside.
static bool has_vectors(const TileView &view) {
    const Axis &outer = view.outer, &inner = view.inner;
    return vector_width({view.ensemble_stride, inner.last.value, inner.start.offset,
                         inner.steps[0].offset, inner.steps[1].offset, outer.start.offset,
                         outer.steps[0].offset, outer.steps[1].offset, outer.steps[2].offset},
                        {view.data}) > 1;
}

using TileKernel = void (*)(TileProduct, Divisor);

// With single loads, the tall tile's input gradient would need more than 128 registers.
static constexpr int compiled_tile(TilePass pass, int width, int tile) {
    return pass == TILE_INPUT_GRADIENT && width == 1 && tile == TILE_TALL ? TILE_SQUARE : tile;
}

template <TilePass PASS, int WIDTH, int TILE = 0> static TileKernel kernel_for(int tile) {
    if constexpr (TILE + 1 < CUDA_TILE_COUNT)
        if (tile != TILE) return kernel_for<PASS, WIDTH, TILE + 1>(tile);
    constexpr TileShape shape = CUDA_TILES[compiled_tile(PASS, WIDTH, TILE)];
    return multiply_tiles<PASS, shape.rows, shape.columns, WIDTH>;
}

template <int WIDTH> static TileKernel kernel_for(TilePass pass, int tile) {
    if (pass == TILE_FORWARD) return kernel_for<TILE_FORWARD, WIDTH>(tile);
    return pass == TILE_WEIGHT_GRADIENT ? kernel_for<TILE_WEIGHT_GRADIENT, WIDTH>(tile)
                                        : kernel_for<TILE_INPUT_GRADIENT, WIDTH>(tile);
}

void card_launch_tiles(Card *card, const TileProduct &p, int tile) {
    bool vectors = has_vectors(p.a) && has_vectors(p.b) && has_vectors(p.c) &&
                   vector_width({p.slice_stride}, {p.gate}) > 1;
    tile = compiled_tile(p.pass, vectors ? VECTOR_FLOATS : 1, tile);
    TileKernel kernel =
        vectors ? kernel_for<VECTOR_FLOATS>(p.pass, tile) : kernel_for<1>(p.pass, tile);
    int64_t across = ceil_div(p.c.inner.count, CUDA_TILES[tile].columns);
    int64_t down = ceil_div(p.c.outer.count, CUDA_TILES[tile].rows);
    dim3 grid(blocks_for(across * down, 1), p.slices, p.ensemble_size);
    card_ok(card, launch(kernel, grid, TILE_THREADS, card->compute, p, divisor_of(across)),
            "a product on tensor cores");
}
