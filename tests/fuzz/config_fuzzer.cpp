#include "data/text/config.hpp"
#include "fuzz/fuzzer.hpp"
#include "model/options/option_text.hpp"

namespace rectiflow::fuzz {
namespace {

/// What an option prints must be read back as the same.
template <class Options>
void set_and_print(std::span<const Option<Options>> table, const std::string& name, const std::string& value) {
  for (const Option<Options>& option : table) {
    if (option.name != name) continue;
    Options first;
    Options second;
    option.set(first, value);
    const std::optional<std::string> printed = option.get(first);
    if (printed) option.set(second, *printed);
    if (option.get(second) != printed) throw std::logic_error(name + " changes when it is read back");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  return {"steps = 100\nbudget = \"1.5m\"\nlr = 1e-3\n[part]\ngiven = [\"a\", \"b c\"]\nschedule = polynomial:2\n",
          "; note\ngrid = 0,0.5,1\nsolver = 'euler'\ntypes = a=real,b=text\nmissing = [NA, \"?\"]\ntime = t\nflips = "
          "true\n",
          "[sample]\nsteps = 2\n[train]\ngiven = [\n  a, # first\n]\n"};
}

void exercise(std::string_view input) {
  std::vector<std::string> names;
  for (const auto& option : fit_options()) names.push_back(option.name);
  for (const auto& option : retraining_options()) names.push_back(option.name);
  for (const auto& option : sample_options()) names.push_back(option.name);
  for (const auto& [name, values] : read_config(as_file(input), names, std::vector<std::string>{"sample"})) {
    const std::string value = fmt::to_string(fmt::join(values, ","));
    set_and_print(fit_options(), name, value);
    set_and_print(retraining_options(), name, value);
    set_and_print(sample_options(), name, value);
  }
}

}  // namespace rectiflow::fuzz
