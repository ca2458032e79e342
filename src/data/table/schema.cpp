#include "data/table/schema.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "data/table/runs.hpp"

namespace rectiflow {
namespace {

/// Whole numbers are levels if there are this few, and nearly every row has one that several share.
bool are_levels(std::span<const ValueRun> runs, std::size_t rows) {
  constexpr std::size_t kFew = 20;
  std::size_t rare = 0;
  for (const ValueRun& run : runs) rare += run.rows < kSharedRows ? run.rows : 0;
  return runs.size() <= kFew && 100 * rare <= rows;
}

ColumnSchema fit_column(ColumnFormat format, Rows<const double> values, std::size_t j) {
  std::vector<double> sorted;
  for (std::size_t i = 0; i < values.rows(); ++i) {
    if (!std::isnan(values(i, j))) sorted.push_back(values(i, j));
  }
  std::sort(sorted.begin(), sorted.end());
  ColumnSchema column{.format = std::move(format), .missing = 1 - static_cast<double>(sorted.size()) / values.rows()};
  if (sorted.empty()) return column;

  std::vector<ValueRun> runs = runs_of(sorted);
  const bool few = runs.size() == 1 || sorted.size() < kSharedRows ||
                   (column.format.type == ColumnType::integer && are_levels(runs, sorted.size()));
  if (column.format.has_words() || (few && !column.format.withheld())) {
    std::erase_if(runs, [&](const ValueRun& run) {
      return run.rows < kSharedRows || (column.format.has_words() && run.value == kRareLevel);
    });
    std::stable_sort(runs.begin(), runs.end(), [](const ValueRun& a, const ValueRun& b) { return a.rows > b.rows; });
    // Too few cells to keep any of them.
    if (runs.empty()) column.missing = 1;
  } else {
    if (!column.format.withheld()) column.marginal = fit_marginal(sorted);
    runs = {{kPresentCell, 1}};
  }
  // The rows of rare levels go to the levels that share the last class, or to all if none do.
  const std::size_t first_heir = runs.size() >= ColumnSchema::kMostClasses ? ColumnSchema::kMostClasses - 1 : 0;
  std::size_t others = 0;
  std::size_t heirs = 0;
  for (std::size_t k = 0; k < runs.size(); ++k) (k < first_heir ? others : heirs) += runs[k].rows;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const double growth = k < first_heir ? 1 : static_cast<double>(sorted.size() - others) / heirs;
    column.levels.push_back(runs[k].value);
    column.shares.push_back(growth * runs[k].rows / values.rows());
  }
  return column;
}

void encode_classes(const ColumnSchema& column, Rows<const double> values, std::size_t j, Rows<float> coded,
                    std::size_t to) {
  std::unordered_map<double, std::size_t> class_of;
  for (std::size_t k = 0; k < column.levels.size(); ++k) {
    class_of[column.levels[k]] = std::min(k, ColumnSchema::kMostClasses - 1);
  }
  if (column.levels.size() >= ColumnSchema::kMostClasses) class_of[kRareLevel] = ColumnSchema::kMostClasses - 1;
  const float present = column.missing > 0 ? TableSchema::kPresentClass : TableSchema::kAnyClass;
  const float unlisted = column.levels.size() == 1 ? 0 : present;
  const float gap = column.missing > 0 ? static_cast<float>(column.present_classes()) : TableSchema::kAnyClass;
  for (std::size_t i = 0; i < values.rows(); ++i) {
    const double value = values(i, j);
    const auto entry = class_of.find(value);
    coded(i, to) = entry != class_of.end() ? static_cast<float>(entry->second) : unlisted;
    if (std::isnan(value)) coded(i, to) = gap;
    if (value == kOpenCell) coded(i, to) = TableSchema::kAnyClass;
  }
}

template <class Test>
std::vector<std::size_t> columns_where(std::span<const ColumnSchema> columns, const Test& test) {
  std::vector<std::size_t> chosen;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (test(columns[j])) chosen.push_back(j);
  }
  return chosen;
}

}  // namespace

