#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/sampling/solver_step.hpp"

namespace rectiflow {

/// A fixed-step solver that runs each step as one program, so a tile of rows stays in cache
/// through all the stages.
class GraphSolver {
 public:
  /// Without a tableau, each step is one jump of a mean flow. It takes up to `rows` rows at a time.
  GraphSolver(const Model& model, const Dynamics& dynamics, const Tableau* tableau, std::vector<double> grid,
              Engine engine, std::size_t rows, Team& team);

  /// Moves `x` from node `from` of the grid to node `to`. `first_row` numbers the rows in messages.
  void move(Rows<double> x, Rows<const float> conditions, std::size_t from, std::size_t to, std::size_t first_row,
            const Monitor& monitor);

 private:
  std::vector<double> grid_;
  SolverStep step_;
  std::vector<float> current_numbers_;
  std::unique_ptr<graph::Program> program_;
  AlignedVector<float> state_, next_state_;
};

}  // namespace rectiflow
