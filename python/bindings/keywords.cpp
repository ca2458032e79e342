#include "keywords.hpp"

#include <fmt/format.h>

#include "bindings.hpp"
#include "model/options/option_text.hpp"
#include "rectiflow/export.hpp"

namespace rectiflow::python {
namespace {

std::vector<std::string_view> with_path_names(std::vector<std::string_view> names) {
  for (const Option<PathOptions>& option : path_options()) names.emplace_back(option.name);
  return names;
}

template <class Options>
nb::list listed(std::span<const Option<Options>> table) {
  nb::list rows;
  for (const Option<Options>& option : table)
    rows.append(nb::make_tuple(keyword_of(option.name), option.form, option.help));
  return rows;
}

nb::dict option_tables() {
  nb::dict tables;
  tables["Fit"] = listed(fit_options());
  tables["Retraining"] = listed(retraining_options());
  tables["Sample"] = listed(sample_options());
  tables["Export"] = listed(export_options());
  tables["Type"] = listed(type_options());
  tables["Couple"] = listed(couple_options());
  tables["Field"] = listed(field_options());
  tables["Path"] = listed(path_sampler_options());
  tables["ExactField"] = listed(exact_field_options());
  tables["Solver"] = listed(solver_options());
  return tables;
}

}  // namespace

std::string keyword_of(std::string_view option) {
  std::string keyword(option);
  std::replace(keyword.begin(), keyword.end(), '-', '_');
  return keyword == "as" ? "as_" : keyword;
}

bool names_option(std::string_view keyword, std::string_view option) {
  if (keyword.ends_with('_')) keyword.remove_suffix(1);
  return std::equal(keyword.begin(), keyword.end(), option.begin(), option.end(),
                    [](char a, char b) { return a == b || (a == '_' && b == '-'); });
}

std::string text_of(nb::handle value) {
  if (PyBool_Check(value.ptr())) return value.is(Py_True) ? "yes" : "no";
  const bool plain =
      nb::isinstance<nb::str>(value) || nb::isinstance<nb::int_>(value) || nb::isinstance<nb::float_>(value);
  if (plain) return nb::str(value).c_str();
  if (nb::hasattr(value, "total_seconds")) return text_of(value.attr("total_seconds")());
  if (nb::hasattr(value, "tolist")) return text_of(value.attr("tolist")());
  if (!nb::hasattr(value, "__iter__")) return nb::str(value).c_str();
  std::vector<std::string> parts;
  for (const nb::handle item : value) {
    parts.push_back(text_of(item));
    if (nb::isinstance<nb::dict>(value)) parts.back() += "=" + text_of(value[item]);
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

void refuse_keyword(std::string_view keyword, const std::vector<std::string>& known) {
  throw nb::type_error(
      fmt::format("there is no option \"{}\" here.\n  The options are: {}.", keyword, fmt::join(known, ", ")).c_str());
}

std::span<const Option<FitOptions>> path_sampler_options() {
  static const auto table = text::only(fit_options(), with_path_names({"time-sampling", "predict", "seed"}));
  return table;
}

std::span<const Option<FieldOptions>> exact_field_options() {
  static const auto table = text::only(field_options(), with_path_names({"precision", "threads", "device"}));
  return table;
}

std::span<const Option<SampleOptions>> solver_options() {
  static const auto table =
      text::only(sample_options(), {"solver", "steps", "grid", "tolerance", "noise", "trace", "probes", "seed"});
  return table;
}

void bind_options(nb::module_& module) { module.def("option_tables", option_tables); }

}  // namespace rectiflow::python
