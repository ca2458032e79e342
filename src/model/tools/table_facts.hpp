#pragma once

#include <vector>

#include "data/table/schema.hpp"
#include "rectiflow/flow.hpp"

namespace rectiflow {

/// A line for each column: its type, its values and how many are missing.
[[nodiscard]] std::vector<Fact> describe_table(const TableSchema& table);

/// What `describe` gives for data that would be modelled as a table, and nothing for any other.
[[nodiscard]] std::vector<Fact> describe_as_table(const Data& data, const TypeOptions& options);

}  // namespace rectiflow
