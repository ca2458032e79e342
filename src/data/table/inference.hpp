#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/sheet.hpp"
#include "rectiflow/table.hpp"

namespace rectiflow {

/// The formats that the cells suggest. `read_values` then refuses any cell that does not suit its column.
[[nodiscard]] std::vector<ColumnFormat> suggest_formats(const Sheet& sheet, const TypeOptions& options);

/// Why the data is best modelled as a table, such as `column "sex" holds text`. Empty for continuous numbers and
/// arrays.
[[nodiscard]] std::string reason_for_table(const Data& data);

}  // namespace rectiflow