std::vector<double> ColumnSchema::class_shares() const {
  std::vector<double> result(classes(), missing);
  std::fill_n(result.begin(), present_classes(), 0);
  for (std::size_t k = 0; k < shares.size(); ++k) result[std::min(k, kMostClasses - 1)] += shares[k];
  return result;
}

std::vector<ColumnFormat> TableSchema::formats() const {
  std::vector<ColumnFormat> result;
  for (const ColumnSchema& column : columns) result.push_back(column.format);
  return result;
}

std::vector<std::string> TableSchema::names() const {
  std::vector<std::string> result;
  for (const ColumnSchema& column : columns) result.push_back(column.format.name);
  if (std::all_of(result.begin(), result.end(), [](const std::string& name) { return name.empty(); })) result.clear();
  return result;
}

std::vector<std::size_t> TableSchema::number_columns() const {
  return columns_where(columns, [](const ColumnSchema& column) { return column.marginal.has_value(); });
}

std::vector<std::size_t> TableSchema::group_columns() const {
  return columns_where(columns, [](const ColumnSchema& column) { return column.classes() > 1; });
}

Dense<float> TableSchema::encode(Rows<const double> values) const {
  Dense<float> coded(values.rows(), 2 * number_columns().size() + group_columns().size());
  std::size_t to = 0;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::optional<Marginal>& marginal = columns[j].marginal;
    if (!marginal) continue;
    // A value at or past an end is put in the middle of the outermost piece.
    const auto inner = std::upper_bound(marginal->shares.begin(), marginal->shares.end(), 0.0);
    const auto outer = std::lower_bound(marginal->shares.begin(), marginal->shares.end(), 1.0) - 1;
    for (std::size_t i = 0; i < values.rows(); ++i) {
      auto [low, high] = std::isfinite(values(i, j)) ? marginal->interval(values(i, j)) : std::pair{0.0, 1.0};
      if (high <= 0) high = *inner / kSharedRows;
      if (low >= 1) low = 1 - (1 - *outer) / kSharedRows;
      coded(i, to) = static_cast<float>(low);
      coded(i, to + 1) = static_cast<float>(high);
    }
    to += 2;
  }
  for (const std::size_t j : group_columns()) encode_classes(columns[j], values, j, coded, to++);
  return coded;
}

void TableSchema::decode(std::span<const double> numbers, std::span<const std::size_t> classes, std::size_t index,
                         RandomStream random, std::span<double> row) const {
  auto next_number = numbers.begin();
  auto next_class = classes.begin();
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const ColumnSchema& column = columns[j];
    const double number = column.marginal ? *next_number++ : 0;
    std::size_t level = column.classes() > 1 ? *next_class++ : 0;
    if (!std::isinf(row[j])) continue;
    if (level == column.present_classes()) {
      row[j] = kMissingCell;
    } else if (column.marginal) {
      row[j] = column.marginal->value_at(normal_share(number));
    } else if (column.format.withheld()) {
      row[j] = column.format.first_placeholder + static_cast<double>(index);
    } else {
      if (level + 1 == ColumnSchema::kMostClasses) {
        level += draw_index(std::span(column.shares).subspan(level), random.fork(j).uniform(index));
      }
      row[j] = column.levels[level];
    }
  }
}

float draw_coordinate(float low, float high, double uniform) {
  constexpr double kEdge = 1e-7;
  return static_cast<float>(normal_quantile(std::clamp(low + uniform * (high - low), kEdge, 1 - kEdge)));
}

std::size_t draw_index(std::span<const double> weights, double uniform) {
  double left = uniform * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t index = 0;
  while (index + 1 < weights.size() && (left -= weights[index]) > 0) ++index;
  return index;
}

TableSchema fit_schema(std::vector<ColumnFormat> formats, Rows<const double> values) {
  TableSchema schema;
  for (std::size_t j = 0; j < formats.size(); ++j)
    schema.columns.push_back(fit_column(std::move(formats[j]), values, j));
  return schema;
}

}  // namespace rectiflow
