#include "solvers/stepper.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow {

Stepper::Stepper(VelocityField& field, const Tableau& tableau, std::size_t rows, std::size_t cols)
    : field_(field), tableau_(tableau), state_(rows, cols), times_(rows) {
  slopes_.assign(tableau.stages, state_);
}

void Stepper::evaluate(const FieldPoints& at, Rows<double> slope) {
  field_.velocity(at, slope);
  ++counts_.calls;
  counts_.evaluations += at.x.rows();
}

Rows<const double> Stepper::step(const FieldPoints& start, std::span<const double> to) {
  using State = Rows<const double>;
  const std::size_t rows = start.x.rows();
  const auto slope_at = [&](std::size_t stage, State x) -> State {
    const Rows<double> slope = slopes_[stage].slice(0, rows);
    if (stage == 0) return slope;
    for (std::size_t i = 0; i < rows; ++i) times_[i] = stage_time(tableau_, stage, start.t[i], to[i]);
    evaluate({x, {times_.data(), rows}, start.origin}, slope);
    return slope;
  };
  const auto combine = [&](State x, std::span<const double> weights, std::span<const State> slopes) -> State {
    constexpr std::size_t kCachedNumbers = 1024;
    const std::size_t block = 1 + kCachedNumbers / x.cols();
    for (std::size_t first = 0; first < rows; first += block) {
      const std::size_t count = std::min(block, rows - first);
      weighted_sum(weights, slopes, first, state_.slice(first, count));
      for (std::size_t i = first; i < first + count; ++i) {
        const double length = to[i] - start.t[i];
        for (std::size_t j = 0; j < x.cols(); ++j) state_(i, j) = x(i, j) + length * state_(i, j);
      }
    }
    return state_.slice(0, rows);
  };
  return runge_kutta_step(tableau_, start.x, slope_at, combine);
}

void weighted_sum(std::span<const double> weights, std::span<const Rows<const double>> slopes, std::size_t first,
                  Rows<double> sum) {
  const std::span<double> out = sum.flat();
  std::fill(out.begin(), out.end(), 0.0);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const double weight = weights[k];
    if (weight == 0) continue;
    const double* const slope = slopes[k].row(first).data();
    for (std::size_t e = 0; e < out.size(); ++e) out[e] += weight * slope[e];
  }
}

std::size_t first_non_finite_row(Rows<const double> x) {
  const std::span<const double> values = x.flat();
  const auto found = std::find_if(values.begin(), values.end(), [](double value) { return !std::isfinite(value); });
  return static_cast<std::size_t>(found - values.begin()) / x.cols();
}

}  // namespace rectiflow
