#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "rectiflow/matrix.hpp"
#include "rectiflow/score_weights.hpp"
#include "rectiflow/velocity_field.hpp"

namespace rectiflow {

enum class Method {
  euler,
  midpoint,
  heun,
  rk4,
  /// Dormand-Prince 5(4), with step control for each row.
  dopri5,
  /// dx = (v + g^2 score / 2) dt + g dW, which has the marginals of dx = v dt. Weak order 2, two evaluations a step.
  stochastic,
};

enum class Spacing {
  uniform,
  /// Short steps at both ends, for fields that change quickly there.
  cosine,
};

struct SolveOptions {
  /// `to` may lie before `from`. The field is never evaluated outside them.
  double from = 0;
  double to = 1;
  Method method = Method::midpoint;

  /// Every method but dopri5: the number of steps, at most a million, and how they are spaced.
  std::size_t steps = 32;
  Spacing spacing = Spacing::uniform;
  /// Or the times to step through, in either order. `from` and `to` are added if they are missing.
  std::vector<double> grid = {};

  /// dopri5: a step's error, in root mean square over a row, is kept below absolute + relative |x|.
  double relative_tolerance = 1e-5;
  double absolute_tolerance = 1e-5;
  /// dopri5: the most steps, rejected ones included, that a row may take to reach the next requested time or the end.
  std::size_t step_limit = 10'000;

  /// stochastic: g = noise * spread. `score` is asked only for times strictly between `from` and `to`.
  std::function<ScoreWeights(double t)> score = {};
  double noise = 1;

  /// Times to land on exactly, in the order of travel; they may include the ends. At `times[index]`, `on_time` is
  /// shown all the rows.
  std::vector<double> times = {};
  std::function<void(std::size_t index, Rows<const double> x)> on_time = {};

  /// Random numbers depend on the seed, the step and `first_row + i` alone, so a job may be solved in chunks.
  /// Messages count rows the same way. `FieldPoints::origin` does not: it is the row's index in `x`.
  std::uint64_t seed = 0;
  std::size_t first_row = 0;
};

struct SolveCounts {
  /// Calls of the field, which is the count for the slowest row.
  std::size_t calls = 0;
  /// Evaluations summed over rows.
  std::size_t evaluations = 0;
};

/// The times that a fixed-step method visits, from `from` to `to`, with every requested time among them.
[[nodiscard]] std::vector<double> time_grid(const SolveOptions& options);

/// Moves each row of `x` along the field. No row's result depends on another's. Scratch space is about ten times `x`.
SolveCounts solve(VelocityField& field, Rows<double> x, const SolveOptions& options = {});

/// The exact trace takes a pass for each dimension, and Hutchinson's estimate one for each probe.
inline constexpr std::size_t kMostExactDimensions = 32;

enum class Trace {
  /// Exact up to `kMostExactDimensions`, and Hutchinson's estimate above.
  automatic,
  exact,
  hutchinson,
};

struct TraceOptions {
  Trace trace = Trace::automatic;
  /// Hutchinson: random sign vectors for each row, fixed along its trajectory. From 2 to 4,096.
  std::size_t probes = 8;
};

struct DensityChange {
  /// For each row, log p_to(x_to) - log p_from(x_from), which is minus the integral of div v.
  std::vector<double> change;
  /// For each row, from the scatter of its probes. Zero for the exact trace.
  std::vector<double> standard_error;
  bool exact = true;
  SolveCounts counts;
};

/// As `solve`, with any method but the stochastic one, and follows each row's log-density on the way.
[[nodiscard]] DensityChange solve_with_density(VelocityField& field, Rows<double> x, const SolveOptions& options,
                                               const TraceOptions& trace = {});

/// Means over rows. With T = |to - from|, path_energy = transport_cost / T + straightness_error.
struct FlowGeometry {
  /// The integral of |v|^2.
  double path_energy = 0;
  /// |x_to - x_from|^2.
  double transport_cost = 0;
  /// The integral of |v - its mean over the trajectory|^2: zero when one Euler step is exact.
  double straightness_error = 0;
};

/// Measures the trajectories that leave `start`, with any method but the stochastic one.
[[nodiscard]] FlowGeometry flow_geometry(VelocityField& field, Rows<const double> start, const SolveOptions& options);

}  // namespace rectiflow
