#include "model/sampling/mover.hpp"

#include <algorithm>
#include <bit>

#include "model/options/image_defaults.hpp"
#include "model/options/option_text.hpp"
#include "model/sampling/solver_choice.hpp"
#include "model/timeline.hpp"

namespace rectiflow {
namespace {

/// A GPU takes as many rows at a time as this many threads would.
constexpr std::size_t kLanesOfAGpu = 32;

/// Hutchinson's own error is far above what a solver leaves at this tolerance.
constexpr double kToleranceOfEstimates = 1e-4;

std::size_t rows_per_chunk(const Model& model, std::size_t rows, std::size_t lanes) {
  if (model.schema.image) {
    const std::size_t per_lane = std::clamp<std::size_t>(std::bit_floor(16384 / model.schema.image->pixels()), 2, 64);
    return std::clamp<std::size_t>(rows, 1, per_lane * lanes);
  }
  const std::size_t dimension = model.schema.points.dimension();
  // Solvers hold up to twenty copies of a chunk, and touching fresh memory takes as long as a pass of the network.
  const std::size_t tile = dimension > 1024 ? 64 : 256;
  return std::clamp<std::size_t>(rows, 1, tile * std::clamp<std::size_t>(256 / dimension, 1, 16) * lanes);
}

}  // namespace

Mover::Mover(const Model& model, const SampleOptions& options, Route route, Monitor monitor)
    : model_(model),
      route_(std::move(route)),
      monitor_(std::move(monitor)),
      dynamics_(model, options.schedule, options.guidance),
      team_(options.threads.value_or(0)),
      chunk_rows_(rows_per_chunk(model, route_.rows, options.device == Device::cuda ? kLanesOfAGpu : team_.size())) {
  text::check_ranges(sample_options(), options);
  choose_solver(options);
  engine_ = choose_engine(options.device, options.precision, route_.with_density || solve_.method == Method::dopri5);
  if (solve_.method == Method::dopri5) return;

  // The field turns at each snapshot, so no step may straddle one.
  SolveOptions whole = solve_;
  whole.times = route_.stops;
  for (std::size_t leg = 1; leg < model.schema.legs(); ++leg) {
    const double knot = static_cast<double>(leg) / model.schema.legs();
    if ((knot - whole.from) * (knot - whole.to) < 0) whole.times.push_back(knot);
  }
  std::sort(whole.times.begin(), whole.times.end(),
            [&](double a, double b) { return whole.from < whole.to ? a < b : a > b; });
  grid_ = time_grid(whole);
  for (const double stop : route_.stops)
    stop_nodes_.push_back(std::find(grid_.begin(), grid_.end(), stop) - grid_.begin());
}

void Mover::choose_solver(const SampleOptions& options) {
  solve_ = chosen_solver(options, route_.with_density);
  trace_ = chosen_trace(options, model_.schema.points.dimension());
  solve_.from = route_.stops.front();
  solve_.to = route_.stops.back();
  jumps_ = model_.network().mean_flow && !options.solver && !options.tolerance && dynamics_.plain() &&
           !route_.with_density && solve_.from <= solve_.to;
  const bool stochastic = solve_.method == Method::stochastic;
  if (stochastic) solve_.score = dynamics_.score();

  const Schema& schema = model_.schema;
  if (!options.steps && !stochastic) {
    solve_.steps = jumps_ ? 1 : std::max(schema.image ? kImageSteps : solve_.steps, 8 * schema.legs());
  }
  if (!options.tolerance && (schema.image || (route_.with_density && !exact_trace()))) {
    solve_.relative_tolerance = solve_.absolute_tolerance = schema.image ? kImageTolerance : kToleranceOfEstimates;
  }
  if (schema.image && !options.probes) trace_.probes = kImageProbes;
  if (!options.grid && dynamics_.steep() && !jumps_ && solve_.method != Method::dopri5)
    solve_.spacing = Spacing::cosine;
  for (double& time : solve_.grid) time = model_time(schema, time);
}

NetworkField& Mover::field() {
  if (!field_) field_.emplace(model_, dynamics_, engine_, chunk_rows_, team_, monitor_);
  return *field_;
}

void Mover::move(Rows<double> x, Rows<const float> conditions, std::size_t first_row, std::size_t stretch) {
  if (route_.stops[stretch] == route_.stops[stretch + 1]) return;
  for (std::size_t first = 0; first < x.rows(); first += chunk_rows_) {
    const std::size_t count = std::min(chunk_rows_, x.rows() - first);
    if (is_fixed_step(solve_.method)) {
      if (!graph_solver_) {
        graph_solver_.emplace(model_, dynamics_, tableau(), grid_, engine_, chunk_rows_, team_);
      }
      graph_solver_->move(x.slice(first, count), conditions.slice(first, count), stop_nodes_[stretch],
                          stop_nodes_[stretch + 1], first_row + first, monitor_);
      continue;
    }
    SolveOptions part = solve_;
    part.from = route_.stops[stretch];
    part.to = route_.stops[stretch + 1];
    part.first_row = first_row + first;
    part.seed = RandomStream(solve_.seed, "stretch").bits(stretch);
    if (!grid_.empty()) part.grid.assign(&grid_[stop_nodes_[stretch]], &grid_[stop_nodes_[stretch + 1]] + 1);
    field().set_conditions(conditions.slice(first, count));
    solve(field(), x.slice(first, count), part);
  }
}

DensityChange Mover::move_with_density(Rows<double> x, Rows<const float> conditions, std::size_t first_row) {
  SolveOptions part = solve_;
  part.first_row = first_row;
  part.grid = grid_;
  field().set_conditions(conditions);
  return solve_with_density(field(), x, part, trace_);
}

bool Mover::exact_trace() const { return trace_.trace == Trace::exact; }

FlowGeometry Mover::geometry(Rows<const double> x, Rows<const float> conditions) {
  SolveOptions whole = solve_;
  whole.grid = grid_;
  field().set_conditions(conditions);
  return flow_geometry(field(), x, whole);
}

}  // namespace rectiflow
