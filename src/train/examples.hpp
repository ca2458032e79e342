#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "nets/network.hpp"
#include "train/pairs.hpp"
#include "train/time_table.hpp"

namespace rectiflow {

/// A batch of points on conditional paths, with what the network should give there, as values of a graph.
class Examples {
 public:
  virtual ~Examples() = default;

  NetworkInput input;
  graph::Value target;
  /// A column, or empty for 1.
  graph::Value weight;

  /// Takes the class out of the condition of a random `share` of the rows.
  void drop_labels(double share, std::size_t class_columns);
  /// Fresh draws for each row: a time, mostly middling, and Gaussian noise.
  [[nodiscard]] graph::Value other_time();
  [[nodiscard]] graph::Value other_noise() const;

  /// What the host feeds has room for the whole batch, of which launches take the rows from `first_row` on.
  void bind(graph::Program& program, std::size_t first_row = 0) const;
  /// Does the host's share of making the rows that `launch` covers, once the pool is ready.
  virtual void prepare(const graph::Launch& /*launch*/) {}

 protected:
  /// An input that reads `memory`, or nothing if that is empty.
  graph::Value feed(graph::Graph& graph, Rows<const float> memory, bool batched);
  /// A random row of `table` for each row of the batch, or nothing if it is empty.
  graph::Value draw_from(graph::Graph& graph, Rows<const float> table, std::uint64_t stream);

 private:
  std::vector<std::pair<graph::Value, Rows<const float>>> bindings_;
  Dense<float> other_times_;
};

/// Built-in paths are drawn inside the graph. A user's own path and posterior targets come from the host.
[[nodiscard]] std::unique_ptr<Examples> make_examples(graph::Graph& graph, const ExampleRecipe& recipe,
                                                      const PairPool& pool, std::size_t rows, Team& team);

}  // namespace rectiflow
