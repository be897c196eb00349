// The bytes of a kernel's operands, each counted once, worked out from its arguments. A kernel is
// known by their types, which are complete only where it is launched.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <tuple>
#include <type_traits>

#include "common/compute/layer_norm.h"

struct Finish;
struct PatchFold;
struct Sequence;
struct SliceSums;
struct Sum;
struct SumGroup;
struct ThinPlan;
struct TileProduct;
struct CheckFill;
struct CheckPair;
struct Unfold;

namespace emulator {

// Negative for a kernel that is not known here. Row kernels count as 0, since only they know what
// they read.
template <class... Params> int64_t operand_floats(void **args, dim3 grid) {
    if constexpr (sizeof...(Params) == 0) {
        return -1;
    } else {
        using Types = std::tuple<Params...>;
        using First = std::tuple_element_t<0, Types>;
        const First &k = *static_cast<const First *>(args[0]);
        if constexpr (std::is_same_v<First, Unfold>) {
            int64_t images = k.count / k.patch.value / k.out_width.value / k.out_height.value;
            return k.vector * (images * k.in_height * k.in_line + k.count);
        } else if constexpr (std::is_same_v<First, PatchFold>) {
            int64_t images = k.count / k.channels.value / k.in_width.value / k.in_height.value;
            int64_t patch = (int64_t)k.height * k.width * k.channels.value;
            return k.vector * (images * k.out_height * k.out_width * patch + 2 * (int64_t)k.count);
        } else if constexpr (std::is_same_v<First, TileProduct>) {
            int64_t columns = k.bias || k.column_sums ? k.c.inner.count : 0;
            int64_t c = (k.c.floats * (k.gate ? 2 : 1) + columns) * k.slices;
            return (k.a.floats + k.b.floats + c) * k.ensemble_size;
        } else if constexpr (std::is_same_v<First, SliceSums>) {
            return (k.slices + 1) * (int64_t)k.count;
        } else if constexpr (std::is_same_v<First, CheckFill>) {
            return k.count;
        } else if constexpr (std::is_same_v<First, CheckPair>) {
            return 3 * k.count;
        } else if constexpr (std::is_same_v<First, Finish>) {
            int64_t c = k.count; // read and written
            return k.vector * (2 * c + (k.gate ? c : 0) + (k.bias ? k.columns.value : 0)) * grid.y;
        } else if constexpr (std::is_same_v<First, Sum>) {
            return (k.rows + grid.y) * k.columns;
        } else if constexpr (std::is_same_v<First, SumGroup>) {
            int64_t floats = 0;
            for (int i = 0; i < k.count; i++) floats += (k.sums[i].rows + 1) * k.sums[i].columns;
            return floats;
        } else if constexpr (std::is_same_v<First, Sequence> || std::is_same_v<First, LayerNorm>) {
            return 0; // like the row kernels whose work they do
        } else if constexpr ((std::is_same_v<Params, ThinPlan> || ...)) {
            int64_t m = k.m, n = k.n;
            int64_t finished = sizeof...(Params) == 3 ? (m + 1) * k.k : 0; // finish_with_head
            return finished +
                   ((m + n) * k.k + m * n * (k.gate ? 2 : 1) + (k.bias ? n : 0)) * k.ensemble_size;
        } else {
            return std::is_same_v<Types, std::tuple<First, int, int>> ? 0 : -1;
        }
    }
}

template <class... Params> int64_t operand_bytes(void **args, dim3 grid) {
    return operand_floats<Params...>(args, grid) * (int64_t)sizeof(float);
}

} // namespace emulator
