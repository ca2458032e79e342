#include "model/fitting/detail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/columns.hpp"
#include "model/fitting/stage_units.hpp"

namespace rectiflow {
namespace {

/// Under one scale some columns are always finer than others, and only a wide gap matters.
constexpr double kMostBulks = 2;
constexpr double kMostBulksUnderOneScale = 4;

bool squeezes_any(const Encoding& units, std::span<const MatrixView> sets, double bulks) {
  return std::any_of(sets.begin(), sets.end(), [&](const MatrixView& set) {
    return !squeezed_columns(units, {&set, 1}, bulks).empty();
  });
}

/// The path must start from the source alone, and the units must fit a model's metadata.
bool may_have_stages(const Model& model, std::size_t sets) {
  constexpr std::size_t kMostValues = 1'000'000;
  return !model.options.own_path && model.options.path.resolve().position(0).data == 0 &&
         sets * model.schema.points.columns() <= kMostValues;
}

void note_squeezed_column(const Schema& schema, std::span<const MatrixView> sets, const Monitor& monitor) {
  for (std::size_t k = 0; k < sets.size(); ++k) {
    const Encoding& units = schema.units_of(k);
    const std::vector<SqueezedColumn> squeezed = squeezed_columns(units, sets.subspan(k, 1), kMostBulksUnderOneScale);
    if (squeezed.empty()) continue;
    const auto [place, median, span, side] = squeezed.front();
    const std::size_t column = schema.modelled()[place];
    return monitor.note(fmt::format(
        "Most of column {} lies within {:.3g} of {:.3g} in one set, which is too fine to learn well at a "
        "scale of {:.3g}. Remove far outliers, and give all columns and sets like units.",
        column_label(schema.names.empty() ? "" : schema.names[column], column), span, median, units.scale[place]));
  }
}

}  // namespace

void resolve_detail(Model& model, std::span<const MatrixView> sets, bool one_scale, const Monitor& monitor) {
  Schema& schema = model.schema;
  const double sigma = model.options.path.sigma.value_or(0);
  if (sets.size() == 1) {
    // A path of the user's own would see a bend.
    if (!model.options.own_path) schema.points = bend_tails(schema.points, sets);
  } else if (may_have_stages(model, sets.size()) &&
             squeezes_any(schema.points, sets, one_scale ? kMostBulksUnderOneScale : kMostBulks)) {
    schema.stages = sigma > 0 ? centre_stages(schema.points, sets, sigma) : fit_stages(schema.points, sets);
    schema.points = schema.stages.back().units;
  }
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
