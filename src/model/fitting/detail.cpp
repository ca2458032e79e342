#include "model/fitting/detail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/columns.hpp"

namespace rectiflow {
namespace {

/// The means of the source and the data then lie on a line, which the network passes at a steady speed.
bool can_drift(const FitOptions& options, std::size_t sets) {
  return sets == 2 && !options.time && !options.own_path && options.predict == Prediction::velocity &&
         options.path.schedule.name() == Schedule().name();
}

/// If the two sets lie many of their own spreads apart, scales them by those spreads and gives the gap in model space.
std::vector<float> take_out_drift(Encoding& units, std::span<const MatrixView> sets, bool one_scale, double sigma) {
  constexpr double kMostSqueezing = 5;
  const Encoding from = fit_encoding(sets.first(1), false);
  const Encoding to = fit_encoding(sets.last(1), false);
  Encoding within = units;
  for (std::size_t j = 0; j < units.columns(); ++j) {
    within.offset[j] = std::midpoint(from.offset[j], to.offset[j]);
    const double spread = std::hypot(from.scale[j], to.scale[j]) / std::numbers::sqrt2;
    // The gap stays small enough for f32 to keep the spread beside it.
    if (units.scale[j] > 0) within.scale[j] = std::max({spread, sigma, 1e-5 * units.scale[j]});
  }
  if (one_scale) within.share_scale();
  const auto is_resolved = [](double pooled, double own) { return pooled <= kMostSqueezing * own; };
  if (std::equal(units.scale.begin(), units.scale.end(), within.scale.begin(), is_resolved)) return {};
  units = within;
  std::vector<float> drift(units.dimension());
  units.encode_row(to.offset, drift);
  for (float& half : drift) half *= 2;
  return drift;
}

void note_squeezed_column(const Schema& schema, std::span<const MatrixView> sets, const Monitor& monitor) {
  constexpr double kMostSpans = 5;
  for (const MatrixView& set : sets) {
    const std::vector<SqueezedColumn> squeezed = squeezed_columns(schema.points, {&set, 1}, kMostSpans);
    if (squeezed.empty()) continue;
    const auto [place, median, span] = squeezed.front();
    const std::size_t column = schema.modelled()[place];
    return monitor.note(
        fmt::format("Most of column {} lies within {:.3g} of {:.3g} in one set, which is too fine to learn well at a "
                    "scale of {:.3g}. Remove far outliers, and give all columns and sets like units.",
                    column_label(schema.names.empty() ? "" : schema.names[column], column), span, median,
                    schema.points.scale[place]));
  }
}

}  // namespace

void resolve_detail(Model& model, std::span<const MatrixView> sets, bool one_scale, const Monitor& monitor) {
  Encoding& units = model.schema.points;
  if (can_drift(model.options, sets.size())) {
    model.drift = take_out_drift(units, sets, one_scale, model.options.path.sigma.value_or(0));
  }
  // A bend would change distances, a drift's line, and what a path of the user's own sees.
  if (!one_scale && model.drift.empty() && !model.options.own_path) units = bend_tails(units, sets);
  note_squeezed_column(model.schema, sets, monitor);
}

double reach_of(const GaussianPath& path, const Populations& all) {
  constexpr double kNoiseReach = 6;
  float farthest = 0;
  for (const Population& stage : all.stages) {
    for (const float z : stage.points.flat()) farthest = std::max(farthest, std::abs(z));
  }
  const double of_rows = 1.5 * farthest * std::max(1.0, std::abs(path.start_mean));
  const double of_start = kNoiseReach * std::max({1.0, path.start_scale, path.sigma_min});
  return std::ceil(std::hypot(of_rows, of_start) + kNoiseReach * path.sigma);
}

}  // namespace rectiflow
