#include "model/sampling/solver_step.hpp"

namespace rectiflow {
namespace {

using graph::Value;

enum StageNumber : std::size_t { kTime, kInputScale, kStateWeight, kOutputWeight, kPerStage };

Dense<float> step_numbers(const Dynamics& dynamics, const Tableau& tableau, std::span<const double> grid) {
  Dense<float> numbers(grid.size() - 1, 1 + kPerStage * tableau.stages);
  for (std::size_t step = 0; step < numbers.rows(); ++step) {
    // A plain field's constant factor goes into the step's length, which saves a pass.
    const double length = (grid[step + 1] - grid[step]) * (dynamics.plain() ? dynamics.readout(0).output : 1);
    auto next = numbers.row(step).begin();
    *next++ = static_cast<float>(length);
    for (std::size_t stage = 0; stage < tableau.stages; ++stage) {
      const Readout readout = dynamics.readout(stage_time(tableau, stage, grid[step], grid[step + 1]));
      for (const double value : {readout.time, readout.input_scale, readout.state, readout.output}) {
        *next++ = static_cast<float>(value);
      }
    }
  }
  return numbers;
}

}  // namespace

SolverStep::SolverStep(const Model& model, const Dynamics& dynamics, const Tableau* tableau,
                       std::span<const double> grid)
    : table(step_numbers(dynamics, tableau != nullptr ? *tableau : kEuler, grid)) {
  const NetworkSpec network = model.network();
  start = graph.input({graph::kBatch, network.dimension});
  if (network.conditions > 0) condition = graph.input({graph::kBatch, network.conditions});
  for (std::size_t i = 0; i < table.cols(); ++i) numbers.push_back(graph.input({}));
  const Value length = numbers[0];
  // Without a condition, what an image network makes of the time is the same for all rows, and is made once.
  const std::size_t rows = is_for_images(network.kind) && !condition ? 1 : graph::kBatch;
  const auto for_each_row = [&](Value number) { return graph::mix(graph, {rows, 1}, {{1, number}}); };

  const auto evaluate = [&](std::size_t stage, Value x) {
    const Value* readout = &numbers[1 + kPerStage * stage];
    const NetworkInput input{dynamics.plain() ? x : x * readout[kInputScale], for_each_row(readout[kTime]), condition,
                             tableau == nullptr ? for_each_row(length) : Value{}};
    const Value output = dynamics.output(weights, input);
    return dynamics.plain() ? output : graph::mix({{1, x, readout[kStateWeight]}, {1, output, readout[kOutputWeight]}});
  };
  const auto combine = [&](Value x, std::span<const double> shares, std::span<const Value> slopes) {
    std::vector<graph::Term> terms{{1, x}};
    for (std::size_t i = 0; i < slopes.size(); ++i)
      terms.push_back({shares[i], shares[i] == 0 ? Value{} : slopes[i], length});
    return graph::mix(terms);
  };
  end = runge_kutta_step(tableau != nullptr ? *tableau : kEuler, start, evaluate, combine);
}

}  // namespace rectiflow
