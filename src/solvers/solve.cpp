#include <cmath>

#include "core/fail.hpp"
#include "rectiflow/solver.hpp"
#include "solvers/methods.hpp"
#include "solvers/stepper.hpp"

namespace rectiflow {
namespace {

void check_step_control(const SolveOptions& options) {
  constexpr double kTightest = 1e-14;
  const double relative = options.relative_tolerance;
  const double absolute = options.absolute_tolerance;
  if (!(relative >= 0 && relative < 1 && absolute >= kTightest && std::isfinite(absolute))) {
    fail(
        "solver: the tolerances are {} (relative) and {} (absolute).\n  Give a relative one from 0 to below 1, and a "
        "finite absolute one of at least {}.",
        relative, absolute, kTightest);
  }
  if (!options.grid.empty() || options.spacing != Spacing::uniform) {
    fail("solver: dopri5 chooses its own steps, so it takes no grid.\n  Leave the grid out, or choose rk4.");
  }
}

void check_noise(const SolveOptions& options) {
  if (!options.score) fail("solver: the stochastic sampler needs the score.\n  Set `score` from `score_weights`.");
  if (!std::isfinite(options.noise) || options.noise < 0) {
    fail("solver: the noise strength is {}.\n  Give a finite number, zero or more.", options.noise);
  }
}

}  // namespace

void check_problem(const VelocityField& field, Rows<const double> x, const SolveOptions& options) {
  if (x.cols() == 0 || x.cols() != field.dimension()) {
    fail(
        "solver: the rows have {} columns and the field has {}.\n  Give rows of the field's width, which must be at "
        "least 1.",
        x.cols(), field.dimension());
  }
  check_times(options);
  if (options.method == Method::dopri5) check_step_control(options);
  if (options.method == Method::stochastic) check_noise(options);
  if (const std::size_t row = first_non_finite_row(x); row < x.rows()) {
    fail("solver: row {} is not finite at the start, t = {}.\n  Fix or remove it.", options.first_row + row,
         options.from);
  }
}

SolveCounts integrate(VelocityField& field, Rows<double> x, std::size_t coordinates, const SolveOptions& options) {
  if (x.rows() == 0) return {};
  return options.method == Method::dopri5 ? integrate_adaptively(field, x, coordinates, options)
                                          : integrate_on_grid(field, x, options);
}

SolveCounts solve(VelocityField& field, Rows<double> x, const SolveOptions& options) {
  check_problem(field, x, options);
  return integrate(field, x, x.cols(), options);
}

}  // namespace rectiflow
