#include "rectiflow/custom_path.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "paths/coefficients.hpp"
#include "paths/root.hpp"

namespace rectiflow {
namespace {

/// Every construction comes down to a function that gives each coordinate and its velocity as one dual.
class DualPath final : public ConditionalPath {
 public:
  DualPath(Sides sides, FlowMap map) : sides_(sides), map_(std::move(map)) {}

  [[nodiscard]] bool two_sided() const override { return sides_ == Sides::two; }

  void draw(double t, std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
            std::span<double> x, std::span<double> velocity) const override {
    const std::vector<Dual> point = place(t, x0, x1, noise, x);
    require_width(velocity, x.size(), "the velocity");
    for (std::size_t j = 0; j < x.size(); ++j) {
      velocity[j] = point[j].derivative;
      if (!std::isfinite(velocity[j])) {
        fail(
            "path: coordinate {} has no finite velocity at t = {}.\n  Only t = 0 and t = 1 may be singular; keep "
            "clear of those.",
            j, t);
      }
    }
  }

  void start(std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
             std::span<double> x) const override {
    place(0, x0, x1, noise, x);
  }

 private:
  static void require_width(std::span<const double> row, std::size_t width, std::string_view name) {
    if (row.size() == width) return;
    fail("path: {} has {} coordinates and x has {}.\n  Give rows of one width.", name, row.size(), width);
  }

  /// Writes `x`, and returns it with its velocity.
  std::vector<Dual> place(double t, std::span<const double> x0, std::span<const double> x1,
                          std::span<const double> noise, std::span<double> x) const {
    if (!(t >= 0 && t <= 1)) fail("path: t = {} is outside it.\n  Use a time from 0 to 1.", t);
    if (two_sided()) require_width(x0, x.size(), "x0");
    require_width(x1, x.size(), "x1");
    require_width(noise, x.size(), "the noise");
    std::vector<Dual> point(x.size());
    map_(Dual::variable(t), {two_sided() ? x0 : std::span<const double>(), x1}, noise, point);
    for (std::size_t j = 0; j < x.size(); ++j) {
      x[j] = point[j].value;
      if (!std::isfinite(x[j])) fail("path: coordinate {} is {} at t = {}.\n  Check its formula there.", j, x[j], t);
    }
    return point;
  }

