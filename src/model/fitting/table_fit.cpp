#include "model/fitting/table_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "data/columns.hpp"
#include "data/table/inference.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// Numbers and classes together.
constexpr std::size_t kMostTableCoordinates = 100'000;

void note_what_is_left_out(const TableSchema& table, Rows<const double> values, const Monitor& monitor) {
  for (std::size_t j = 0; j < values.cols(); ++j) {
    const ColumnFormat& format = table.columns[j].format;
    const std::string label = column_label(format.name, j);
    if (format.withheld()) {
      monitor.note(
          fmt::format("Column {} holds {}: it is not learnt, and samples get placeholders. --types overrides that.",
                      label, format.type == ColumnType::text ? "free text" : "identifiers"));
    } else if (format.has_words()) {
      std::size_t rare = 0;
      for (std::size_t i = 0; i < values.rows(); ++i) rare += values(i, j) == kRareLevel ? 1 : 0;
      if (rare == 0) continue;
      monitor.note(fmt::format("Column {}: categories too rare to keep, in {}, will not be in the samples.", label,
                               counted(rare, "row")));
    }
  }
}

}  // namespace

Populations encode_table(Model& model, const Data& data, const Monitor& monitor) {
  const std::shared_ptr<const Sheet> sheet = sheet_of(data);
  std::vector<ColumnFormat> formats = suggest_formats(*sheet, model.options.table);
  const Matrix values = read_values(*sheet, formats, model.options.table);
  if (values.rows() < kLeastTableRows) {
    fail("{} has {}, too few to learn a table from without copying them.\n  Give at least {}.", data.name,
         counted(values.rows(), "row"), kLeastTableRows);
  }
  const TableSchema& table = model.table.emplace(fit_schema(std::move(formats), values));
  const TableSpace space(table);
  if (space.number_columns.empty() && space.groups.empty()) {
    fail(
        "{}: every column is constant, an identifier or free text, so there is nothing to learn.\n"
        "  `rectiflow inspect` shows the types, and --types overrides them.",
        data.name);
  }
  if (space.numbers() + space.classes() > kMostTableCoordinates) {
    fail("{} has {} numeric columns and categories together, and the limit is {}.\n  Leave some columns out.",
         data.name, space.numbers() + space.classes(), kMostTableCoordinates);
  }

  std::set<std::size_t> given;
  for (const std::string& name : model.options.given) {
    const std::size_t j = *given.insert(require_column(sheet->names, values.cols(), name, data.name, "--given")).first;
    if (!table.columns[j].format.withheld()) continue;
    fail("--given {}: the column is not learnt, since it holds identifiers or free text.\n  Give it a type in --types.",
         name);
  }
  if (given.size() == values.cols()) fail("{}: no column is left to model.\n  Keep at least one free.", data.name);
  model.schema.given.assign(given.begin(), given.end());
  note_what_is_left_out(table, values, monitor);
  // A small table needs more of its rows to tell when learning turns into memorising; a large one can spare few.
  if (!model.options.holdout)
    model.options.holdout = std::clamp(200.0 / values.rows(), std::min(0.02, 5000.0 / values.rows()), 0.15);
  Populations rows;
  rows.stages.push_back({table.encode(values)});
  return rows;
}

}  // namespace rectiflow
