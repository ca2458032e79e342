#include "model/reference_rows.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

Population part_of(const Population& whole, bool held) {
  const auto copy = [&](const Dense<float>& table) { return Dense<float>(whole.part(table, held)); };
  return {copy(whole.points), copy(whole.conditions), copy(whole.classes)};
}

}  // namespace

Population shuffled_part(const Population& population, std::size_t first, std::size_t count, std::uint64_t seed) {
  const std::vector<std::size_t> order = RandomStream(seed, "shuffle").permutation(population.points.rows());
  count = std::min(count, order.size() - first);
  const auto pick = [&](const Dense<float>& table) {
    Dense<float> picked(count, table.cols());
    for (std::size_t i = 0; i < count; ++i)
      std::copy_n(table.row(order[first + i]).data(), table.cols(), picked.row(i).data());
    return picked;
  };
  return {pick(population.points), pick(population.conditions), pick(population.classes)};
}

ReferenceRows::ReferenceRows(const Model& model, const Data& data, const Inputs& inputs)
    : all(encode_population(model.schema, sort_rows(model.schema, data, inputs))), start{.source = inputs.source} {
  const Schema& schema = model.schema;
  if (inputs.source) source.points = schema.points.encode_all(starting_rows(schema, *inputs.source).values);
  unseen_source = training_source = source;
  paired = inputs.source && model.options.coupling == Coupling::paired && model.lineage.empty();
  if (paired && source.points.rows() != all.points.rows()) {
    fail("the model learnt listed pairs, but {} and {} differ in length.\n  Give a source row for each data row.",
         inputs.source->name, data.name);
  }
  const bool is_training_file = fingerprint_of(all) == model.split.fingerprint;
  if (needs_data_rows(model)) start.data = inputs.data || !is_training_file ? inputs.data : data;

  if (is_training_file) {
    all.hold_out(model.split.holdout, model.split.seed);
    unseen = part_of(all, true);
    training = part_of(all, false);
    if (paired) {
      source.hold_out(model.split.holdout, model.split.seed);
      training_source = part_of(source, false);
      unseen_source = part_of(source, true);
    }
    note = fmt::format("{} is the training file; {} of its {} rows were held out.", data.name, all.held_out,
                       all.points.rows());
    all.held_out = 0;
    return;
  }
  unseen = all;
  note = fmt::format("{} is not the training file, so all its rows count as held out.", data.name);
  if (!inputs.data) {
    note += " Add --data with the training file for the figures that need it.";
  } else if (schema.classes.empty() && !paired) {
    training = encode_population(schema, sort_rows(schema, *inputs.data, {}));
  } else {
    training.points = schema.points.encode_all(starting_rows(schema, *inputs.data).values);
  }
}

}  // namespace rectiflow
