#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/sampling/graph_solver.hpp"
#include "model/sampling/network_field.hpp"

namespace rectiflow {

/// What a `Mover` is for.
struct Route {
  /// Model times, rising or falling. Stretch i runs from stop i to stop i + 1.
  std::vector<double> stops = {0, 1};
  /// The most rows that will be moved.
  std::size_t rows = 1;
  bool with_density = false;
};

/// Carries rows of model space along a model's field, with the solver that the options and the model call for.
class Mover {
 public:
  /// Refuses options that the chosen solver would ignore.
  Mover(const Model& model, const SampleOptions& options, Route route, Monitor monitor = {});

  /// Calls take any number of rows, but work on this many at a time.
  [[nodiscard]] std::size_t chunk_rows() const { return chunk_rows_; }

  /// `first_row` numbers the rows, for messages and for noise.
  void move(Rows<double> x, Rows<const float> conditions, std::size_t first_row = 0, std::size_t stretch = 0);
  /// For a route of one stretch and at most `chunk_rows()` rows.
  [[nodiscard]] DensityChange move_with_density(Rows<double> x, Rows<const float> conditions, std::size_t first_row);
  [[nodiscard]] bool exact_trace() const;
  [[nodiscard]] FlowGeometry geometry(Rows<const double> x, Rows<const float> conditions);
  [[nodiscard]] NetworkField& field();
  /// Null unless the solver takes fixed steps without noise.
  [[nodiscard]] std::unique_ptr<SolverStep> solver_step() const {
    return is_fixed_step(solve_.method) ? std::make_unique<SolverStep>(model_, dynamics_, tableau(), grid_) : nullptr;
  }

 private:
  void choose_solver(const SampleOptions& options);
  [[nodiscard]] const Tableau* tableau() const { return jumps_ ? nullptr : &tableau_of(solve_.method); }

  const Model& model_;
  Route route_;
  Monitor monitor_;
  Dynamics dynamics_;
  Team team_;
  std::size_t chunk_rows_;
  SolveOptions solve_;
  TraceOptions trace_;
  bool jumps_ = false;
  Engine engine_;
  /// For fixed steps: every node of the route, and which of them are its stops.
  std::vector<double> grid_;
  std::vector<std::size_t> stop_nodes_;
  std::optional<GraphSolver> graph_solver_;
  std::optional<NetworkField> field_;
};

}  // namespace rectiflow
