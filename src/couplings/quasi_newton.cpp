#include "couplings/quasi_newton.hpp"

#include <Eigen/Core>
#include <algorithm>

namespace rectiflow {
namespace {

Eigen::Map<Eigen::VectorXf> as_vector(AlignedVector<float>& values) { return {values.data(), std::ssize(values)}; }
Eigen::Map<const Eigen::VectorXf> as_vector(std::span<const float> values) {
  return {values.data(), std::ssize(values)};
}

}  // namespace

void QuasiNewton::restart(std::size_t size) {
  known_ = 0;
  stretch_ = 1;
  for (AlignedVector<float>* values : {&gradient_, &step_, &move_}) values->assign(size, 0);
  for (Secant& secant : secants_) {
    secant.step.resize(size);
    secant.change.resize(size);
  }
}

void QuasiNewton::remember(std::span<const float> gradient, std::span<const float> scales, float curvature) {
  std::rotate(secants_.begin(), secants_.end() - 1, secants_.end());
  known_ = std::min(known_ + 1, kMemory);
  Secant& newest = secants_.front();
  newest.step = step_;
  newest.curvature = curvature;
  auto change = as_vector(newest.change);
  change = as_vector(gradient) - as_vector(gradient_);
  stretch_ = curvature / change.cwiseAbs2().dot(as_vector(scales));
}

std::span<const float> QuasiNewton::next_move(std::span<const float> gradient, std::span<const float> scales) {
  const auto now = as_vector(gradient);
  auto step = as_vector(step_);
  auto move = as_vector(move_);
  const float slope_before = step.dot(as_vector(gradient_));
  const float slope_after = step.dot(now);
  // A step that ends steeper uphill than it started downhill has gone too far.
  if (slope_before < 0 && slope_after > -slope_before) {
    step /= 2;
    move = -step;
    return move_;
  }
  // Less curvature than this is lost in the rounding of the gradients.
  constexpr float kFlat = 1e-6F;
  if (const float curvature = slope_after - slope_before; curvature > kFlat * step.squaredNorm()) {
    remember(gradient, scales, curvature);
  }

  // The two-loop recursion applies the inverse Hessian that the secants suggest.
  std::array<float, kMemory> shares{};
  move = -now;
  for (std::size_t k = 0; k < known_; ++k) {
    shares[k] = as_vector(secants_[k].step).dot(move) / secants_[k].curvature;
    move -= shares[k] * as_vector(secants_[k].change);
  }
  move = stretch_ * move.cwiseProduct(as_vector(scales));
  for (std::size_t k = known_; k-- > 0;) {
    move += (shares[k] - as_vector(secants_[k].change).dot(move) / secants_[k].curvature) * as_vector(secants_[k].step);
  }
  if (const float length = move.lpNorm<Eigen::Infinity>(); length > kReach) {
    move *= std::min(std::max(kReach, now.cwiseProduct(as_vector(scales)).lpNorm<Eigen::Infinity>()) / length, 1.0F);
  }
  step = move;
  as_vector(gradient_) = now;
  return move_;
}

}  // namespace rectiflow
