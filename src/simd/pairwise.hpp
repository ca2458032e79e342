#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "core/aligned.hpp"
#include "core/blocks.hpp"
#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// How many points of one side the pairwise kernel takes at once, one in each vector lane.
inline constexpr std::size_t kPanelWidth = 64;

/// Points regrouped as panels of shape (dimension, kPanelWidth). The last panel is padded with zeros.
class Panels {
 public:
  /// Allocates only to grow.
  void assign(Rows<const float> points);

  [[nodiscard]] std::size_t size() const { return divide_up(points_, kPanelWidth); }
  [[nodiscard]] std::size_t points_in(std::size_t panel) const {
    return std::min(kPanelWidth, points_ - panel * kPanelWidth);
  }
  const float* operator[](std::size_t panel) const { return values_.data() + panel * dimension_ * kPanelWidth; }

 private:
  AlignedVector<float> values_;
  std::size_t points_ = 0;
  std::size_t dimension_ = 0;
};

/// out(i, j) = |rows_i - columns_j|^2. `out` is as wide as the panels, padding included.
void squared_distances(Rows<const float> rows, const Panels& columns, Rows<float> out);

/// One pair in f64, over the length of `a`.
[[nodiscard]] inline double dot_product(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

[[nodiscard]] inline double squared_distance(std::span<const double> a, std::span<const double> b) {
  const auto square = [](double x, double y) { return (x - y) * (x - y); };
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(), square);
}

/// A point amid the rows, to subtract before rounding to f32: the median of each column over a few rows.
/// Unlike a mean, it ignores outliers and leaves whole numbers whole. Needs at least one row.
[[nodiscard]] std::vector<double> central_point(MatrixView points);

/// Refuses sets that are empty, differ in dimension or have more than `most_rows`.
void require_comparable(MatrixView first, std::string_view first_name, MatrixView second, std::string_view second_name,
                        std::size_t most_rows);

}  // namespace rectiflow
