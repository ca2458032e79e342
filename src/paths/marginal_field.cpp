#include "paths/marginal_field.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "paths/coefficients.hpp"

namespace rectiflow {

ComponentPath components_given_data(const GaussianPath& path) {
  path.validate();
  return [path](double t) {
    const TwoTerms terms = unchecked_terms(path, path.schedule, Dual::variable(t));
    return Components{.data = terms.data, .spread = terms.spread};
  };
}

ComponentPath components_given_pairs(const GaussianPath& path) {
  path.validate();
  if (path.sigma == 0) {
    fail(
        "listed pairs have a density only if the path adds noise.\n  Choose the two-sided path or the bridge, with "
        "a sigma above zero.");
  }
  return [path](double t) {
    const auto [source, data, noise] = unchecked_coefficients(path, path.schedule, Dual::variable(t));
    return Components{source, data, noise};
  };
}

void fail_without_density(double t) {
  fail(
      "the path has no width at t = {}, so it has no density and no field there.\n  Use a time further from the end, "
      "or a path that keeps some noise (sigma or sigma-min).",
      t);
}

void require_finite_speed(const Components& components, double t) {
  if (isfinite(components.source) && isfinite(components.data) && isfinite(components.spread)) return;
  fail("the path has no finite velocity at t = {}.\n  Use a time strictly between 0 and 1.", t);
}

void MarginalField::check_points(const FieldPoints& at) const {
  if (at.x.cols() != dimension() || at.t.size() != at.x.rows()) {
    fail(
        "the field has {} dimensions, and was given {} points of {} with {} times.\n  Give each point the data's "
        "columns and one time.",
        dimension(), at.x.rows(), at.x.cols(), at.t.size());
  }
  for (std::size_t i = 0; i < at.t.size(); ++i) {
    if (!(at.t[i] >= 0 && at.t[i] <= 1)) fail("point {}: the time is {}.\n  Give one from 0 to 1.", i + 1, at.t[i]);
  }
  require_finite(at.x, "the points");
}

void MarginalField::evaluate(const FieldPoints& at, const FieldValues& out) {
  check_points(at);
  const std::size_t count = at.x.rows();
  const std::array<std::pair<std::span<double>, std::size_t>, 4> outputs = {
      {{out.velocity.flat(), dimension()}, {out.divergence, 1}, {out.log_density, 1}, {out.score.flat(), dimension()}}};
  for (const auto& [values, width] : outputs) {
    if (values.empty() || values.size() == count * width) continue;
    fail("an output has room for {} numbers, not {}.\n  Give it a row for each point.", values.size(), count * width);
  }
  compute(at, out);
  for (const auto& [values, width] : outputs) {
    const auto bad = std::find_if(values.begin(), values.end(), [](double value) { return !std::isfinite(value); });
    if (bad == values.end()) continue;
    const std::size_t point = static_cast<std::size_t>(bad - values.begin()) / width;
    fail("point {}: the field overflows at t = {}.\n  Use points nearer the data, or rescale both.", point + 1,
         at.t[point]);
  }
}

}  // namespace rectiflow
