#include "report/subject.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "model/inputs.hpp"
#include "model/judging/reference_rows.hpp"
#include "model/start.hpp"
#include "model/timeline.hpp"

namespace rectiflow::report {
namespace {

constexpr std::size_t kMostRows = 12'000;

/// As many as the network can carry from start to end in about half a second.
std::size_t particle_count(const Flow& flow) {
  return rows_to_judge(flow.model(), std::clamp<std::size_t>(1'000'000'000 / flow.parameters(), 2000, kMostRows));
}

Dense<float> repeated(const Dense<float>& table, std::size_t rows) {
  Dense<float> result(rows, table.cols());
  for (std::size_t i = 0; i < result.size(); ++i) result.flat()[i] = table.flat()[i % table.size()];
  return result;
}

Matrix converted(Matrix rows, const Encoding& from, const Encoding& to) {
  if (from == to) return rows;
  Matrix values(rows.rows(), from.columns());
  from.decode(rows, values);
  to.encode(values, rows);
  return rows;
}

void take_snapshots(Subject& subject, const Data& data, const Inputs& inputs, std::size_t count) {
  accept_only(inputs, {}, "the report of a time course");
  const Schema& schema = subject.model.schema;
  const auto some_of = [&](const SortedRows& rows, std::size_t most) {
    return shuffled_part(encode_population(schema, rows), 0, most, subject.options.seed);
  };
  const SortedRows rows = sort_rows(schema, data, inputs);
  subject.real = some_of(rows, kMostRows);
  for (const auto& [time, snapshot] : rows.snapshots()) {
    subject.snapshots[time] = Matrix(some_of(snapshot, count).points.view());
  }
  if (subject.snapshots.size() < 2) {
    fail("{} has no two snapshots to show.\n  Give rows at two or more times, with the time column.", data.name);
  }
  const auto& [first_time, first_rows] = *subject.snapshots.begin();
  subject.starts = subject.modelled(first_rows, model_time(schema, first_time));
  subject.distinct_starts = subject.starts.rows();
}

void draw_starts(Subject& subject, const Data& data, const Inputs& inputs, std::size_t count) {
  accept_only(inputs, {Input::source, Input::data, Input::labels, Input::label}, "report");
  const std::uint64_t seed = subject.options.seed;
  const ReferenceRows rows(subject.model, data, inputs);
  subject.real = shuffled_part(rows.all, 0, kMostRows, seed);
  subject.conditions = repeated(subject.real.conditions, count);
  subject.distinct_starts = inputs.source ? std::min(count, rows.source.points.rows()) : count;
  subject.starts = Matrix(count, rows.all.points.cols());
  StartingLaw(subject.model, rows.start, seed).draw(0, subject.starts);
  if (rows.paired) subject.starts = Matrix(repeated(shuffled_part(rows.source, 0, count, seed).points, count).view());
}

}  // namespace

Subject::Subject(const Flow& flow, const Data& data, const SampleOptions& sample_options, const Inputs& inputs)
    : model(flow.model()), options(sample_options), monitor(inputs.monitor) {
  options.trace.reset();
  options.probes.reset();
  (model.schema.time ? take_snapshots : draw_starts)(*this, data, inputs, particle_count(flow));
}

Matrix Subject::pictured(Matrix rows, double t) const {
  return converted(std::move(rows), units_at(model.schema, t), model.schema.points);
}

Matrix Subject::modelled(Matrix rows, double t) const {
  return converted(std::move(rows), model.schema.points, units_at(model.schema, t));
}

}  // namespace rectiflow::report
