#pragma once

#include <cmath>

#include "rectiflow/dual.hpp"

namespace rectiflow {

/// A zero of `function` (Dual to Dual), which is negative at `low` and positive at `high`, to full precision.
/// Takes Newton's step while that stays in the bracket and keeps shrinking, and bisects otherwise.
template <class Function>
[[nodiscard]] double find_root(const Function& function, double low, double high) {
  constexpr int kMostSteps = 200;
  constexpr double kConverged = 1e-15;
  double x = (low + high) / 2;
  double last_move = high - low;
  for (int step = 0; step < kMostSteps && low < x && x < high; ++step) {
    const Dual y = function(Dual::variable(x));
    if (y.value == 0) break;
    (y.value < 0 ? low : high) = x;
    const double newton = x - y.value / y.derivative;
    const double move = std::abs(newton - x);
    if (isfinite(y) && move <= kConverged * std::abs(x)) return newton;
    const double next = low < newton && newton < high && move < last_move / 2 ? newton : (low + high) / 2;
    last_move = std::abs(next - x);
    x = next;
  }
  return x;
}

}  // namespace rectiflow
