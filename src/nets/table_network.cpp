#include "nets/table_network.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow {
namespace {

using graph::Value;

/// Each number gets a sine and a cosine at this many frequencies, an octave or more apart.
std::size_t count_waves(std::size_t numbers) { return std::min<std::size_t>(6, 128 / numbers); }

/// A wave fades out where the spread is longer than its period, since it would pass on only noise. The slow ones fade
/// early too, so that they mark the numbers that are certain.
graph::Values wave_features(const TableInput& input) {
  constexpr double kLowest = 0.25;
  constexpr double kHighest = 8;
  constexpr double kGain = 3;
  const std::size_t count = count_waves(input.means.cols());
  graph::Values features;
  for (std::size_t k = 0; k < count; ++k) {
    const double frequency = kLowest * std::pow(kHighest / kLowest, k / std::max(1.0, count - 1.0));
    const double sharpness = std::pow(4 * std::max(frequency, 2.0), 2);
    const Value root = map(graph::Function::inverse_root, graph::mix({{sharpness, input.spreads, input.spreads}}, 1));
    const Value amplitude = graph::mix({{kGain, root, root}});
    for (const double phase : {0.0, 0.25}) {
      features.push_back(amplitude * map(graph::Function::sine, graph::mix({{frequency, input.means}}, phase)));
    }
  }
  return features;
}

}  // namespace

TableSpace::TableSpace(const TableSchema& schema)
    : columns(schema.columns.size()), number_columns(schema.number_columns()), group_columns(schema.group_columns()) {
  for (const std::size_t column : group_columns) {
    groups.push_back(schema.columns[column].classes());
    for (const double share : schema.columns[column].class_shares()) {
      const double tilt = shares.size() < schema.tilts.size() ? schema.tilts[shares.size()] : 0;
      shares.push_back(share);
      log_shares.push_back(static_cast<float>(std::log(share) + tilt));
    }
  }
}

NetworkSpec TableSpace::fit(NetworkSpec spec) const {
  spec.dimension = numbers();
  spec.conditions = (1 + 2 * count_waves(numbers())) * numbers() + classes();
  spec.logits = classes();
  return spec;
}

void TableSpace::weigh_classes(std::span<const float> x, double t, std::span<const float> known,
                               std::span<float> odds) const {
  // The log-likelihood of class k is t x_k / (1 - t)^2, up to a constant. Near t = 1 a smaller factor is as decisive.
  constexpr float kRuledOut = -1e4;
  const auto factor = static_cast<float>(t / std::max(std::pow(1 - t, 2), 0.001));
  for (std::size_t k = 0; k < odds.size(); ++k) odds[k] = log_shares[k] + factor * x[k];
  for (std::size_t g = 0, first = 0; g < groups.size(); first += groups[g++]) {
    const std::span<float> group = odds.subspan(first, groups[g]);
    if (known[g] == TableSchema::kPresentClass) group.back() = kRuledOut;
    if (known[g] < 0) continue;
    std::fill(group.begin(), group.end(), kRuledOut);
    group[static_cast<std::size_t>(known[g])] = 0;
  }
}

TableOutput apply_table_network(const TableSpace& space, const NetworkSpec& spec, Weights& weights,
                                const TableInput& input) {
  // Flattened odds keep the unlikely classes apart, which a strict link between two columns depends on.
  constexpr double kFlattening = 1.0 / 3;
  constexpr double kGain = 8;
  const graph::Softmax softmax{space.groups};
  graph::Values condition = wave_features(input);
  condition.push_back(input.spreads);
  if (input.odds) condition.push_back(kGain * emit(softmax, {kFlattening * input.odds}));
  const Value out = apply_network(spec, weights, {input.means, input.t, graph::concat(condition)});
  if (!input.odds) return {out};
  const Value logits = emit(graph::Slice{spec.dimension, spec.logits}, {out});
  return {emit(graph::Slice{0, spec.dimension}, {out}), logits, emit(softmax, {input.odds + logits})};
}

}  // namespace rectiflow
