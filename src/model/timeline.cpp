#include "model/timeline.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// A leg, and how far through it.
struct Place {
  std::size_t leg;
  Dual share;
};

double growth_over(const Schema& schema, std::size_t leg) {
  return schema.stages.empty() ? 1 : schema.stages[leg + 1].size / schema.stages[leg].size;
}

/// Multiplies the odds of `share` by `factor`. The ends stay exact.
Dual warped(Dual share, double factor) {
  if (factor == 1 || share < 0 || share > 1) return share;
  return factor * share / (1 - share + factor * share);
}

/// In the user's time.
Place place_of(const Schema& schema, double t) {
  const std::size_t leg = std::min(static_cast<std::size_t>(t * schema.legs()), schema.legs() - 1);
  return {leg, warped(Dual::variable(t) * schema.legs() - leg, 1 / growth_over(schema, leg))};
}

}  // namespace

double model_time(const Schema& schema, double time) {
  if (!schema.time) return warped(time, growth_over(schema, 0)).value;
  const std::vector<double>& snapshots = schema.time->snapshots;
  if (!(time >= snapshots.front() && time <= snapshots.back())) {
    fail("the time {} lies outside the snapshots.\n  Give one from {} to {}.", time, snapshots.front(),
         snapshots.back());
  }
  const auto after = std::upper_bound(snapshots.begin(), snapshots.end() - 1, time);
  const auto leg = static_cast<std::size_t>(after - snapshots.begin() - 1);
  const double share = (time - after[-1]) / (*after - after[-1]);
  return (leg + warped(share, growth_over(schema, leg)).value) / schema.legs();
}

Dual users_time(const Schema& schema, double t) {
  const auto [leg, share] = place_of(schema, t);
  if (!schema.time) return share;
  const std::vector<double>& snapshots = schema.time->snapshots;
  return snapshots[leg] + (snapshots[leg + 1] - snapshots[leg]) * share;
}

Encoding units_at(const Schema& schema, double t) {
  if (schema.stages.empty()) return schema.points;
  const auto [leg, share] = place_of(schema, t);
  return blend(schema.stages[leg].units, schema.stages[leg + 1].units, share.value);
}

}  // namespace rectiflow
