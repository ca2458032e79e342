#pragma once

#include "model/model.hpp"
#include "model/sampling/table_field.hpp"

namespace rectiflow {

/// Draws the cells of a table's rows that are not known, with the solver that the options call for.
class TableSampler {
 public:
  /// `rows` is the most that will be drawn at once. Refuses options that do not apply to a table. The model must
  /// outlive it.
  TableSampler(const Model& model, const SampleOptions& options, std::size_t rows);

  /// Calls take any number of rows, but work on this many at a time.
  [[nodiscard]] std::size_t chunk_rows() const { return block_rows_ * fields_.size(); }
  /// Fills the cells that hold `kOpenCell` or `kPresentCell`. `first` is the first row's number.
  void complete(std::size_t first, Rows<double> rows);
  /// Row i starts as row `first + i` of `conditions`, going round again at the end.
  void draw(Rows<const double> conditions, std::size_t first, Rows<double> out);

 private:
  const Model& model_;
  SolveOptions solve_;
  Engine engine_;
  std::size_t threads_;
  /// Each lane takes a block of rows the whole way with a field of its own, so no thread waits for the solver.
  std::vector<std::optional<TableField>> fields_;
  Team team_;
  std::size_t block_rows_;
};

[[nodiscard]] OutputLayout table_layout(const TableSchema& table, std::size_t rows);

}  // namespace rectiflow
