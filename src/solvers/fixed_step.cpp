#include <algorithm>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "solvers/diffusion.hpp"
#include "solvers/methods.hpp"
#include "solvers/stepper.hpp"

namespace rectiflow {

SolveCounts integrate_on_grid(VelocityField& field, Rows<double> x, const SolveOptions& options) {
  const std::vector<double> grid = time_grid(options);
  std::optional<Diffusion> diffusion;
  if (options.method == Method::stochastic) diffusion.emplace(field, options);
  Stepper stepper(diffusion ? *diffusion : field, diffusion ? kMidpoint : tableau_of(options.method), x.rows(),
                  x.cols());

  std::size_t shown = 0;
  const auto arrive = [&](double t) {
    const auto requested = [&] { return shown < options.times.size() && options.times[shown] == t; };
    if (diffusion && (requested() || t == options.to)) diffusion->settle(x);
    for (; requested(); ++shown) {
      if (options.on_time) options.on_time(shown, x);
    }
  };

  std::vector<double> from;
  std::vector<double> to;
  arrive(grid.front());
  for (std::size_t node = 1; node < grid.size(); ++node) {
    from.assign(x.rows(), grid[node - 1]);
    to.assign(x.rows(), grid[node]);
    if (diffusion) diffusion->begin_step(x, grid[node - 1], grid[node]);
    stepper.evaluate({x, from}, stepper.first_slope(x.rows()));
    const Rows<const double> moved = stepper.step({x, from}, to);
    if (const std::size_t row = first_non_finite_row(moved); row < x.rows()) {
      fail<Error>(
          "solver: row {} stopped being finite in the step from t = {} to {}.\n  Take more steps, or stop "
          "short of where the field is singular.",
          options.first_row + row, grid[node - 1], grid[node]);
    }
    std::copy_n(moved.data(), moved.size(), x.data());
    arrive(grid[node]);
  }
  return stepper.counts();
}

}  // namespace rectiflow
