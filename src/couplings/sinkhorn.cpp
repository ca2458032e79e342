#include "couplings/sinkhorn.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "core/fail.hpp"
#include "couplings/sinkhorn_kernels.hpp"

namespace rectiflow {

SinkhornReport Sinkhorn::solve(CostMatrix& costs, const SinkhornOptions& options, Team& team) {
  constexpr double kCooling = 4;
  costs_ = &costs;
  team_ = &team;
  report_ = {};
  kernel_ = storage_.reshape(costs.rows(), costs.stride());
  column_sums_ = sum_storage_.reshape(costs.blocks(), costs.stride());
  potentials_.assign(costs.stride(), 0);
  column_scalings_.assign(costs.stride(), 0);
  row_scalings_.resize(costs.rows());
  for (AlignedVector<float>* values : {&log_scalings_, &excess_, &step_scales_}) values->assign(costs.cols(), 0);

  // Beyond these bounds the kernel, in f32, no longer changes.
  const double goal = std::clamp(options.epsilon / costs.unit() / costs.unit(), 1e-30, 1e30);
  const double stages = std::ceil(std::log(std::max(costs.squared_diameter() / 400 / goal, 1.0)) / std::log(kCooling));
  for (auto stage = static_cast<int>(stages); stage >= 0; --stage) {
    renew_kernel(goal * std::pow(kCooling, stage));
    // Early stages get no slack: mass that is left on the wrong side of a gap hardly moves at a lower epsilon.
    if (converge(options.tolerance, options.most_iterations)) continue;
    fail<Error>(
        "Sinkhorn did not reach a marginal error of {:g} at epsilon {:g}: after {} iterations it stood at {:.2g}, at "
        "epsilon {:g}.\n  Raise epsilon (for a bridge, sigma) or the tolerance, or use exact transport.",
        options.tolerance, options.epsilon, report_.iterations, report_.marginal_error,
        options.epsilon * std::pow(kCooling, stage));
  }
  return report_;
}

bool Sinkhorn::converge(double tolerance, std::size_t most_iterations) {
  constexpr float kWidestLog = 14;  // Keeps the kernel's floor of 2^-70 negligible.
  descent_.restart(costs_->cols());
  while (report_.iterations < most_iterations) {
    ++report_.iterations;
    stopper_.count(kernel_.size());
    report_.marginal_error = scale_rows();
    if (report_.marginal_error <= tolerance) return true;
    const std::span<const float> move = descent_.next_move(excess_, step_scales_);
    if (move_scalings(move, log_scalings_.data(), column_scalings_.data()) > kWidestLog) renew_kernel(epsilon_);
  }
  return false;
}

void Sinkhorn::renew_kernel(double epsilon) {
  for (std::size_t j = 0; j < costs_->cols(); ++j) {
    potentials_[j] += static_cast<float>(epsilon_ * std::exchange(log_scalings_[j], 0.0F));
    column_scalings_[j] = 1;
  }
  epsilon_ = epsilon;
  kernel_is_stale_ = true;
  // Costs are kept only once they are needed again, and only if they take longer to compute than to read.
  constexpr std::size_t kMostRecomputedDimensions = 16;
  if (report_.iterations > 0 && costs_->dimension() > kMostRecomputedDimensions) costs_->store(*team_);
}

Rows<const float> Sinkhorn::build_band(std::size_t first, std::size_t count) {
  const auto sharpness = static_cast<float>(std::numbers::log2e / epsilon_);
  const Rows<const float> costs = costs_->band(first, kernel_.slice(first, count));
  for (std::size_t i = 0; i < count; ++i) gibbs_row(&costs(i, 0), potentials_, sharpness, &kernel_(first + i, 0));
  return kernel_.slice(first, count);
}

double Sinkhorn::scale_rows() {
  constexpr std::size_t kBandRows = 12;
  const Rows<float> sums = column_sums_;
  const auto scale_block = [&](std::size_t block, std::size_t first, std::size_t end) {
    std::fill_n(&sums(block, 0), sums.cols(), 0.0F);
    for (std::size_t row = first, count = 0; row < end; row += count) {
      count = kernel_is_stale_ ? std::min(kBandRows, end - row) : end - row;
      const Rows<const float> band = kernel_is_stale_ ? build_band(row, count) : kernel_.slice(row, count);
      add_normalised_rows(band, column_scalings_.data(), &row_scalings_[row], &sums(block, 0));
    }
  };
  costs_->each_block(*team_, scale_block, report_.iterations % 2 == 0);
  kernel_is_stale_ = false;
  const auto total = sums.row(0);
  for (std::size_t block = 1; block < sums.rows(); ++block) {
    std::transform(total.begin(), total.end(), sums.row(block).begin(), total.begin(), std::plus<>());
  }
  const float share = static_cast<float>(costs_->rows()) / costs_->cols();
  return weigh_columns(total.data(), column_scalings_.data(), share, excess_, step_scales_.data());
}

std::size_t Sinkhorn::draw(std::size_t row, double quantile) const {
  return column_at(&kernel_(row, 0), std::span(column_scalings_).first(costs_->cols()), quantile / row_scalings_[row],
                   1e-9 / row_scalings_[row]);
}

}  // namespace rectiflow
