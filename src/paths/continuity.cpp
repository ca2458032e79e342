// Both checks measure dp/dt + div(p u) after dividing by p, so that tails count as much as modes.

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "rectiflow/custom_path.hpp"

namespace rectiflow {
namespace {

/// The slope of `function` at zero, to fourth order in `step`.
template <class Function, class Result = std::invoke_result_t<Function, double>>
Result slope_at_zero(const Function& function, double step) {
  return (8 * (function(step) - function(-step)) - (function(2 * step) - function(-2 * step))) / (12 * step);
}

/// Gathers pairs of terms that should cancel.
class Imbalance {
 public:
  void add(double left, double right) {
    // Without the floor, a path that stands still would be judged on the ratio of two rounding errors.
    constexpr double kStandstill = 1e-3;
    residual_ += std::pow(left + right, 2);
    size_ += left * left + right * right + kStandstill * kStandstill;
  }

  [[nodiscard]] double relative(double t) const {
    const double result = std::sqrt(residual_ / size_);
    if (std::isfinite(result)) return result;
    fail("continuity: the density or the velocity is not finite near t = {}.\n  Check where both are smooth.", t);
  }

 private:
  double residual_ = 0;
  double size_ = 0;
};

/// Differences in time stay well inside (0, 1), whose ends may be singular.
double continuity_time_step(double t, double step) {
  if (!(t > 0 && t < 1)) fail("continuity: t = {} is not inside the path.\n  Use a time strictly between 0 and 1.", t);
  return std::min(step, std::min(t, 1 - t) / 200);
}

/// A path at one time and one pair of ends, as a function of its noise. A draw with its noise held fixed moves with a
/// velocity w that generates p by construction, so dp/dt = -div(p w), and no density needs to be known.
class PathProbe {
 public:
  using Vector = Eigen::VectorXd;

  PathProbe(const ConditionalPath& path, double t, Ends ends)
      : path_(path), t_(t), time_step_(continuity_time_step(t, kStep)), ends_(ends) {}

  void weigh(const Vector& noise, Imbalance& imbalance) const {
    if (!jacobian(noise).isInvertible()) {
      const Eigen::MatrixXd both = velocities(noise);
      for (Eigen::Index j = 0; j < noise.size(); ++j) imbalance.add(both(j, 0), -both(j, 1));
      return;
    }
    // In the coordinates of the noise p is standard normal, so div(p r) / p = div r - noise . r.
    const auto pulled_back = [&](const Vector& at) -> Eigen::MatrixXd { return jacobian(at).solve(velocities(at)); };
    Vector outflow = -pulled_back(noise).transpose() * noise;
    for (Eigen::Index j = 0; j < noise.size(); ++j) {
      outflow += slope_at_zero([&](double h) -> Vector { return pulled_back(nudged(noise, j, h)).row(j); }, kStep);
    }
    imbalance.add(outflow[0], -outflow[1]);
  }

 private:
  static constexpr double kStep = 2e-3;

  struct Draw {
    Vector x;
    Vector velocity;
  };

  static Vector nudged(Vector noise, Eigen::Index j, double h) {
    noise[j] += h;
    return noise;
  }

  [[nodiscard]] Draw draw(double t, const Vector& noise) const {
    Draw result{Vector(noise.size()), Vector(noise.size())};
    const std::size_t size = ends_.x1.size();
    path_.draw(t, ends_.x0, ends_.x1, {noise.data(), size}, {result.x.data(), size}, {result.velocity.data(), size});
    return result;
  }

  /// The columns are u and w.
  [[nodiscard]] Eigen::MatrixXd velocities(const Vector& noise) const {
    Eigen::MatrixXd both(noise.size(), 2);
    both.col(0) = draw(t_, noise).velocity;
    both.col(1) = slope_at_zero([&](double h) { return draw(t_ + h, noise).x; }, time_step_);
    return both;
  }

  [[nodiscard]] Eigen::FullPivLU<Eigen::MatrixXd> jacobian(const Vector& noise) const {
    Eigen::MatrixXd columns(noise.size(), noise.size());
    for (Eigen::Index j = 0; j < noise.size(); ++j) {
      columns.col(j) = slope_at_zero([&](double h) { return draw(t_, nudged(noise, j, h)).x; }, kStep);
    }
    return Eigen::FullPivLU<Eigen::MatrixXd>(columns);
  }

  const ConditionalPath& path_;
  double t_;
  double time_step_;
  Ends ends_;
};

}  // namespace

double continuity_residual(const ConditionalPath& path, double t, std::span<const double> x0,
                           std::span<const double> x1) {
  constexpr std::size_t kMostDimensions = 16;
  constexpr std::size_t kDraws = 16;
  if (x1.empty() || x1.size() > kMostDimensions) {
    fail("continuity: the ends have {} coordinates.\n  Check the same formula on 1 to {}.", x1.size(), kMostDimensions);
  }
  const PathProbe probe(path, t, {x0, x1});
  const RandomStream random(0, "continuity");
  Imbalance imbalance;
  Eigen::VectorXd noise(x1.size());
  for (std::size_t i = 0; i < kDraws; ++i) {
    for (std::size_t j = 0; j < x1.size(); ++j) noise.data()[j] = random.normal(i * x1.size() + j);
    probe.weigh(noise, imbalance);
  }
  return imbalance.relative(t);
}

double continuity_residual(const LogDensity& log_density, VelocityField& field, double t, Rows<const double> points,
                           double step) {
  if (points.size() == 0 || points.cols() != field.dimension() || !(step > 0)) {
    fail(
        "continuity: there are {} points of width {}, and the step is {}.\n  Give at least one point of width {}, and "
        "a step above zero.",
        points.rows(), points.cols(), step, field.dimension());
  }
  const double time_step = continuity_time_step(t, step);
  const std::vector<double> times(points.rows(), t);
  Matrix velocity(points.rows(), points.cols());
  std::vector<double> divergence(points.rows());
  field.divergence({points, times}, velocity, divergence);

  Imbalance imbalance;
  std::vector<double> moved(points.cols());
  for (std::size_t i = 0; i < points.rows(); ++i) {
    double outflow = divergence[i];
    for (std::size_t j = 0; j < points.cols(); ++j) {
      const auto along_axis = [&](double h) {
        moved.assign(points.row(i).begin(), points.row(i).end());
        moved[j] += h;
        return log_density(moved, t);
      };
      outflow += velocity(i, j) * slope_at_zero(along_axis, step);
    }
    imbalance.add(slope_at_zero([&](double h) { return log_density(points.row(i), t + h); }, time_step), outflow);
  }
  return imbalance.relative(t);
}

}  // namespace rectiflow
