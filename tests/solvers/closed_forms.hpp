#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "rectiflow/path.hpp"
#include "rectiflow/velocity_field.hpp"

namespace rectiflow::testing {

/// A field from a formula for one row.
class FormulaField final : public VelocityField {
 public:
  using Formula = std::function<void(std::span<const double> x, double t, std::size_t row, std::span<double> v)>;

  FormulaField(std::size_t dimension, Formula formula) : dimension_(dimension), formula_(std::move(formula)) {}
  explicit FormulaField(std::function<double(double x, double t)> scalar)
      : FormulaField(1,
                     [scalar = std::move(scalar)](auto x, double t, std::size_t, auto v) { v[0] = scalar(x[0], t); }) {}

  [[nodiscard]] std::size_t dimension() const override { return dimension_; }
  void velocity(const FieldPoints& at, Rows<double> velocity) override {
    for (std::size_t i = 0; i < at.x.rows(); ++i) {
      formula_(at.x.row(i), at.t[i], at.origin.empty() ? i : at.origin[i], velocity.row(i));
    }
  }

 private:
  std::size_t dimension_;
  Formula formula_;
};

/// The marginals of a path from an independent N(0, 1) source to data with a common mode and a rare one.
struct TwoModes {
  static constexpr double kRareShare = 0.1;
  static constexpr double kCommonMean = -1;
  static constexpr double kRareMean = 3;
  static constexpr double kWidth = 0.3;

  /// Expectations given x_t = x. `noise` is the standard normal that gathers the source and the path's noise.
  struct Posterior {
    double log_density = 0;
    double score = 0;
    double data = 0;
    double noise = 0;
  };

  GaussianPath path;

  [[nodiscard]] Posterior posterior(double x, double t) const {
    const PathWeights weights = path.position(t);
    const double spread = std::hypot(weights.source, weights.noise);
    const double variance = std::pow(weights.data * kWidth, 2) + spread * spread;
    const auto log_term = [&](double share, double mean) {
      return std::log(share / std::sqrt(2 * std::numbers::pi * variance)) -
             std::pow(x - weights.data * mean, 2) / (2 * variance);
    };
    const double common = log_term(1 - kRareShare, kCommonMean);
    const double rare = log_term(kRareShare, kRareMean);
    const double mean = std::lerp(kCommonMean, kRareMean, 1 / (1 + std::exp(common - rare)));
    const double score = -(x - weights.data * mean) / variance;
    return {std::max(common, rare) + std::log1p(std::exp(-std::abs(common - rare))), score,
            mean - weights.data * kWidth * kWidth * score, -spread * score};
  }

  /// The expectation of the training target, term by term.
  [[nodiscard]] double velocity(double x, double t) const {
    const auto [source, data, noise] = path.at(t);
    const Posterior mean = posterior(x, t);
    return data.derivative * mean.data -
           (source.derivative * source.value + noise.derivative * noise.value) * mean.score;
  }

  [[nodiscard]] FormulaField field() const {
    return FormulaField([*this](double x, double t) { return velocity(x, t); });
  }

  /// Draws of source x0 + data x1 + noise eps.
  [[nodiscard]] static Matrix draw(const PathWeights& weights, std::size_t rows) {
    const RandomStream random(1, "two modes");
    Matrix x(rows, 1);
    for (std::size_t i = 0; i < rows; ++i) {
      const double x1 = (i % 10 == 0 ? kRareMean : kCommonMean) + kWidth * random.normal(3 * i);
      x(i, 0) =
          weights.source * random.normal(3 * i + 1) + weights.data * x1 + weights.noise * random.normal(3 * i + 2);
    }
    return x;
  }

  [[nodiscard]] static double rare_share(const Matrix& x) {
    double count = 0;
    for (const double value : x.flat()) count += value > (kCommonMean + kRareMean) / 2 ? 1 : 0;
    return count / static_cast<double>(x.rows());
  }
};

}  // namespace rectiflow::testing
