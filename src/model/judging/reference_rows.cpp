#include "model/judging/reference_rows.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/gather.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

Population part_of(const Population& whole, bool held) {
  const auto copy = [&](const Dense<float>& table) { return Dense<float>(whole.part(table, held)); };
  return {copy(whole.points), copy(whole.conditions), copy(whole.classes)};
}

}  // namespace

Population shuffled_part(const Population& population, std::size_t first, std::size_t count, std::uint64_t seed) {
  const std::size_t rows = population.points.rows();
  count = std::min(count, rows - first);
  // The start of a Fisher-Yates shuffle, which keeps only the places that it has touched.
  const RandomStream random(seed, "shuffle");
  std::unordered_map<std::size_t, std::size_t> order;
  const auto at = [&](std::size_t i) -> std::size_t& { return order.try_emplace(i, i).first->second; };
  for (std::size_t i = 0; i < first + count; ++i) std::swap(at(i), at(i + random.below(i, rows - i)));
  std::vector<std::size_t> picks(count);
  for (std::size_t i = 0; i < count; ++i) picks[i] = at(first + i);
  const auto pick = [&](const Dense<float>& table) { return gather_rows(table.view(), picks); };
  return {pick(population.points), pick(population.conditions), pick(population.classes)};
}

std::size_t rows_to_judge(const Model& model, std::size_t most) {
  return std::clamp(most * 200 / model.schema.points.dimension(), most / 4, most);
}

double median_nearness(Rows<const Neighbour> neighbours) {
  std::vector<double> distances(neighbours.rows());
  for (std::size_t i = 0; i < distances.size(); ++i) distances[i] = neighbours(i, 0).distance;
  std::sort(distances.begin(), distances.end());
  return distances[distances.size() / 2];
}

bool has_listed_pairs(const Model& model, const Data& data, const Inputs& inputs) {
  if (!inputs.source || model.options.coupling != Coupling::paired || !model.lineage.empty()) return false;
  if (inputs.source->rows() == data.rows()) return true;
  fail("the model learnt listed pairs, but {} and {} differ in length.\n  Give a source row for each data row.",
       inputs.source->name, data.name);
}

Inputs starting_inputs(const Model& model, const Data& data, const Inputs& inputs, bool is_training_file) {
  Inputs start{.source = inputs.source};
  if (needs_data_rows(model)) start.data = inputs.data || !is_training_file ? inputs.data : data;
  return start;
}

std::string held_out_note(const Data& data, const Inputs& inputs, std::optional<std::size_t> held_out) {
  if (held_out)
    return fmt::format("{} is the training file; {} of its {} rows were held out.", data.name, *held_out, data.rows());
  return fmt::format("{} is not the training file, so all its rows count as held out.{}", data.name,
                     inputs.data ? "" : " Add --data with the training file for the figures that need it.");
}

Task judged_task(const Model& model) {
  Task task = model.task();
  task.examples.jumps = false;
  task.examples.target = Target::conditional;
  return task;
}

SampleOptions plain_sampling(const Model& model, const SampleOptions& options, std::optional<std::size_t> steps) {
  SampleOptions plain{.steps = steps,
                      .guidance = options.guidance,
                      .seed = options.seed,
                      .threads = options.threads,
                      .device = options.device,
                      .precision = options.precision};
  if (steps && !model.network().mean_flow) plain.solver = Method::euler;
  return plain;
}

ReferenceRows::ReferenceRows(const Model& model, const Data& data, const Inputs& inputs)
    : all(encode_population(model.schema, sort_rows(model.schema, data, inputs))) {
  const Schema& schema = model.schema;
  if (inputs.source) source.points = schema.units_of(0).encode_all(starting_rows(schema, *inputs.source).values);
  unseen_source = training_source = source;
  paired = has_listed_pairs(model, data, inputs);
  const bool is_training_file = fingerprint_of(all) == model.split.fingerprint;
  start = starting_inputs(model, data, inputs, is_training_file);

  if (is_training_file) {
    all.hold_out(model.split.holdout, model.split.seed);
    unseen = part_of(all, true);
    training = part_of(all, false);
    if (paired) {
      source.hold_out(model.split.holdout, model.split.seed);
      training_source = part_of(source, false);
      unseen_source = part_of(source, true);
    }
    note = held_out_note(data, inputs, all.held_out);
    all.held_out = 0;
    return;
  }
  unseen = all;
  note = held_out_note(data, inputs, std::nullopt);
  if (!inputs.data) return;
  if (schema.classes.empty() && !paired) {
    training = encode_population(schema, sort_rows(schema, *inputs.data, {}));
  } else {
    training.points = schema.points.encode_all(starting_rows(schema, *inputs.data).values);
  }
}

}  // namespace rectiflow
