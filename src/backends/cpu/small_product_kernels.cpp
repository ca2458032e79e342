#include "backends/cpu/kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/small_product_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

using cpu::Tile;
using cpu::Tiles;

/// `kVectors` vectors of one row of a b + bias, with `kSplits` independent sums over the inner index.
template <std::size_t kVectors, std::size_t kSplits, class Run, class In, class Out>
HWY_INLINE void row_product_block(Run run, const In* a, const In* b, std::size_t inner, std::size_t stride,
                                  const float* bias, Out* out) {
  Real sums[kSplits][kVectors];
  for (auto& split : sums) {
    for (Real& sum : split) sum = real(0);
  }
  const auto add = [&](std::size_t split, std::size_t k) HWY_ATTR {
    const Real x = broadcast(a + k);
    for (std::size_t v = 0; v < kVectors; ++v) {
      sums[split][v] = multiply_add(x, load(run, b + k * stride + v * kLanes), sums[split][v]);
    }
  };
  std::size_t k = 0;
  for (; k + kSplits <= inner; k += kSplits) {
    for (std::size_t split = 0; split < kSplits; ++split) add(split, k + split);
  }
  for (; k < inner; ++k) add(0, k);
  for (std::size_t v = 0; v < kVectors; ++v) {
    Real sum = bias != nullptr ? load(run, bias + v * kLanes) : real(0);
    for (const auto& split : sums) sum += split[v];
    store(run, sum, out + v * kLanes);
  }
}

void row_product_kernel(Tiles in, const Tile& out) {
  const std::size_t inner = in[0].cols;
  const std::size_t cols = out.cols;
  const auto bias_at = [&](std::size_t j) { return in.size() == 3 ? in[2].floats() + j : nullptr; };
  with_types(
      [&](auto* a, auto* to) HWY_ATTR {
        const auto* b = reinterpret_cast<decltype(a)>(in[1].data);
        for (std::size_t row = 0; row < out.rows; ++row, a += inner, to += cols) {
          std::size_t j = 0;
          for (; j + 4 * kLanes <= cols; j += 4 * kLanes) {
            row_product_block<4, 2>(Whole{}, a, b + j, inner, cols, bias_at(j), to + j);
          }
          for_each_vector(cols - j, [&](std::size_t i, auto run) HWY_ATTR {
            row_product_block<1, 4>(run, a, b + j + i, inner, cols, bias_at(j + i), to + j + i);
          });
        }
      },
      in[0], out);
}

/// Calls `body` with `count`, from 1 to `kThin`, as a constant.
template <std::size_t kCount = 1, class Body>
HWY_INLINE void with_thin_count(std::size_t count, const Body& body) {
  if (count == kCount) return body(std::integral_constant<std::size_t, kCount>());
  if constexpr (kCount < cpu::kThin) with_thin_count<kCount + 1>(count, body);
}

/// a b + bias where a has few columns. Those few rows of b stay in registers while the rows of a stream past.
[[gnu::flatten]] void thin_inner_product(const graph::Product& op, Tiles in, const Tile& out) {
  const std::size_t rows = in[0].rows;
  const auto spread = [&](auto* a, auto* to) HWY_ATTR {
    const auto* b = reinterpret_cast<decltype(a)>(in[1].data);
    with_thin_count(in[0].cols, [&, cols = out.cols](auto inner) HWY_ATTR {
      for_each_vector(cols, [&](std::size_t j, auto run) HWY_ATTR {
        Real weights[cpu::kThin];
        for (std::size_t k = 0; k < inner; ++k) {
          std::remove_pointer_t<decltype(a)> row[kLanes] = {};
          for (std::size_t lane = 0; lane < std::min(kLanes, cols - j); ++lane) {
            row[lane] = b[op.transpose_b ? (j + lane) * inner + k : k * cols + j + lane];
          }
          weights[k] = load(Whole{}, row);
        }
        const Real bias = in.size() == 3 ? load(run, in[2].floats() + j) : real(0);
        for (std::size_t i = 0; i < rows; ++i) {
          Real sum = bias;
          for (std::size_t k = 0; k < inner; ++k) sum = multiply_add(broadcast(a + i * inner + k), weights[k], sum);
          store(run, sum, to + i * cols + j);
        }
      });
    });
  };
  with_types(spread, in[0], out);
}

/// a' b where either has few columns. The sums stay in registers while the rows stream past.
[[gnu::flatten]] void thin_outer_product(Tiles in, const Tile& out, bool accumulate) {
  const std::size_t rows = in[0].rows;
  const bool a_is_thin = in[0].cols <= cpu::kThin;
  const std::size_t cols = in[a_is_thin ? 1 : 0].cols;
  const auto gather = [&](auto* thin) HWY_ATTR {
    const auto* wide = reinterpret_cast<decltype(thin)>(in[a_is_thin ? 1 : 0].data);
    with_thin_count(in[a_is_thin ? 0 : 1].cols, [&](auto count) HWY_ATTR {
      for_each_vector(cols, [&](std::size_t j, auto run) HWY_ATTR {
        Real sums[2][cpu::kThin];
        for (std::size_t k = 0; k < count; ++k) sums[0][k] = sums[1][k] = real(0);
        const auto add = [&](std::size_t split, std::size_t i) HWY_ATTR {
          const Real value = load(run, wide + i * cols + j);
          for (std::size_t k = 0; k < count; ++k)
            sums[split][k] = multiply_add(broadcast(thin + i * count + k), value, sums[split][k]);
        };
        for (std::size_t i = 0; i + 1 < rows; i += 2) add(0, i), add(1, i + 1);
        if (rows % 2 == 1) add(0, rows - 1);
        for (std::size_t k = 0; k < count; ++k) {
          float totals[kLanes];
          store(Whole{}, sums[0][k] + sums[1][k], totals);
          for (std::size_t lane = 0; lane < std::min(kLanes, cols - j); ++lane) {
            float& to = out.floats()[a_is_thin ? k * cols + j + lane : (j + lane) * count + k];
            to = totals[lane] + (accumulate ? to : 0);
          }
        }
      });
    });
  };
  with_types(gather, in[a_is_thin ? 0 : 1]);
}

void thin_product_kernel(const graph::Product& op, Tiles in, const Tile& out, bool accumulate) {
  op.transpose_a ? thin_outer_product(in, out, accumulate) : thin_inner_product(op, in, out);
}

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(row_product_kernel);
HWY_EXPORT(thin_product_kernel);

void cpu::run_row_product(Tiles in, const Tile& out) { HWY_DYNAMIC_DISPATCH(row_product_kernel)(in, out); }

void cpu::run_thin_product(const graph::Product& op, Tiles in, const Tile& out, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(thin_product_kernel)(op, in, out, accumulate);
}

}  // namespace rectiflow
#endif
