#include "model/sampling/solver_choice.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

constexpr std::size_t kDefaultSteps = 32;
constexpr std::size_t kDefaultStochasticSteps = 64;
constexpr std::size_t kMostFrames = 100'000;

void refuse_unused(bool unused, const char* option, const char* use) {
  if (unused) fail("--{} applies only to {}.\n  Leave it out.", option, use);
}

}  // namespace

SolveOptions chosen_solver(const SampleOptions& options, bool with_density) {
  const bool adaptive = options.tolerance || (with_density && !options.steps && !options.grid);
  SolveOptions solve{.method = options.solver.value_or(adaptive ? Method::dopri5 : Method::midpoint)};
  const bool stochastic = solve.method == Method::stochastic;
  const Grid grid = options.grid.value_or(Grid{});
  refuse_unused(solve.method == Method::dopri5 && options.steps, "steps",
                "fixed-step solvers; dopri5 takes --tolerance");
  refuse_unused(solve.method == Method::dopri5 && options.grid, "grid", "fixed-step solvers; dopri5 takes --tolerance");
  refuse_unused(!grid.times.empty() && options.steps, "steps", "a grid whose times are not listed");
  refuse_unused(solve.method != Method::dopri5 && options.tolerance, "tolerance", "--solver dopri5");
  refuse_unused(!stochastic && options.noise, "noise", "--solver stochastic");
  refuse_unused(!with_density && options.trace, "trace", "log-densities");
  refuse_unused(options.probes && (!with_density || options.trace == Trace::exact), "probes",
                "Hutchinson's estimate of a log-density");
  if (stochastic && with_density) fail("a stochastic path has no log-density to follow.\n  Use another solver.");

  solve.steps = options.steps.value_or(stochastic ? kDefaultStochasticSteps : kDefaultSteps);
  solve.spacing = grid.spacing;
  solve.grid = grid.times;
  solve.relative_tolerance = solve.absolute_tolerance = options.tolerance.value_or(solve.relative_tolerance);
  solve.noise = options.noise.value_or(solve.noise);
  solve.seed = options.seed;
  return solve;
}

TraceOptions chosen_trace(const SampleOptions& options, std::size_t dimension) {
  TraceOptions trace{options.trace.value_or(Trace::automatic)};
  trace.probes = options.probes.value_or(trace.probes);
  if (trace.trace == Trace::automatic) {
    trace.trace = dimension <= kMostExactDimensions && !options.probes ? Trace::exact : Trace::hutchinson;
  }
  return trace;
}

std::vector<double> frame_times(double from, double to, std::size_t frames) {
  if (frames < 2 || frames > kMostFrames) fail("--frames cannot be {}.\n  Give from 2 to {}.", frames, kMostFrames);
  std::vector<double> times(frames);
  for (std::size_t k = 0; k < frames; ++k) times[k] = std::lerp(from, to, static_cast<double>(k) / (frames - 1));
  return times;
}

}  // namespace rectiflow
