#include "rectiflow/path.hpp"

#include <cmath>
#include <string_view>

#include "core/fail.hpp"
#include "paths/coefficients.hpp"

namespace rectiflow {
namespace {

[[noreturn]] void fail_infinite_speed(const GaussianPath& path, double t) {
  fail("the {} with the {} schedule has no finite velocity at t = {}.\n  Use a time strictly between 0 and 1.",
       path.kind == PathKind::bridge ? "bridge" : "path", path.schedule.name(), t);
}

/// The variance of a two-sided path's noise. It is smooth even where its root is not.
Dual added_variance(const GaussianPath& path, Dual t) {
  return path.sigma * path.sigma * (path.kind == PathKind::bridge ? t * (1 - t) : 1);
}

}  // namespace

PathCoefficients unchecked_coefficients(const GaussianPath& path, const Schedule& schedule, Dual t) {
  const auto [a, b] = schedule(t);
  switch (path.kind) {
    case PathKind::one_sided: return {0, path.start_mean * a + b, path.start_scale * a + path.sigma_min * b};
    case PathKind::bridge: return {a, b, sqrt(added_variance(path, t))};
    default: return {a, b, path.sigma};
  }
}

TwoTerms unchecked_terms(const GaussianPath& path, const Schedule& schedule, Dual t) {
  const auto [source, data, noise] = unchecked_coefficients(path, schedule, t);
  if (path.kind == PathKind::one_sided) return {noise, data};
  // The root of a square would lose the derivative where the source weight reaches zero.
  if (path.sigma == 0) return {source, data};
  return {sqrt(source * source + added_variance(path, t)), data};
}

void GaussianPath::validate() const {
  const auto require_width = [](std::string_view option, double value) {
    if (!std::isfinite(value) || value < 0) fail("{} is {}.\n  Give a finite number, zero or more.", option, value);
  };
  require_width("sigma", sigma);
  require_width("sigma-min", sigma_min);
  if (!std::isfinite(start_mean)) fail("start-mean is {}.\n  Give a finite number.", start_mean);
  if (!std::isfinite(start_scale) || start_scale <= 0) {
    fail("start-scale is {}.\n  Give a finite number above zero.", start_scale);
  }
  if (kind != PathKind::one_sided && (sigma_min != 0 || start_mean != 0 || start_scale != 1)) {
    fail(
        "sigma-min, start-mean and start-scale shape the one-sided path only.\n  Choose that path, or leave them out.");
  }
  if (kind == PathKind::rectified && sigma != 0) {
    fail("the rectified path adds no noise, so it takes no sigma.\n  Choose the two-sided path or the bridge.");
  }
  if (kind == PathKind::one_sided && sigma != 0) {
    fail("the one-sided path takes no sigma.\n  Set its width with start-scale and sigma-min.");
  }
  if (start_mean * sigma_min == start_scale) {
    fail("the path ends at a multiple of its start, so there is nothing to learn.\n  Lower start-mean or sigma-min.");
  }
  if (kind == PathKind::bridge && sigma == 0) {
    fail("the bridge needs a sigma above zero.\n  Give one, or choose the rectified path.");
  }
}

PathCoefficients GaussianPath::at(double t) const {
  const PathCoefficients coefficients = unchecked_coefficients(*this, schedule, Dual::variable(t));
  if (!is_finite(coefficients)) fail_infinite_speed(*this, t);
  return coefficients;
}

PathWeights GaussianPath::position(double t) const {
  const auto [source, data, noise] = unchecked_coefficients(*this, schedule, t);
  return {source.value, data.value, noise.value};
}

Dual GaussianPath::spread(double t) const {
  const Dual result = unchecked_terms(*this, schedule, Dual::variable(t)).spread;
  if (!isfinite(result)) fail_infinite_speed(*this, t);
  return result;
}

double GaussianPath::conditional_velocity(double t, double x, double x0, double x1) const {
  const auto [source, data, noise] = at(t);
  if (kind == PathKind::one_sided && noise == 0) {
    fail(
        "the path has narrowed to a point at t = {}, so it has no velocity field there.\n  Use an earlier time, or a "
        "sigma-min above zero.",
        t);
  }
  const Dual mean = kind == PathKind::one_sided ? data * x1 : source * x0 + data * x1;
  if (noise.derivative == 0) return mean.derivative;
  return mean.derivative + noise.derivative / noise.value * (x - mean.value);
}

}  // namespace rectiflow