  Sides sides_;
  FlowMap map_;
};

/// The point with the same quantile as `noise`, and the velocity that keeps it at that quantile.
Dual follow_quantile(const Distribution& distribution, Dual t, const Ends& ends, std::size_t coordinate, double noise) {
  const double log_tail = std::log(normal_cdf(-std::abs(noise)).value);
  // Rises through zero at the point. In logarithms of the nearer tail, no digit is lost and Newton's method is quick.
  const auto excess = [&](Dual time, Dual x) {
    const Tails tails = distribution(time, x, ends, coordinate);
    if (!(tails.below >= 0 && tails.above >= 0 && abs(tails.below + tails.above - 1) < 1e-6)) {
      fail(
          "density path: the tails of coordinate {} are {} and {} at x = {}, t = {}.\n  They must be probabilities "
          "that add up to 1.",
          coordinate, tails.below.value, tails.above.value, x.value, time.value);
    }
    return noise < 0 ? log(tails.below) - log_tail : log_tail - log(tails.above);
  };
  const auto excess_now = [&](Dual x) { return excess(t.value, x); };
  const auto bracket = [&](double side) {
    for (double reach = 1; std::isfinite(reach); reach *= 2) {
      const double x = ends.x1[coordinate] + side * reach;
      if (side * excess_now(x) > 0) return x;
    }
    fail(
        "density path: coordinate {} never reaches its quantile at t = {}.\n  `below` must rise from 0 to 1 as x "
        "grows.",
        coordinate, t.value);
  };
  const double x = find_root(excess_now, bracket(-1), bracket(1));
  return {x, -excess(t, x).derivative / excess_now(Dual::variable(x)).derivative};
}

/// Adds C^(1/2) noise to the mean in `x`, and A times that to its velocity.
void add_gaussian_offset(double t, Rows<const Dual> covariance, std::span<const double> noise, std::span<Dual> x) {
  const auto size = static_cast<Eigen::Index>(x.size());
  Eigen::MatrixXd value(size, size);
  Eigen::MatrixXd rate(size, size);
  for (std::size_t e = 0; e < covariance.size(); ++e) {
    value.data()[e] = covariance.data()[e].value;
    rate.data()[e] = covariance.data()[e].derivative;
  }
  constexpr double kRounding = 1e-12;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(value);
  if (!value.isApprox(value.transpose(), kRounding) ||
      eigen.eigenvalues().minCoeff() < -kRounding * eigen.eigenvalues().maxCoeff()) {
    fail(
        "covariance path: the covariance at t = {} is not symmetric and positive.\n  Check its formula, and write "
        "both triangles.",
        t);
  }
  const Eigen::VectorXd variances = eigen.eigenvalues().cwiseMax(0);
  const Eigen::MatrixXd& axes = eigen.eigenvectors();

  // Along the covariance's own axes, A C + C A = C' is solved entry by entry.
  Eigen::MatrixXd stretch = axes.transpose() * rate * axes;
  for (Eigen::Index j = 0; j < size; ++j) stretch.col(j).array() /= variances.array() + variances[j];
  const Eigen::VectorXd offset_on_axes =
      variances.cwiseSqrt().cwiseProduct(axes.transpose() * Eigen::Map<const Eigen::VectorXd>(noise.data(), size));
  const Eigen::VectorXd offset = axes * offset_on_axes;
  const Eigen::VectorXd velocity = axes * (stretch * offset_on_axes);
  for (std::size_t j = 0; j < x.size(); ++j) x[j] += Dual(offset.data()[j], velocity.data()[j]);
}

template <class Function>
void require_formula(const Function& function) {
  if (!function) fail("path: its function is empty.\n  Give one.");
}

}  // namespace

void ConditionalPath::start(std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
                            std::span<double> x) const {
  std::vector<double> velocity(x.size());
  draw(0, x0, x1, noise, x, velocity);
}

std::shared_ptr<const ConditionalPath> flow_path(Sides sides, FlowMap map) {
  require_formula(map);
  return std::make_shared<DualPath>(sides, std::move(map));
}

std::shared_ptr<const ConditionalPath> density_path(Sides sides, Distribution distribution) {
  require_formula(distribution);
  return flow_path(sides, [distribution = std::move(distribution)](Dual t, const Ends& ends,
                                                                   std::span<const double> noise, std::span<Dual> x) {
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = follow_quantile(distribution, t, ends, j, noise[j]);
  });
}

std::shared_ptr<const ConditionalPath> covariance_path(Sides sides, GaussianMoments moments) {
  require_formula(moments);
  return flow_path(sides, [moments = std::move(moments)](Dual t, const Ends& ends, std::span<const double> noise,
                                                         std::span<Dual> x) {
    Dense<Dual> covariance(x.size(), x.size());
    moments(t, ends, x, covariance);
    add_gaussian_offset(t.value, covariance, noise, x);
  });
}

std::shared_ptr<const ConditionalPath> conditional_path(GaussianPath path) {
  path.validate();
  const Sides sides = path.kind == PathKind::one_sided ? Sides::one : Sides::two;
  return flow_path(
      sides, [path = std::move(path)](Dual t, const Ends& ends, std::span<const double> noise, std::span<Dual> x) {
        const PathCoefficients weight = unchecked_coefficients(path, path.schedule, t);
        for (std::size_t j = 0; j < x.size(); ++j) {
          x[j] = weight.data * ends.x1[j] + weight.noise * noise[j];
          if (!ends.x0.empty()) x[j] += weight.source * ends.x0[j];
        }
      });
}

}  // namespace rectiflow
