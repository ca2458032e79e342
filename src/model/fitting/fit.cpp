#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "model/columns.hpp"
#include "model/fitting/image_fit.hpp"
#include "model/fitting/preview.hpp"
#include "model/fitting/table_fit.hpp"
#include "model/fitting/training_job.hpp"
#include "model/inputs.hpp"
#include "model/options/choices.hpp"
#include "model/options/defaults.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

/// With room for the noise and for tails that the rows happen to lack. It is rounded, so that it gives away no row.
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

Populations encode_points(Model& model, const Data& data, const Inputs& inputs) {
  const FitOptions& options = model.options;
  const bool from_source = inputs.source || options.time;
  const bool distances_matter =
      options.coupling == Coupling::ot || options.coupling == Coupling::sinkhorn || options.path.sigma > 0;
  model.schema = make_schema(data, options, inputs, from_source && distances_matter);
  model.start.from_source = from_source;
  model.start = start_of(model);

  const Schema& schema = model.schema;
  const SortedRows rows = sort_rows(schema, data, inputs);
  Populations all;
  if (schema.time) {
    const auto snapshots = rows.snapshots();
    for (const double time : schema.time->snapshots)
      all.stages.push_back(encode_population(schema, snapshots.at(time)));
  } else {
    if (inputs.source) {
      const Data source = starting_rows(schema, *inputs.source);
      all.stages.push_back({schema.points.encode_all(source.values)});
    }
    all.stages.push_back(encode_population(schema, rows));
  }
  if (!options.own_path) model.reach = reach_of(model.path(), all);
  return all;
}

Populations encode_rows(Model& model, const Data& data, Inputs inputs) {
  if (model.options.as == Modelling::table) return encode_table(model, data, inputs.monitor);
  if (model.options.as == Modelling::images) return encode_images(model, data, inputs);
  if (inputs.source) inputs.source = as_numbers(*inputs.source);
  return encode_points(model, as_numbers(data), inputs);
}

Populations gather_populations(Model& model, const Data& data, const Inputs& inputs) {
  Populations all = encode_rows(model, data, inputs);
  if (model.options.coupling == Coupling::paired && all.stages[0].size() != data.rows()) {
    fail("--coupling paired needs a source row for each data row, but {} has {} and {} has {}.\n  Make them match.",
         inputs.source->name, all.stages[0].size(), data.name, data.rows());
  }
  if (!model.options.holdout) model.options.holdout = default_holdout(model.schema, all.rows());
  model.split = {fingerprint_of(all.stages.back()), model.options.seed, *model.options.holdout};
  for (Population& stage : all.stages) stage.hold_out(model.split.holdout, model.split.seed);
  return all;
}

}  // namespace

Flow fit(const Data& data, const FitOptions& options, const Inputs& inputs, const Destination& destination) {
  accept_only(inputs, {Input::source, Input::labels}, "training");
  Model model{options};
  FitOptions& settled = model.options;
  TrainingJob job(settled, destination, inputs.monitor);
  settle_choices(data, settled, inputs);
  if (!destination.preview.empty()) check_preview_apart(data, destination.preview);
  const Populations rows = gather_populations(model, data, inputs);
  settle_options(model, rows.rows());
  check_memory(model);
  model.weights = initial_weights(model.network(), settled.frequency.value_or(1), settled.seed);
  const Inputs start{.source = inputs.source, .data = needs_data_rows(model) ? std::optional(data) : std::nullopt};
  return std::move(job).run(std::move(model), rows, start);
}

}  // namespace rectiflow
