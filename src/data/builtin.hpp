#pragma once

#include <string>
#include <string_view>

#include "rectiflow/data.hpp"

namespace rectiflow {

inline constexpr std::string_view kBuiltinPrefix = "builtin:";

/// Draws the plane distribution that `builtin:NAME[:ROWS]` names. Row i is the same whatever ROWS is.
[[nodiscard]] Data draw_builtin(const std::string& source);

}  // namespace rectiflow
