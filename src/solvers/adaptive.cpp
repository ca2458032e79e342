#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/fail.hpp"
#include "solvers/methods.hpp"
#include "solvers/stepper.hpp"

namespace rectiflow {
namespace {

/// Dormand-Prince with a clock and a step length for each row. Rows still travelling are kept packed at the front of
/// the working arrays, so the field only ever sees those.
class AdaptiveSolver {
 public:
  AdaptiveSolver(VelocityField& field, Rows<double> x, std::size_t coordinates, const SolveOptions& options)
      : x_(x),
        coordinates_(coordinates),
        options_(options),
        stepper_(field, kDormandPrince, x.rows(), x.cols()),
        state_(x.rows(), x.cols()),
        last_slope_(x.rows(), x.cols()),
        error_(x.rows(), x.cols()),
        step_length_(x.rows()),
        now_(options.from) {}

  /// Brings every row of `x` to `target`.
  void advance_to(double target) {
    if (target == now_) return;
    depart();
    for (std::size_t steps = 0; !origin_.empty(); ++steps) {
      if (steps == options_.step_limit) {
        fail<Error>(
            "solver: row {} had only reached t = {} after {} steps.\n  Loosen the tolerance, or stop short of "
            "where the field is singular.",
            row_number(0), t_[0], steps);
      }
      choose_steps(target);
      const Rows<const double> trial = stepper_.step(points(), next_t_);
      stepper_.evaluate({trial, next_t_, origin_}, last_slope_.slice(0, trial.rows()));
      estimate_errors();
      accept_and_pack(trial, target);
    }
    now_ = target;
  }

  [[nodiscard]] SolveCounts counts() const { return stepper_.counts(); }

 private:
  static constexpr double kSafety = 0.9;
  static constexpr double kMostShrinkage = 0.2;
  static constexpr double kMostGrowth = 10;
  /// Errors are handled squared, and the estimate goes as the fifth power of the step.
  static constexpr double kStepExponent = -0.1;

  [[nodiscard]] FieldPoints points() const { return {state_.slice(0, origin_.size()), t_, origin_}; }
  [[nodiscard]] std::size_t row_number(std::size_t i) const { return options_.first_row + origin_[i]; }

  void depart() {
    std::copy_n(x_.data(), x_.size(), state_.data());
    t_.assign(x_.rows(), now_);
    origin_.resize(x_.rows());
    std::iota(origin_.begin(), origin_.end(), 0);
    const Rows<double> slope = stepper_.first_slope(x_.rows());
    stepper_.evaluate(points(), slope);
    if (const std::size_t row = first_non_finite_row(slope); row < x_.rows()) {
      fail<Error>(
          "solver: the velocity of row {} is not finite at t = {}.\n  Keep clear of where the field is singular.",
          row_number(row), now_);
    }
    if (now_ != options_.from) return;
    // The first step supposes that higher derivatives are like the first, which costs no evaluation.
    const double span = std::abs(options_.to - options_.from);
    for (std::size_t i = 0; i < x_.rows(); ++i) {
      const double travel = span * span * scaled_square(slope.row(i), x_.row(i), x_.row(i));
      step_length_[i] = span * std::clamp(std::pow(travel, kStepExponent), 1e-6, 0.25);
    }
  }

  void choose_steps(double target) {
    next_t_.resize(t_.size());
    for (std::size_t i = 0; i < t_.size(); ++i) {
      const double remaining = target - t_[i];
      // Equal steps to the target cost no more than full ones and a stub, and are more accurate.
      const double steps = std::ceil(std::abs(remaining) / step_length_[origin_[i]]);
      next_t_[i] = steps <= 1 ? target : t_[i] + remaining / steps;
    }
  }

  /// Fills `error_` with the error per unit of time.
  void estimate_errors() {
    std::array<Rows<const double>, kDormandPrinceError.size()> slopes;
    std::copy(stepper_.slopes().begin(), stepper_.slopes().end(), slopes.begin());
    slopes.back() = last_slope_;
    weighted_sum(kDormandPrinceError, slopes, 0, error_.slice(0, origin_.size()));
  }

