#include "model/sampling/table_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "data/columns.hpp"
#include "data/words.hpp"
#include "model/inputs.hpp"

namespace rectiflow {
namespace {

/// Whether the model has learnt nothing that contradicts `value`.
bool is_possible(const ColumnSchema& column, double value) {
  if (std::isnan(value)) return column.missing > 0;
  if (column.marginal) return column.format.type != ColumnType::integer || value == std::trunc(value);
  return std::find(column.levels.begin(), column.levels.end(), value) != column.levels.end();
}

std::string describe_choices(const ColumnSchema& column) {
  if (column.marginal) {
    return fmt::format("a value such as {} or {}", column.format.spell(column.marginal->least),
                       column.format.spell(column.marginal->most));
  }
  constexpr std::size_t kListed = 20;
  std::vector<std::string> listed;
  for (std::size_t k = 0; k < std::min(column.levels.size(), kListed); ++k) {
    listed.push_back(excerpt(column.format.spell(column.levels[k])));
  }
  return fmt::format("one of: {}{}", fmt::join(listed, ", "), column.levels.size() > kListed ? ", ..." : "");
}

Matrix conditions_by_where(const Model& model, const std::vector<std::string>& where) {
  const std::vector<std::string> names = model.table->names();
  Matrix row(1, model.table->columns.size(), kOpenCell);
  for (const std::string& clause : where) {
    // Both a name and a value, such as <=50K, may hold an equals sign.
    std::size_t sign = clause.find('=');
    if (sign == std::string::npos) fail("--where cannot be {}.\n  Write COLUMN=VALUE.", excerpt(clause));
    while (!find_column(names, row.cols(), clause.substr(0, sign)) && sign != clause.rfind('=')) {
      sign = clause.find('=', sign + 1);
    }
    const std::size_t j = require_column(names, row.cols(), clause.substr(0, sign), "the model", "--where");
    const ColumnSchema& column = model.table->columns[j];
    if (column.format.withheld()) {
      fail("--where {}: the column was not learnt, since it holds identifiers or free text.\n  Leave it out.", clause);
    }
    if (row(0, j) != kOpenCell) fail("--where {}: that column has a value already.\n  Give each column once.", clause);
    const ValueParser parse(column.format, Decimal::unknown, model.options.table);
    const std::optional<double> value = parse(trimmed(std::string_view(clause).substr(sign + 1)));
    if (!value || !is_possible(column, *value)) {
      fail("--where {}: the model knows no such value in that column.\n  Give {}.", clause, describe_choices(column));
    }
    row(0, j) = *value;
  }
  return row;
}

Matrix conditions_by_file(const Model& model, const Data& data) {
  const std::shared_ptr<const Sheet> sheet = sheet_of(data);
  const std::vector<std::size_t>& given = model.schema.given;
  TableRows rows = read_table_rows(model, *sheet);
  for (std::size_t from = 0; from < sheet->columns.size() && given.empty(); ++from) {
    if (std::find(rows.places.begin(), rows.places.end(), from) != rows.places.end()) continue;
    fail("{}: the model has no column {}.\n  Remove it, or correct its name.", data.name, excerpt(sheet->names[from]));
  }
  for (std::size_t j = 0; j < rows.values.cols(); ++j) {
    const ColumnSchema& column = model.table->columns[j];
    const bool used = !column.format.withheld() && (given.empty() || std::binary_search(given.begin(), given.end(), j));
    for (std::size_t i = 0; i < rows.values.rows(); ++i) {
      double& value = rows.values(i, j);
      // A gap leaves the cell to be drawn, except in a column that the model never learnt to draw.
      if (!used || (std::isnan(value) && given.empty())) value = kOpenCell;
      if (value == kOpenCell || is_possible(column, value)) continue;
      fail("{}, row {}, column {}: the model knows no such value.\n  Give {}.", data.name, i + 1,
           column_label(column.format.name, j), describe_choices(column));
    }
  }
  return std::move(rows.values);
}

void note_extrapolation(const TableSchema& table, Rows<const double> conditions, const Monitor& monitor) {
  for (const std::size_t j : table.number_columns()) {
    const ColumnSchema& column = table.columns[j];
    for (std::size_t i = 0; i < conditions.rows(); ++i) {
      const double value = conditions(i, j);
      if (!std::isfinite(value) || (value >= column.marginal->least && value <= column.marginal->most)) continue;
      monitor.note(fmt::format("Column {} was learnt from {} to {}. Rows with {} are drawn as at the nearer end.",
                               column_label(column.format.name, j), column.format.spell(column.marginal->least),
                               column.format.spell(column.marginal->most), column.format.spell(value)));
      break;
    }
  }
}

}  // namespace

TableRows read_table_rows(const Model& model, const Sheet& sheet) {
  const std::vector<std::string> names = model.table->names();
  const std::vector<std::size_t>& given = model.schema.given;
  const std::size_t count = model.table->columns.size();
  TableRows rows{Matrix(sheet.cells.rows(), count, kOpenCell), std::vector<std::optional<std::size_t>>(count)};
  if (!names.empty() && !sheet.names.empty() && names != sheet.names) {
    for (std::size_t j = 0; j < count; ++j) rows.places[j] = find_column(sheet.names, 0, names[j]);
    if (std::count(rows.places.begin(), rows.places.end(), std::nullopt) == std::ssize(rows.places)) {
      fail("{} has none of the model's columns.\n  Name them as in training, such as {}.", sheet.name,
           excerpt(names[0]));
    }
  } else if (sheet.columns.size() == count || sheet.columns.size() == given.size()) {
    for (std::size_t k = 0; k < sheet.columns.size(); ++k)
      rows.places[sheet.columns.size() == count ? k : given[k]] = k;
  } else {
    fail("{} has {}, where {} are needed.\n  Give rows with the columns that the model was trained on.", sheet.name,
         counted(sheet.columns.size(), "column"), count);
  }
  for (std::size_t j = 0; j < count; ++j) {
    if (rows.places[j])
      read_values(sheet, *rows.places[j], model.table->columns[j].format, model.options.table, rows.values, j);
  }
  return rows;
}

Matrix table_conditions(const Model& model, const Inputs& inputs) {
  accept_only(inputs, {Input::given, Input::where}, "sampling a table");
  if (inputs.given && !inputs.where.empty()) fail("--given and --where both set the conditions.\n  Use one of them.");
  Matrix conditions =
      inputs.given ? conditions_by_file(model, *inputs.given) : conditions_by_where(model, inputs.where);
  for (const std::size_t j : model.schema.given) {
    if (conditions(0, j) != kOpenCell) continue;
    fail("the model needs a value for the given column {}.\n  Add --where COLUMN=VALUE, or --given FILE.",
         column_label(model.table->columns[j].format.name, j));
  }
  note_extrapolation(*model.table, conditions, inputs.monitor);
  return conditions;
}

}  // namespace rectiflow
