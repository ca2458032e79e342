#pragma once

#include <string>

#include "rectiflow/data.hpp"

namespace rectiflow {

/// Reads delimited text in which every cell is a finite number, in one pass.
[[nodiscard]] Data read_numeric_table(const std::string& path, std::size_t threads);

}  // namespace rectiflow
