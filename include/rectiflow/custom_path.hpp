#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "rectiflow/dual.hpp"
#include "rectiflow/matrix.hpp"
#include "rectiflow/path.hpp"
#include "rectiflow/velocity_field.hpp"

namespace rectiflow {

/// Any conditional path. It is called row by row, from several threads at once.
class ConditionalPath {
 public:
  virtual ~ConditionalPath() = default;

  /// Whether the path is conditioned on x0 as well as x1. If not, `x0` is ignored and may be empty.
  [[nodiscard]] virtual bool two_sided() const = 0;
  /// Turns standard normal `noise` into a draw `x` from p_t(. | x0, x1), and gives the conditional velocity there.
  virtual void draw(double t, std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
                    std::span<double> x, std::span<double> velocity) const = 0;
  /// The true starting law: `draw` at t = 0 without the velocity, which may be infinite there.
  virtual void start(std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
                     std::span<double> x) const;
};

enum class Sides { one, two };

/// What a path is conditioned on. `x0` is empty for a one-sided path.
struct Ends {
  std::span<const double> x0;
  std::span<const double> x1;
};

/// Writes psi_t(noise), an invertible map of standard normal noise. A two-sided map may ignore the noise and move x0.
using FlowMap = std::function<void(Dual t, const Ends& ends, std::span<const double> noise, std::span<Dual> x)>;

/// Flow first: the velocity is the map's time derivative.
[[nodiscard]] std::shared_ptr<const ConditionalPath> flow_path(Sides sides, FlowMap map);

/// P(X <= x) and P(X > x). Only the smaller is read, so give each a formula that is accurate where it is small.
struct Tails {
  Dual below;
  Dual above;
};

/// The distribution of one coordinate. Coordinates are independent given the ends.
using Distribution = std::function<Tails(Dual t, Dual x, const Ends& ends, std::size_t coordinate)>;

/// Density first, in one dimension or in product form: the velocity is -(dF/dt) / (dF/dx).
[[nodiscard]] std::shared_ptr<const ConditionalPath> density_path(Sides sides, Distribution distribution);

/// Writes the mean and the whole symmetric covariance. Both arrive as zeros.
using GaussianMoments = std::function<void(Dual t, const Ends& ends, std::span<Dual> mean, Rows<Dual> covariance)>;

/// Density first, for N(m, C): the velocity is m' + A (x - m) with the symmetric A that solves A C + C A = C', which
/// has the least kinetic energy. Each draw takes an eigendecomposition.
[[nodiscard]] std::shared_ptr<const ConditionalPath> covariance_path(Sides sides, GaussianMoments moments);

/// A built-in path behind the same interface.
[[nodiscard]] std::shared_ptr<const ConditionalPath> conditional_path(GaussianPath path);

/// How far the path's draws and velocities are from dp/dt + div(p u) = 0, relative to the size of those two terms, at
/// 0 < t < 1 and in at most 16 dimensions. By finite differences: a smooth, correct path leaves less than 1e-6.
/// A path with no density, such as the rectified one, is held to u = dx/dt instead.
[[nodiscard]] double continuity_residual(const ConditionalPath& path, double t, std::span<const double> x0,
                                         std::span<const double> x1);

using LogDensity = std::function<double(std::span<const double> x, double t)>;

/// The same for any density and field, over `points`. `step` must be small beside the density's finest detail.
[[nodiscard]] double continuity_residual(const LogDensity& log_density, VelocityField& field, double t,
                                         Rows<const double> points, double step = 1e-3);

}  // namespace rectiflow
