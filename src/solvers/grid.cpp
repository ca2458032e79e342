#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "core/fail.hpp"
#include "solvers/methods.hpp"

namespace rectiflow {
namespace {

void check_inside(const SolveOptions& options, const std::vector<double>& times, std::string_view what) {
  for (const double t : times) {
    if (!(t >= std::min(options.from, options.to) && t <= std::max(options.from, options.to))) {
      fail("solver: the {} {} is outside the interval.\n  Keep it from {} to {}.", what, t, options.from, options.to);
    }
  }
}

std::vector<double> spaced_times(const SolveOptions& options) {
  constexpr std::size_t kMostSteps = 1'000'000;
  if (options.steps == 0 || options.steps > kMostSteps) {
    fail("solver: {} steps were asked for.\n  Give from 1 to {}.", options.steps, kMostSteps);
  }
  std::vector<double> times;
  times.reserve(options.steps + 1 + options.times.size());
  for (std::size_t i = 1; i < options.steps; ++i) {
    double share = static_cast<double>(i) / static_cast<double>(options.steps);
    if (options.spacing == Spacing::cosine) share = (1 - std::cos(std::numbers::pi * share)) / 2;
    times.push_back(std::lerp(options.from, options.to, share));
  }
  return times;
}

const std::vector<double>& listed_times(const SolveOptions& options) {
  const std::vector<double>& grid = options.grid;
  check_inside(options, grid, "grid time");
  if (!std::is_sorted(grid.begin(), grid.end()) && !std::is_sorted(grid.rbegin(), grid.rend())) {
    fail("solver: the grid's times are out of order.\n  List them rising or falling.");
  }
  return grid;
}

}  // namespace

void check_times(const SolveOptions& options) {
  if (!std::isfinite(options.to - options.from)) {
    fail("solver: the interval is from {} to {}.\n  Give finite times.", options.from, options.to);
  }
  const std::vector<double>& times = options.times;
  check_inside(options, times, "requested time");
  if (!(options.from < options.to ? std::is_sorted(times.begin(), times.end())
                                  : std::is_sorted(times.rbegin(), times.rend()))) {
    fail("solver: the requested times are out of order.\n  List them from {} to {}.", options.from, options.to);
  }
}

std::vector<double> time_grid(const SolveOptions& options) {
  check_times(options);
  std::vector<double> exact = options.times;
  exact.insert(exact.end(), {options.from, options.to});
  std::sort(exact.begin(), exact.end());

  // A node that only rounding parts from an exact time gives way to it, rather than costing a step of no length.
  const double rounding = 1e-12 * std::abs(options.to - options.from);
  std::vector<double> grid = options.grid.empty() ? spaced_times(options) : listed_times(options);
  std::erase_if(grid, [&](double t) {
    const auto nearest = std::lower_bound(exact.begin(), exact.end(), t - rounding);
    return nearest != exact.end() && *nearest <= t + rounding;
  });
  grid.insert(grid.end(), exact.begin(), exact.end());
  std::sort(grid.begin(), grid.end());
  grid.erase(std::unique(grid.begin(), grid.end()), grid.end());
  if (options.to < options.from) std::reverse(grid.begin(), grid.end());
  return grid;
}

}  // namespace rectiflow
