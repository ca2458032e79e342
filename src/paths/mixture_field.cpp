#include <Eigen/Core>
#include <Eigen/Eigenvalues>

#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "paths/marginal_field.hpp"

namespace rectiflow {
namespace {

/// Eigen is column-major, so this is the transpose of `matrix`: its rows become columns.
Eigen::Map<const Eigen::MatrixXd> as_columns(Rows<const double> matrix) {
  return {matrix.data(), static_cast<Eigen::Index>(matrix.cols()), static_cast<Eigen::Index>(matrix.rows())};
}

Eigen::Map<const Eigen::VectorXd> as_column(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

void check_gaussian(const WeightedGaussian& gaussian, std::size_t dimension, std::size_t number) {
  const auto& [weight, mean, covariance] = gaussian;
  if (dimension == 0 || mean.size() != dimension || covariance.rows() != dimension || covariance.cols() != dimension) {
    fail("Gaussian {}: the mean has {} entries and the covariance is {} by {}.\n  Use one dimension throughout.",
         number, mean.size(), covariance.rows(), covariance.cols());
  }
  const auto matrix = as_columns(covariance);
  if (!(weight > 0 && std::isfinite(weight) && as_column(mean).allFinite() &&
        matrix.isApprox(matrix.transpose(), 1e-6))) {
    fail("Gaussian {} is not valid.\n  Give a positive weight, a finite mean and a symmetric covariance.", number);
  }
}

}  // namespace

MixtureField::MixtureField(const std::vector<WeightedGaussian>& target, const GaussianPath& path)
    : MixtureField(target, components_given_data(path)) {}

MixtureField::MixtureField(const std::vector<WeightedGaussian>& target, ComponentPath components)
    : components_(std::move(components)) {
  if (target.empty()) fail("the mixture is empty.\n  Give at least one Gaussian.");
  const std::size_t size = target.front().mean.size();
  double total_weight = 0;
  for (const WeightedGaussian& gaussian : target) {
    check_gaussian(gaussian, size, target_.size() + 1);
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(as_columns(gaussian.covariance));
    std::vector<double> variances(solver.eigenvalues().begin(), solver.eigenvalues().end());
    if (variances.front() < -1e-9 * variances.back()) {
      fail("Gaussian {}: the covariance has the eigenvalue {}.\n  Give one with none below zero.", target_.size() + 1,
           variances.front());
    }
    const double rounding = 1e-15 * variances.back();
    for (double& variance : variances) variance = variance > rounding ? variance : 0;
    const Matrix axes(Rows<const double>(solver.eigenvectors().data(), size, size));
    target_.push_back({std::log(gaussian.weight), gaussian.mean, axes, variances});
    total_weight += gaussian.weight;
  }
  for (Diagonalised& gaussian : target_) gaussian.log_weight -= std::log(total_weight);
}

// Along its own axes a component has variances c, score -r / c and velocity m' + r c' / (2 c), where r = x - m.
void MixtureField::compute(const FieldPoints& at, const FieldValues& out) {
  const auto size = static_cast<Eigen::Index>(dimension());
  const Eigen::Index count = std::ssize(target_);
  Eigen::MatrixXd velocities(size, count);
  Eigen::MatrixXd scores(size, count);
  Eigen::VectorXd logits(count);
  Eigen::VectorXd expansions(count);
  Eigen::ArrayXd variance;
  Eigen::ArrayXd growth;
  Eigen::ArrayXd residual;
  for (std::size_t i = 0; i < at.x.rows(); ++i) {
    const Components now = components_(at.t[i]);
    if (out.velocity.size() > 0 || !out.divergence.empty()) require_finite_speed(now, at.t[i]);
    const Dual stretch = now.data * now.data;
    const Dual blur = now.spread * now.spread;
    for (Eigen::Index k = 0; k < count; ++k) {
      const Diagonalised& gaussian = target_[static_cast<std::size_t>(k)];
      const auto axes = as_columns(gaussian.axes);
      const auto mean = as_column(gaussian.mean);
      variance = stretch.value * as_column(gaussian.variances).array() + blur.value;
      if (!(variance.minCoeff() > 0)) fail_without_density(at.t[i]);
      growth = (stretch.derivative * as_column(gaussian.variances).array() + blur.derivative) / (2 * variance);
      residual = axes.transpose().lazyProduct(as_column(at.x.row(i)) - now.data.value * mean);
      velocities.col(k) = now.data.derivative * mean + axes.lazyProduct((growth * residual).matrix());
      scores.col(k) = -axes.lazyProduct((residual / variance).matrix());
      logits[k] =
          gaussian.log_weight - (residual.square() / variance + (2 * std::numbers::pi * variance).log()).sum() / 2;
      expansions[k] = growth.sum();
    }
    const double peak = logits.maxCoeff();
    Eigen::VectorXd weights = (logits.array() - peak).exp();
    const double total = weights.sum();
    weights /= total;
    const Eigen::VectorXd velocity = velocities.lazyProduct(weights);
    const Eigen::VectorXd score = scores.lazyProduct(weights);
    if (out.velocity.size() > 0) std::copy(velocity.begin(), velocity.end(), out.velocity.row(i).begin());
    if (out.score.size() > 0) std::copy(score.begin(), score.end(), out.score.row(i).begin());
    if (!out.log_density.empty()) out.log_density[i] = peak + std::log(total);
    if (out.divergence.empty()) continue;
    for (Eigen::Index k = 0; k < count; ++k) expansions[k] += (velocities.col(k) - velocity).dot(scores.col(k));
    out.divergence[i] = expansions.dot(weights);
  }
}

}  // namespace rectiflow
