#include <map>

#include "core/fail.hpp"
#include "data/words.hpp"
#include "model/columns.hpp"
#include "model/fitting/detail.hpp"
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

Populations encode_points(Model& model, const Data& data, const Inputs& inputs) {
  const FitOptions& options = model.options;
  const bool from_source = inputs.source || options.time;
  const bool one_scale = from_source && (options.coupling == Coupling::ot || options.coupling == Coupling::sinkhorn ||
                                         options.path.sigma > 0);
  model.schema = make_schema(data, options, inputs, one_scale);
  const Schema& schema = model.schema;
  const SortedRows rows = sort_rows(schema, data, inputs);
  std::vector<SortedRows> stages;
  if (schema.time) {
    const auto snapshots = rows.snapshots();
    for (const double time : schema.time->snapshots) stages.push_back(snapshots.at(time));
  } else {
    if (inputs.source) stages.push_back({starting_rows(schema, *inputs.source)});
    stages.push_back(rows);
  }
  std::vector<MatrixView> sets;
  sets.reserve(stages.size());
  for (const SortedRows& stage : stages) sets.push_back(stage.points.values);
  resolve_detail(model, sets, one_scale, inputs.monitor);
  model.start.from_source = from_source;
  model.start = start_of(model);

  Populations all;
  for (const SortedRows& stage : stages) {
    const bool is_last = &stage == &stages.back();
    all.stages.push_back(is_last ? encode_population(schema, stage)
                                 : Population{schema.units_of(all.stages.size()).encode_all(stage.points.values)});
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

/// "a" and "A" may be two classes of letter, or one that was typed in two ways.
void note_classes_alike(const std::vector<std::string>& classes, const Monitor& monitor) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : classes) {
    const auto [earlier, is_new] = spellings.try_emplace(lower_case(name), name);
    if (is_new) continue;
    return monitor.note(
        fmt::format("The labels {} and {} are learnt as two classes. If they are one, spell them alike.",
                    excerpt(earlier->second), excerpt(name)));
  }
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
  note_classes_alike(model.schema.classes, inputs.monitor);
  settle_options(model, rows.rows());
  check_memory(model);
  model.weights = initial_weights(model.network(), settled.frequency.value_or(1), settled.seed);
  const Inputs start{.source = inputs.source, .data = needs_data_rows(model) ? std::optional(data) : std::nullopt};
  return std::move(job).run(std::move(model), rows, start);
}

}  // namespace rectiflow
