#include "model/inputs.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace rectiflow {

void accept_only(const Inputs& inputs, std::initializer_list<Input> used, std::string_view activity) {
  const auto check = [&](Input input, bool present, const char* name) {
    if (!present || std::find(used.begin(), used.end(), input) != used.end()) return;
    fail("{} has no use for --{}.\n  Leave it out.", activity, name);
  };
  check(Input::source, inputs.source.has_value(), "source");
  check(Input::data, inputs.data.has_value(), "data");
  check(Input::given, inputs.given.has_value(), "given");
  check(Input::where, !inputs.where.empty(), "where");
  check(Input::labels, inputs.labels.has_value(), "labels");
  check(Input::label, inputs.label.has_value(), "label");
}

}  // namespace rectiflow
