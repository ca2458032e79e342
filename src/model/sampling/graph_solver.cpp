#include "model/sampling/graph_solver.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace rectiflow {

GraphSolver::GraphSolver(const Model& model, const Dynamics& dynamics, const Tableau* tableau, std::vector<double> grid,
                         Engine engine, std::size_t rows, Team& team)
    : grid_(std::move(grid)), step_(model, dynamics, tableau, grid_), current_numbers_(step_.table.cols()) {
  program_ = engine.prepare({step_.end}, {}, rows, team);
  step_.weights.bind(*program_, model.weights.data());
  for (std::size_t i = 0; i < step_.numbers.size(); ++i) program_->bind(step_.numbers[i], &current_numbers_[i]);
  state_.resize(rows * step_.start.cols());
  next_state_ = state_;
  program_->bind(step_.start, state_.data());
  program_->bind(step_.end, next_state_.data());
}

void GraphSolver::move(Rows<double> x, Rows<const float> conditions, std::size_t from, std::size_t to,
                       std::size_t first_row, const Monitor& monitor) {
  const auto start = [&] { std::copy_n(x.data(), x.size(), state_.begin()); };
  // Gives the first number that is not finite after the steps, or x.size().
  const auto take_steps = [&](std::size_t first, std::size_t count) -> std::size_t {
    const auto set_numbers = [&](std::size_t i) {
      if (monitor.stop_requested()) fail<Interrupted>("interrupted while solving.");
      std::copy_n(step_.table.row(first + i).begin(), step_.table.cols(), current_numbers_.begin());
    };
    // By reference, so that no call allocates.
    program_->iterate({x.rows()}, {step_.start, step_.end, count, std::cref(set_numbers)});
    const float* end = next_state_.data();
    return std::find_if(end, end + x.size(), [](float value) { return !std::isfinite(value); }) - end;
  };
  if (from == to) return;
  if (step_.condition) program_->bind(step_.condition, conditions.data());
  start();
  std::size_t bad = take_steps(from, to - from);
  if (bad == x.size()) {
    std::copy_n(next_state_.begin(), x.size(), x.data());
    return;
  }

  // A number that is not finite stays so, and the step that made it is found by going again one step at a time.
  start();
  std::size_t step = from;
  while ((bad = take_steps(step, 1)) == x.size() && step + 1 < to) {
    std::copy_n(next_state_.begin(), x.size(), state_.begin());
    ++step;
  }
  fail<Error>(
      "solver: row {} stopped being finite between t = {} and t = {}.\n"
      "  Take more steps, and check that the row lies near the data that the model knows.",
      first_row + bad / x.cols(), grid_[step], grid_[step + 1]);
}

}  // namespace rectiflow
