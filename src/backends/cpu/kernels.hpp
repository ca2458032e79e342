#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/tile.hpp"
#include "core/random.hpp"
#include "graph/ops.hpp"

// Each function runs on the calling thread with the best instruction set.
namespace rectiflow::cpu {

using Tiles = std::span<const Tile>;

/// This and `run_sum` take plain matrices, without places.
void run_mix(const graph::Mix& op, Tiles in, const Tile& out);
/// Copies `count` columns of `from`, starting at `from_col`, to those of `to` starting at `to_col`.
void copy_columns(const Tile& from, std::size_t from_col, const Tile& to, std::size_t to_col, std::size_t count);
/// `accumulate` adds to what `out` holds.
void run_sum(const graph::Sum& op, Tiles in, const Tile& out, bool accumulate);
/// a b + bias a row at a time, for a few rows, where oneDNN's cost per call would be most of the time.
void run_row_product(Tiles in, const Tile& out);
inline constexpr std::size_t kThin = 4;
/// a b or a b' where a has at most `kThin` columns, or a' b into f32 where either has: the ends of a network on
/// low-dimensional data, on which oneDNN would fill only a fraction of each vector.
void run_thin_product(const graph::Product& op, Tiles in, const Tile& out, bool accumulate);
/// Whether `run_product` and `run_winograd` outrun oneDNN, which is at its best with AVX-512.
[[nodiscard]] bool outruns_dnnl();
[[nodiscard]] std::size_t packed_product_bytes(std::size_t inner, std::size_t cols);
void pack_for_product(const Tile& b, bool transposed, float* packed);
/// Any product in f32. `packed` is b from `pack_for_product`, or null.
void run_product(const graph::Product& op, Tiles in, float* packed, const Tile& out, bool accumulate);

/// With one input this is the function, and with two its Jacobian.
void run_map(graph::Function function, Tiles in, const Tile& out);
void run_normalize(const graph::Normalize& op, Tiles in, const Tile& out);
void run_patches(const graph::Patches& op, const Tile& in, const Tile& out);
void run_attention(const graph::Attention& op, Tiles in, const Tile& out);
void run_softmax(const graph::Softmax& op, const Tile& in, const Tile& out);
void run_update(const graph::Update& op, Tiles in, const Tile& out);

/// `random.normal(first + i)` for each i, in f32.
void fill_normal(RandomStream random, std::uint64_t first, std::span<float> out);
/// `first` is the number of the tile's first element in the whole batch.
void fill_mask(const graph::Mask& op, RandomStream random, std::uint64_t first, const Tile& out);
/// Row i of `out` is row `random.below(first + i, table.rows)` of `table`.
void draw_rows(RandomStream random, std::uint64_t first, const Tile& table, const Tile& out);

/// Whether the kernels that dispatch picks can hold values as bf16.
[[nodiscard]] bool has_bf16();

}  // namespace rectiflow::cpu
