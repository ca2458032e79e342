#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "core/matrix_buffer.hpp"
#include "core/team.hpp"
#include "rectiflow/exact_field.hpp"

namespace rectiflow {

/// The rows of an exact field as sufficient statistics. With ends y and x0 centred, and m = b y + a x0, the logit
/// -|x - m|^2 / (2 s^2) is, up to a term in x alone, linear in (y, x0, y.y, y.x0, x0.x0). The posterior mean of the
/// same numbers gives velocity, score and divergence. So the field is attention, with one table as keys and as values.
/// Without listed pairs there is one end, and the statistics are (y, y.y).
struct StatisticsTable {
  /// Few enough rows that their logits against a panel of points stay in the first cache.
  static constexpr std::size_t kTileRows = 96;

  /// `end_rows` is the data, then any listed source.
  StatisticsTable(std::span<const MatrixView> end_rows, FieldPrecision precision, Team& team);

  [[nodiscard]] std::size_t coordinates() const { return ends * dimension; }
  [[nodiscard]] std::size_t width() const { return coordinates() + products.cols(); }
  [[nodiscard]] std::size_t tiles() const { return reach.size(); }
  [[nodiscard]] bool is_narrow() const { return narrow.rows() > 0; }
  [[nodiscard]] double at(std::size_t row, std::size_t k) const { return is_narrow() ? narrow(row, k) : wide(row, k); }

  std::size_t rows;
  std::size_t dimension;
  std::size_t ends;
  /// What was subtracted from the coordinates.
  std::vector<double> centre;
  /// Shaped (rows, width). Only the one that the precision names is there.
  Rows<float> narrow;
  Rows<double> wide;
  MatrixBuffer<float> narrow_storage;
  MatrixBuffer<double> wide_storage;
  /// The last statistics again, free of rounding to f32.
  Rows<double> products;
  MatrixBuffer<double> product_storage;
  /// The largest norm of each end within each tile.
  std::vector<std::array<float, 2>> reach;
  double largest_square = 0;
};

/// A point at its time, as the table sees it.
struct TableQuery {
  /// Less the mean of a component at the table's centre.
  const double* x;
  /// Of each end in the mean.
  std::array<double, 2> weights;
  /// 1 / (2 s^2).
  double sharpness;
};

/// A streaming softmax: sums of exp(logit - peak) times 1 and times each statistic, stored as (peak, total, sums).
class SoftmaxSums {
 public:
  static constexpr std::size_t kHeader = 2;

  explicit SoftmaxSums(std::span<double> storage) : storage_(storage) {}

  [[nodiscard]] double& peak() const { return storage_[0]; }
  [[nodiscard]] double& total() const { return storage_[1]; }
  [[nodiscard]] std::span<double> sums() const { return storage_.subspan(kHeader); }

  void clear() const {
    std::fill(storage_.begin(), storage_.end(), 0.0);
    peak() = -HUGE_VAL;
  }
  /// The weight with which to add a term. A new peak rescales what is there.
  [[nodiscard]] double weight_of(double logit) const {
    constexpr double kNegligible = -70;
    if (logit <= peak()) return logit - peak() > kNegligible ? std::exp(logit - peak()) : 0;
    const double decay = std::exp(peak() - logit);
    for (double& sum : storage_.subspan(1)) sum *= decay;
    peak() = logit;
    return 1;
  }

 private:
  std::span<double> storage_;
};

}  // namespace rectiflow
