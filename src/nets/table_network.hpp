#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "data/table/schema.hpp"
#include "nets/network.hpp"

// A table's row moves along the straight path x = (1 - t) noise + t row. A number is one standard normal coordinate,
// and a class is a one-hot group of coordinates. The network sees what x tells about each cell on its own, which is
// known in closed form, and learns only what the other cells add. A given cell then looks like any that has become
// certain.
namespace rectiflow {

/// Moves a time towards 1, where fine detail is settled. Training draws its times and solvers place their steps so.
[[nodiscard]] inline double table_time(double even) {
  constexpr double kShift = 2.5;
  return kShift * even / (1 + (kShift - 1) * even);
}

/// The posterior of a standard normal number given its coordinate `x` at time `t`, and the velocity that follows.
struct NumberBelief {
  NumberBelief(double x, double t) {
    const double variance = t * t + (1 - t) * (1 - t);
    mean = static_cast<float>(t * x / variance);
    spread = static_cast<float>((1 - t) / std::sqrt(variance));
    velocity = static_cast<float>((2 * t - 1) * x / variance);
  }

  float mean;
  float spread;
  float velocity;
};

/// Where a table's columns lie in model space: the numbers, then the groups of classes.
struct TableSpace {
  explicit TableSpace(const TableSchema& schema);

  std::size_t columns;
  /// The column that each number and each group belongs to.
  std::vector<std::size_t> number_columns;
  std::vector<std::size_t> group_columns;
  /// The size of each group.
  std::vector<std::size_t> groups;
  /// Of each class, group after group. The logarithms include the tilts.
  std::vector<double> shares;
  std::vector<float> log_shares;

  /// A table without numbers has one coordinate of pure noise, so that the network keeps its form.
  [[nodiscard]] std::size_t numbers() const { return std::max<std::size_t>(number_columns.size(), 1); }
  [[nodiscard]] std::size_t classes() const { return shares.size(); }
  /// `spec` with the input and output widths that this table needs.
  [[nodiscard]] NetworkSpec fit(NetworkSpec spec) const;

  /// Writes the log-odds of each class from its share and its coordinate in `x` at time `t`, and rules out those that
  /// do not agree with `known`, which has a class or a `TableSchema` code for each group.
  void weigh_classes(std::span<const float> x, double t, std::span<const float> known, std::span<float> odds) const;
};

/// Each has a row for each row of the batch.
struct TableInput {
  graph::Value t;
  /// Of each `NumberBelief`. A number that is given has a spread of 0.
  graph::Value means;
  graph::Value spreads;
  /// From `weigh_classes`. Empty without classes, as the two below are.
  graph::Value odds;
};

struct TableOutput {
  /// What the network adds to each `NumberBelief::velocity`.
  graph::Value velocity;
  /// What the network adds to the odds, and the posterior over each group's classes that results.
  graph::Value logits;
  graph::Value posterior;
};

[[nodiscard]] TableOutput apply_table_network(const TableSpace& space, const NetworkSpec& spec, Weights& weights,
                                              const TableInput& input);

}  // namespace rectiflow
