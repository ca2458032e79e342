#pragma once

#include <memory>
#include <span>

#include "backends/engine.hpp"
#include "nets/table_network.hpp"
#include "rectiflow/solver.hpp"

namespace rectiflow {

/// A trained table's velocity field over its numbers and classes, conditioned on whatever is known of each row.
class TableField final : public VelocityField {
 public:
  /// The schema and the weights must outlive it. `rows` is the most that one call takes.
  TableField(const TableSchema& schema, const NetworkSpec& network, const float* weights, Engine engine,
             std::size_t rows, std::size_t threads);

  /// Draws the cells of `rows` that are open or only known to be present. Random numbers depend on `options.seed` and
  /// on the row's number, which starts at `options.first_row`. The classes' velocity is singular at t = 1, so
  /// `options.to` lies just short of it, and the posterior there settles what is left.
  void complete(Rows<double> rows, const SolveOptions& options);

  [[nodiscard]] std::size_t dimension() const override { return space_.numbers() + space_.classes(); }
  void velocity(const FieldPoints& at, Rows<double> velocity) override;

 private:
  void condition_on(Rows<const double> rows, RandomStream random, std::size_t first_row);
  /// Runs the network, which leaves its results in `velocity_` and `posterior_`.
  void evaluate(const FieldPoints& at);
  template <class Work>
  void each_row(std::size_t rows, const Work& work);

  const TableSchema& schema_;
  TableSpace space_;
  Team team_;
  std::unique_ptr<graph::Program> program_;
  /// By row: the encoded cells, and the coordinates of the numbers that are given, or NaN.
  Dense<float> coded_, fixed_;
  Dense<float> t_, means_, spreads_, odds_, velocity_, posterior_;
};

}  // namespace rectiflow
