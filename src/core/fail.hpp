#pragma once

#include <fmt/core.h>

#include <utility>

#include "rectiflow/error.hpp"

namespace rectiflow {

/// Throws a `Kind` with a formatted message: the place and the cause, then the remedy on an indented line.
template <class Kind = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace rectiflow
