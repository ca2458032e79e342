#include "model/tools/table_facts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/table/inference.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// `values` hold the column's least and greatest.
Fact describe_typed_column(const ColumnFormat& format, std::size_t j, std::vector<double> values, double missing) {
  constexpr std::size_t kListed = 6;
  std::string text(name_of(format.type));
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (format.withheld()) {
    text += ", not learnt: samples get placeholders";
  } else if (format.has_words()) {
    text += fmt::format(", {}:", counted(format.words.size(), "value"));
    for (std::size_t k = 0; k < std::min(format.words.size(), kListed); ++k)
      text += fmt::format(" {}", excerpt(format.words[k]));
    if (format.words.size() > kListed) text += " ...";
  } else if (!values.empty()) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    text += fmt::format(", {} to {}", format.spell(*least), format.spell(*most));
  }
  if (missing > 0) text += fmt::format("; {:.3g}% missing", 100 * missing);
  return {fmt::format("column {}{}{}", j + 1, format.name.empty() ? "" : ", ", format.name), text};
}

}  // namespace

std::vector<Fact> describe_table(const TableSchema& table) {
  std::vector<Fact> facts{{"columns", fmt::to_string(table.columns.size())}};
  for (const ColumnSchema& column : table.columns) {
    const std::vector<double> values =
        column.marginal ? std::vector{column.marginal->least, column.marginal->most} : column.levels;
    facts.push_back(describe_typed_column(column.format, facts.size() - 1, values, column.missing));
  }
  return facts;
}

std::vector<Fact> describe_as_table(const Data& data, const TypeOptions& options) {
  const bool asked = !options.types.empty() || options.dates || options.missing;
  const std::string reason = asked ? "of the options given" : reason_for_table(data);
  if (reason.empty()) return {};
  const std::vector<ColumnFormat> formats = infer_formats(data, options);
  const std::shared_ptr<const Sheet> sheet = sheet_of(data);
  std::vector<Fact> facts{{"format", data.format},
                          {"rows", fmt::to_string(data.rows())},
                          {"columns", fmt::to_string(formats.size())},
                          {"modelled as", "a table, because " + reason}};
  for (std::size_t j = 0; j < formats.size(); ++j) {
    std::vector<double> values(data.rows());
    read_values(*sheet, j, formats[j], options, {values.data(), values.size(), 1}, 0);
    const auto gaps = std::count_if(values.begin(), values.end(), [](double value) { return std::isnan(value); });
    facts.push_back(describe_typed_column(formats[j], j, std::move(values), static_cast<double>(gaps) / data.rows()));
  }
  return facts;
}

}  // namespace rectiflow
