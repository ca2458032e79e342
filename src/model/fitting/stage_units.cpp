#include "model/fitting/stage_units.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow {
namespace {

/// A set of too few rows gets no spread, like a constant column.
Encoding own_units(const MatrixView& set) {
  constexpr std::size_t kRowsForASpread = 8;
  Encoding units = fit_encoding({&set, 1}, false);
  if (set.rows() >= kRowsForASpread) return bend_tails(units, {&set, 1});
  std::fill(units.scale.begin(), units.scale.end(), 0);
  return units;
}

class GeometricMean {
 public:
  /// Zeros are passed over.
  void add(double value) {
    if (value == 0) return;
    logarithms_ += std::log(value);
    ++count_;
  }
  [[nodiscard]] double value_or(double none) const { return count_ == 0 ? none : std::exp(logarithms_ / count_); }

 private:
  double logarithms_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

std::vector<Stage> fit_stages(const Encoding& shared, std::span<const MatrixView> sets) {
  constexpr double kMostMisfit = 3;
  std::vector<Stage> stages;
  std::vector<GeometricMean> of_columns(shared.columns());
  for (const MatrixView& set : sets) {
    const Encoding& own = stages.emplace_back(Stage{own_units(set)}).units;
    for (std::size_t j = 0; j < own.columns(); ++j) of_columns[j].add(own.scale[j]);
  }
  for (auto& [units, size] : stages) {
    GeometricMean of_stage;
    for (std::size_t j = 0; j < units.columns(); ++j) of_stage.add(units.scale[j] / of_columns[j].value_or(1));
    size = of_stage.value_or(1);
    for (std::size_t j = 0; j < units.columns(); ++j) {
      const double in_proportion = size * of_columns[j].value_or(shared.scale[j]);
      double& scale = units.scale[j];
      const bool fits = scale < kMostMisfit * in_proportion && in_proportion < kMostMisfit * scale;
      if (scale == 0 || (fits && units.bend_of(j) == 0)) scale = in_proportion;
    }
  }
  return stages;
}

std::vector<Stage> centre_stages(const Encoding& shared, std::span<const MatrixView> sets, double sigma) {
  std::vector<Stage> stages;
  double spread = 0;
  for (const MatrixView& set : sets) {
    for (const double own : stages.emplace_back(Stage{fit_encoding({&set, 1}, false)}).units.scale) {
      spread = std::hypot(spread, own / std::sqrt(shared.dimension() * sets.size()));
    }
  }
  for (Stage& stage : stages) {
    std::transform(shared.scale.begin(), shared.scale.end(), stage.units.scale.begin(),
                   [&](double scale) { return scale == 0 ? 0 : std::max(spread, sigma); });
  }
  return stages;
}

}  // namespace rectiflow
