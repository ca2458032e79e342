#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "rectiflow/solver.hpp"

namespace rectiflow {

/// An explicit Runge-Kutta method. Some coefficients are zero.
struct Tableau {
  static constexpr std::size_t kMostStages = 6;
  using Weights = std::array<double, kMostStages>;

  std::size_t stages = 0;
  /// Each stage's time, as a share of the step.
  Weights nodes = {};
  /// Row i weights the slopes that lead to stage i.
  std::array<Weights, kMostStages> coupling = {};
  Weights weights = {};
};

inline constexpr Tableau kEuler{1, {0}, {}, {1}};
inline constexpr Tableau kMidpoint{2, {0, 0.5}, {{{}, {0.5}}}, {0, 1}};
inline constexpr Tableau kHeun{2, {0, 1}, {{{}, {1}}}, {0.5, 0.5}};
inline constexpr Tableau kRk4{
    4, {0, 0.5, 0.5, 1}, {{{}, {0.5}, {0, 0.5}, {0, 0, 1}}}, {1. / 6, 1. / 3, 1. / 3, 1. / 6}};
inline constexpr Tableau kDormandPrince{6,
                                        {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1},
                                        {{{},
                                          {1. / 5},
                                          {3. / 40, 9. / 40},
                                          {44. / 45, -56. / 15, 32. / 9},
                                          {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
                                          {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656}}},
                                        {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}};
/// Fifth order less fourth order. The seventh slope is taken at the step's result, and so is the next step's first.
inline constexpr std::array<double, 7> kDormandPrinceError{71. / 57600,      0,         -71. / 16695, 71. / 1920,
                                                           -17253. / 339200, 22. / 525, -1. / 40};

/// Whether a solve is nothing but `runge_kutta_step` over `time_grid`, and so can be unrolled.
[[nodiscard]] constexpr bool is_fixed_step(Method method) {
  return method != Method::dopri5 && method != Method::stochastic;
}

[[nodiscard]] inline const Tableau& tableau_of(Method method) {
  switch (method) {
    case Method::euler: return kEuler;
    case Method::midpoint: return kMidpoint;
    case Method::heun: return kHeun;
    case Method::rk4: return kRk4;
    case Method::dopri5: return kDormandPrince;
    default:
      fail("the stochastic sampler is not a Runge-Kutta method.\n  Choose euler, midpoint, heun, rk4 or dopri5.");
  }
}

/// The time of a stage in the step from `from` to `to`. It is exact at both ends, and the inner nodes lie far enough
/// from them that rounding cannot leave the step.
[[nodiscard]] constexpr double stage_time(const Tableau& tableau, std::size_t stage, double from, double to) {
  const double node = tableau.nodes[stage];
  return node == 1 ? to : from + node * (to - from);
}

/// One step, on numbers or on graph values alike. `evaluate(stage, state)` gives the slope at that stage's time, and
/// `combine(x, weights, slopes)` gives x + h * sum(weights[i] * slopes[i]) for the step's signed length h.
template <class State, class Evaluate, class Combine>
[[nodiscard]] State runge_kutta_step(const Tableau& tableau, const State& x, const Evaluate& evaluate,
                                     const Combine& combine) {
  std::vector<State> slopes;
  slopes.reserve(tableau.stages);
  const auto advanced = [&](const Tableau::Weights& weights) -> State {
    return combine(x, std::span<const double>(weights.data(), slopes.size()), std::span<const State>(slopes));
  };
  slopes.push_back(evaluate(std::size_t{0}, x));
  for (std::size_t stage = 1; stage < tableau.stages; ++stage) {
    slopes.push_back(evaluate(stage, advanced(tableau.coupling[stage])));
  }
  return advanced(tableau.weights);
}

}  // namespace rectiflow
