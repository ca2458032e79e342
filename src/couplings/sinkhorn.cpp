#include "couplings/sinkhorn.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "couplings/sinkhorn_kernels.hpp"

namespace rectiflow {
namespace {

/// Over-relaxation: the mass to give a row or column that holds `mass` and should hold 1.
/// For any overshoot up to 1 this lowers mass - log(mass), so every update still improves the dual objective.
float overshot_mass(float mass, float overshoot) { return 1 + overshoot * (1 - mass) / std::max(mass, 1.0F); }

/// Young's optimal over-relaxation, from the rate of convergence seen under the present one.
float better_overshoot(double overshoot, double rate) {
  constexpr double kMost = 0.97;
  if (rate >= 1) return static_cast<float>(overshoot);
  // Past the optimum the rate equals the overshoot, and says nothing of how far past it is.
  if (rate < std::pow(overshoot, 0.75)) return static_cast<float>(std::pow(overshoot, 1.2));
  const double plain_rate = std::pow((rate + overshoot) / (1 + overshoot), 2) / rate;
  return static_cast<float>(std::min(2 / (1 + std::sqrt(std::max(1 - plain_rate, 0.0))) - 1, kMost));
}

}  // namespace

SinkhornReport Sinkhorn::solve(CostMatrix& costs, const SinkhornOptions& options, Team& team) {
  constexpr double kCooling = 4;
  costs_ = &costs;
  team_ = &team;
  report_ = {};
  overshoot_ = 0;
  kernel_ = storage_.reshape(costs.rows(), costs.stride());
  column_sums_ = sum_storage_.reshape(costs.blocks(), costs.stride());
  potentials_.assign(costs.stride(), 0);
  column_scalings_.assign(costs.stride(), 0);
  std::fill_n(column_scalings_.begin(), costs.cols(), 1.0F);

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
  constexpr std::size_t kRateWindow = 3;
  double earlier_error = 0;
  bool rows_exact = true;
  for (std::size_t step = 0; report_.iterations < most_iterations; ++step) {
    ++report_.iterations;
    stopper_.count(kernel_.size());
    const double error = report_.marginal_error = scale_rows(rows_exact ? 0 : overshoot_);
    if (error <= tolerance && rows_exact) return true;
    rows_exact = error <= tolerance;
    scale_columns(rows_exact ? 0 : overshoot_);
    if (step % kRateWindow != 1) continue;
    if (step > 1) overshoot_ = better_overshoot(overshoot_, std::pow(error / earlier_error, 1.0 / kRateWindow));
    earlier_error = error;
  }
  return false;
}

void Sinkhorn::renew_kernel(double epsilon) {
  for (std::size_t j = 0; j < costs_->cols(); ++j) {
    potentials_[j] += static_cast<float>(epsilon_ * std::log(column_scalings_[j]));
    column_scalings_[j] = 1;
  }
  epsilon_ = epsilon;
  row_scalings_.assign(kernel_.rows(), 0);
  kernel_is_stale_ = true;
  // Costs are kept only once they are needed again, and only if they take longer to compute than to read.
  constexpr std::size_t kMostRecomputedDimensions = 16;
  if (report_.iterations > 0 && costs_->dimension() > kMostRecomputedDimensions) costs_->store(*team_);
}

void Sinkhorn::build_band(std::size_t first, std::size_t count) {
  const auto sharpness = static_cast<float>(std::numbers::log2e / epsilon_);
  const Rows<const float> costs = costs_->band(first, kernel_.slice(first, count));
  for (std::size_t i = 0; i < count; ++i) gibbs_row(&costs(i, 0), potentials_, sharpness, &kernel_(first + i, 0));
}

double Sinkhorn::scale_rows(float overshoot) {
  const Rows<float> sums = column_sums_;
  const auto scale_block = [&](std::size_t block, std::size_t first, std::size_t end) {
    float* block_sums = &sums(block, 0);
    std::fill_n(block_sums, sums.cols(), 0.0F);
    // Past the end of the block, a group repeats the last row with no weight.
    const auto group_at = [&](std::size_t row) {
      RowGroup group;
      for (const float*& entries : group.rows) entries = &kernel_(std::min(row++, end - 1), 0);
      return group;
    };
    RowGroup finished = group_at(first);
    for (std::size_t row = first; row < end + kGroupRows; row += kGroupRows) {
      constexpr std::size_t kBandRows = 3 * kGroupRows;
      if (kernel_is_stale_ && row < end && (row - first) % kBandRows == 0)
        build_band(row, std::min(kBandRows, end - row));
      RowGroup next = group_at(row);
      const auto dots = add_rows_and_dot_next(finished, block_sums, next, column_scalings_);
      for (std::size_t r = 0; r < kGroupRows && row + r < end; ++r) {
        float& scaling = row_scalings_[row + r];
        next.weights[r] = scaling = (scaling == 0 ? 1 : overshot_mass(scaling * dots[r], overshoot)) / dots[r];
      }
      finished = next;
    }
  };
  costs_->each_block(*team_, scale_block, report_.iterations % 2 == 0);
  kernel_is_stale_ = false;
  const auto total = sums.row(0);
  for (std::size_t block = 1; block < sums.rows(); ++block) {
    std::transform(total.begin(), total.end(), sums.row(block).begin(), total.begin(), std::plus<>());
  }
  const double share = static_cast<double>(costs_->rows()) / costs_->cols();
  double error = 0;
  for (std::size_t j = 0; j < costs_->cols(); ++j) error += std::abs(total[j] * column_scalings_[j] - share);
  return error / costs_->rows();
}

void Sinkhorn::scale_columns(float overshoot) {
  constexpr float kWidest = 1e6F;  // Keeps the kernel's floor of 2^-70 negligible.
  const float share = static_cast<float>(costs_->rows()) / costs_->cols();
  std::size_t strays = 0;
  for (std::size_t j = 0; j < costs_->cols(); ++j) {
    const float exact = share / column_sums_(0, j);
    const float scaling = column_scalings_[j] = exact * overshot_mass(column_scalings_[j] / exact, overshoot);
    strays += std::max(scaling, 1 / scaling) > kWidest ? 1 : 0;
  }
  if (strays > 0) renew_kernel(epsilon_);
}

std::size_t Sinkhorn::draw(std::size_t row, double quantile) const {
  return column_at(&kernel_(row, 0), std::span(column_scalings_).first(costs_->cols()), quantile / row_scalings_[row],
                   1e-9 / row_scalings_[row]);
}

}  // namespace rectiflow
