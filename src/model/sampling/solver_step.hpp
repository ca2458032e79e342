#pragma once

#include <span>

#include "model/sampling/dynamics.hpp"
#include "solvers/tableau.hpp"

namespace rectiflow {

/// One step of a fixed-step solver, unrolled from its table into a graph. Every back end runs it, and export writes it.
struct SolverStep {
  /// Without a tableau, a step is one jump of a mean flow.
  SolverStep(const Model& model, const Dynamics& dynamics, const Tableau* tableau, std::span<const double> grid);

  graph::Graph graph;
  Weights weights{graph, true};
  /// `condition` is empty if the model takes none.
  graph::Value start, condition, end;
  /// Inputs of one number each: the step's length, then the readout of each stage.
  graph::Values numbers;
  /// Their values, for each step of the grid.
  Dense<float> table;
};

}  // namespace rectiflow
