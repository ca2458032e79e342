#pragma once

#include <vector>

#include "nets/table_network.hpp"
#include "train/examples.hpp"

namespace rectiflow {

struct TableRecipe {
  TableSpace space;
  /// The columns that are always given, and so never drawn.
  std::vector<std::size_t> given;
};

/// Noisy rows of a table, drawn by the host from rows that `TableSchema::encode` made. In some, a random set of columns
/// is given free of noise, which teaches the network to condition on any set.
class TableExamples final : public Examples {
 public:
  TableExamples(graph::Graph& graph, TableRecipe recipe, TimeSampling times, Rows<const float> coded, std::size_t rows,
                Team& team);

  struct Loss {
    /// The mean squared error of the velocities and of the posteriors.
    graph::Value error;
    /// Its gradient is that of the velocities' squared error plus twice the classes' cross-entropy.
    graph::Value objective;
  };
  [[nodiscard]] Loss loss(const NetworkSpec& network, Weights& weights) const;
  void prepare(const graph::Launch& launch) override;

 private:
  void draw_row(RandomStream random, std::size_t i, std::vector<bool>& given, std::span<float> known);

  TableRecipe recipe_;
  TimeSampling times_;
  Rows<const float> coded_;
  Team& team_;
  Dense<float> t_, means_, spreads_, free_, velocity_, odds_, one_hot_;
  TableInput fed_;
  graph::Value fed_free_, fed_one_hot_;
};

}  // namespace rectiflow
