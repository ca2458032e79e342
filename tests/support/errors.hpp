#pragma once

#include <gmock/gmock.h>

#include <string>

#include "rectiflow/error.hpp"

namespace rectiflow::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// The message of the `Kind` that `action` throws.
template <class Kind = InputError, class Action>
std::string message_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Kind& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace rectiflow::testing
