#pragma once

#include <optional>
#include <vector>

#include "model/model.hpp"

namespace rectiflow {

/// A user's rows, read by the formats of a table model.
struct TableRows {
  /// In the model's columns. Those that the file lacks hold `kOpenCell`.
  Matrix values;
  /// Each model column's place in the file.
  std::vector<std::optional<std::size_t>> places;
};

/// Columns go by name if both sides have names, and otherwise by position. Those that the model lacks are left out.
[[nodiscard]] TableRows read_table_rows(const Model& model, const Sheet& sheet);

/// The cells that samples must have, from `where` or `given`; sample i takes row i, going round again at the end.
[[nodiscard]] Matrix table_conditions(const Model& model, const Inputs& inputs);

}  // namespace rectiflow
