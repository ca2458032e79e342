#pragma once

#include <string>

#include "rectiflow/data.hpp"

namespace rectiflow {

/// Reads delimited text in one pass.
[[nodiscard]] Data read_delimited(const std::string& path, const ReadOptions& options);

}  // namespace rectiflow
