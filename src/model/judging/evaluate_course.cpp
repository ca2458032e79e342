#include "model/judging/evaluate_course.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "model/columns.hpp"
#include "model/inputs.hpp"
#include "model/sampling/mover.hpp"
#include "model/timeline.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {
namespace {

constexpr std::size_t kSnapshotRows = 2000;

Data some_rows(const Data& data, std::size_t first, std::size_t count, std::uint64_t seed) {
  const std::vector<std::size_t> order = RandomStream(seed, "shuffle").permutation(data.values.rows());
  return select_rows(data, std::span(order).subspan(first, count));
}

}  // namespace

Evaluation evaluate_course(const Flow& flow, const Data& data, const SampleOptions& options, const Inputs& inputs) {
  accept_only(inputs, {}, "eval of a time course");
  const Model& model = flow.model();
  const TimeColumn& course = model.schema.time.value();
  const auto snapshots = sort_rows(model.schema, data, inputs).snapshots();
  const std::size_t threads = options.threads.value_or(0);

  Evaluation result;
  std::size_t visited = 0;
  for (const auto& [time, arrived] : snapshots) {
    inputs.monitor.advance({"evaluating", ++visited, snapshots.size()});
    if (model_time(model.schema, time) == 0) continue;
    const auto next = std::lower_bound(course.snapshots.begin(), course.snapshots.end(), time);
    const double from = next[-1];
    const std::size_t count =
        snapshots.contains(from) ? std::min({kSnapshotRows, snapshots.at(from).size(), arrived.size() / 2}) : 0;
    if (count == 0) {
      result.notes.push_back(
          fmt::format("Time {} is not scored: that takes two rows there and one at {}.", time, from));
      continue;
    }
    const Data start = some_rows(snapshots.at(from).points, 0, count, options.seed);
    const Matrix moved = flow.transport(start, {from, time}, options);
    const Data real = some_rows(arrived.points, 0, count, options.seed);
    const Data twin = some_rows(arrived.points, count, count, options.seed);
    const std::string how =
        fmt::format("{} rows moved from time {}{}", count, from, *next == time ? "" : "; not trained on");
    for (const int power : {1, 2}) {
      result.figures.push_back({fmt::format("w{}_at_{}", power, time),
                                wasserstein(moved, real.values, {power, threads}),
                                wasserstein(twin.values, real.values, {power, threads}), how});
    }
    if (*next != time || !model.has_one_scale()) continue;
    const Matrix x(model.schema.points.encode_all(start.values).view());
    Mover mover(model, options, {{model_time(model.schema, from), model_time(model.schema, time)}, count});
    const double energy = mover.geometry(x, {}).path_energy * model.unit() * model.unit() / model.schema.legs();
    result.figures.push_back({fmt::format("path_energy_to_{}", time), energy,
                              std::pow(wasserstein(start.values, real.values, {2, threads}), 2),
                              "over this gap; floor: the optimal transport cost"});
  }
  if (result.figures.empty()) {
    fail("{} has no two snapshots to compare.\n  Give rows at two or more times, with the time column.", data.name);
  }
  return result;
}

}  // namespace rectiflow
