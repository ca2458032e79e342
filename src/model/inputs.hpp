#pragma once

#include <initializer_list>
#include <string_view>

#include "rectiflow/flow.hpp"

namespace rectiflow {

enum class Input { source, data, given, where, labels, label };

/// Refuses any member of `inputs` that `activity` would ignore.
void accept_only(const Inputs& inputs, std::initializer_list<Input> used, std::string_view activity);

}  // namespace rectiflow
