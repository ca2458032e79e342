#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rectiflow/matrix.hpp"

// Distances between two sets of points, one point a row. `threads` = 0 means every core, and no result depends on it.
// Memory grows with the rows, except for `wasserstein`. A number that is not finite is refused by row.
namespace rectiflow {

/// The most rows in a set for `squared_mmd`, whose time grows with their square.
inline constexpr std::size_t kMostMmdRows = 1'000'000;
/// The most rows in a set for the other metrics, `wasserstein` apart.
inline constexpr std::size_t kMostMetricRows = 1'000'000'000;

struct WassersteinOptions {
  /// 1 or 2.
  int power = 2;
  std::size_t threads = 0;
};

/// The exact W1 or W2. In more than one dimension the sizes must be equal, or one a multiple of the other, and at most
/// `kMostCoupledRows`.
[[nodiscard]] double wasserstein(MatrixView first, MatrixView second, const WassersteinOptions& options = {});

struct SlicedOptions {
  /// 1 or 2.
  int power = 2;
  std::size_t directions = 128;
  std::uint64_t seed = 0;
  std::size_t threads = 0;
};

/// The power mean, over random directions, of the exact distance between the projections. Sizes may differ.
[[nodiscard]] double sliced_wasserstein(MatrixView first, MatrixView second, const SlicedOptions& options = {});

/// The unbiased estimate of MMD^2 under exp(-|x - y|^2 / (2 bandwidth^2)). It can be negative. Needs two rows a set.
[[nodiscard]] double squared_mmd(MatrixView first, MatrixView second, double bandwidth, std::size_t threads = 0);

/// A bandwidth for `squared_mmd`: the median distance between distinct points, among up to 512 evenly spaced rows of
/// each set. It is 1 if those are all equal.
[[nodiscard]] double median_distance(MatrixView first, MatrixView second);

struct Neighbour {
  std::size_t row = 0;
  double distance = 0;
};

/// The row of `data` nearest to each query; the first one, among equals. The search is in f32 on centred points, and
/// the distance to the row that it finds is computed in f64.
[[nodiscard]] std::vector<Neighbour> nearest_rows(MatrixView queries, MatrixView data, std::size_t threads = 0);

}  // namespace rectiflow