  /// The mean square of `error` in units of the tolerance, or infinity if anything is not finite.
  [[nodiscard]] double scaled_square(std::span<const double> error, std::span<const double> before,
                                     std::span<const double> after) const {
    const auto mean_square = [&](std::size_t first, std::size_t last) {
      double sum = 0;
      for (std::size_t j = first; j < last; ++j) {
        const double size = std::max(std::abs(before[j]), std::abs(after[j]));
        const double scaled = error[j] / (options_.absolute_tolerance + options_.relative_tolerance * size);
        sum += std::isfinite(after[j]) ? scaled * scaled : HUGE_VAL;
      }
      return std::isnan(sum) ? HUGE_VAL : sum / static_cast<double>(last - first);
    };
    const double position = mean_square(0, coordinates_);
    return coordinates_ == error.size() ? position : std::max(position, mean_square(coordinates_, error.size()));
  }

  /// Judges row i's step, and sets the length of its next.
  bool accepts(std::size_t i, std::span<const double> trial, double target) {
    const double length = std::abs(next_t_[i] - t_[i]);
    const double error = length * length * scaled_square(error_.row(i), state_.row(i), trial);
    const bool accepted = error <= 1;
    const double proposed = length * std::clamp(kSafety * std::pow(error, kStepExponent), kMostShrinkage, kMostGrowth);
    double& next_length = step_length_[origin_[i]];
    if (accepted && next_t_[i] == target) {
      next_length = std::max(next_length, proposed);  // A step cut short to land says little about the next.
      return true;
    }
    const double resolution = std::numeric_limits<double>::epsilon() * std::max(std::abs(t_[i]), std::abs(target));
    if (!(proposed > 4 * resolution)) {
      fail<Error>(
          "solver: row {} cannot get past t = {}, where {}.\n  Stop short of that time, or loosen the tolerance.",
          row_number(i), t_[i], std::isfinite(error) ? "its step shrank to nothing" : "it stops being finite");
    }
    next_length = proposed;
    return accepted;
  }

  void accept_and_pack(Rows<const double> trial, double target) {
    const Rows<double> slope = stepper_.first_slope(trial.rows());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < trial.rows(); ++i) {
      const bool accepted = accepts(i, trial.row(i), target);
      if (accepted && next_t_[i] == target) {
        std::copy_n(trial.row(i).data(), trial.cols(), x_.row(origin_[i]).data());
        continue;
      }
      for (std::size_t j = 0; j < trial.cols(); ++j) {
        state_(kept, j) = accepted ? trial(i, j) : state_(i, j);
        slope(kept, j) = accepted ? last_slope_(i, j) : slope(i, j);
      }
      t_[kept] = accepted ? next_t_[i] : t_[i];
      origin_[kept++] = origin_[i];
    }
    t_.resize(kept);
    origin_.resize(kept);
  }

  Rows<double> x_;
  std::size_t coordinates_;
  const SolveOptions& options_;
  Stepper stepper_;
  // By packed position.
  Matrix state_;
  Matrix last_slope_;
  Matrix error_;
  std::vector<double> t_;
  std::vector<double> next_t_;
  std::vector<std::size_t> origin_;
  // By row of `x_`, so that it outlasts a stop at a requested time.
  std::vector<double> step_length_;
  double now_;
};

}  // namespace

SolveCounts integrate_adaptively(VelocityField& field, Rows<double> x, std::size_t coordinates,
                                 const SolveOptions& options) {
  AdaptiveSolver solver(field, x, coordinates, options);
  for (std::size_t index = 0; index < options.times.size(); ++index) {
    solver.advance_to(options.times[index]);
    if (options.on_time) options.on_time(index, x);
  }
  solver.advance_to(options.to);
  return solver.counts();
}

}  // namespace rectiflow
