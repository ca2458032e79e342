#include "model/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "data/sheet.hpp"
#include "data/words.hpp"

namespace rectiflow {

std::size_t require_column(const Data& data, std::string_view wanted, std::string_view why) {
  return require_column(data.columns, data.values.cols(), wanted, data.name, why);
}

Data as_numbers(const Data& data) {
  return data.image ? Data{.name = data.name, .values = data.numbers(), .storage = data.storage} : data;
}

Data select_columns(const Data& data, std::span<const std::size_t> columns) {
  if (columns.size() == data.values.cols() && std::is_sorted(columns.begin(), columns.end())) return data;
  auto values = std::make_shared<Matrix>(data.values.rows(), columns.size());
  for_each_block(data.values, [&](std::size_t first, Rows<const double> block) {
    for (std::size_t i = 0; i < block.rows(); ++i) {
      for (std::size_t j = 0; j < columns.size(); ++j) (*values)(first + i, j) = block(i, columns[j]);
    }
  });
  Data selected{.name = data.name, .values = *values, .storage = values};
  for (std::size_t j = 0; j < columns.size() && !data.columns.empty(); ++j) {
    selected.columns.push_back(data.columns[columns[j]]);
  }
  return selected;
}

Data points_among(const Data& data, std::span<const std::string> names) {
  if (data.values.rows() > 0 || names.empty() || data.columns.empty()) return require_points(data);
  std::set<std::size_t> found;
  for (const std::string& name : names) {
    if (const auto column = find_column(data.columns, 0, name)) found.insert(*column);
  }
  if (found.empty()) return require_points(data);
  return require_points(data_of(select_columns(*data.sheet, std::vector(found.begin(), found.end()))));
}

Data match_columns(const Data& rows, std::span<const std::string> names, std::size_t count) {
  Data data = points_among(rows, names);
  if (names.empty() || data.columns.empty()) {
    if (data.values.cols() == count) return data;
    fail("{} has {}, and needs {}.\n  Give rows with the columns that the model was trained on.", data.name,
         counted(data.values.cols(), "column"), count);
  }
  if (std::equal(names.begin(), names.end(), data.columns.begin(), data.columns.end())) return data;
  std::vector<std::size_t> columns;
  for (const std::string& name : names) columns.push_back(require_column(data, name, "the model"));
  return select_columns(data, columns);
}

Data aligned_with(const Data& data, const Data& other) {
  require_points(data);
  if (!data.columns.empty() && data.columns == other.columns) return require_points(other);
  const bool shares_a_name = std::any_of(other.columns.begin(), other.columns.end(), [&](const std::string& name) {
    return find_column(data.columns, 0, name).has_value();
  });
  if (shares_a_name) return match_columns(other, data.columns, data.values.cols());
  if (require_points(other).values.cols() != data.values.cols()) {
    fail("{} has {} columns and {} has {}.\n  Give both the same columns.", data.name, data.values.cols(), other.name,
         other.values.cols());
  }
  return other;
}

std::vector<std::size_t> columns_except(std::size_t count, std::span<const std::size_t> left_out) {
  std::vector<std::size_t> kept;
  for (std::size_t j = 0; j < count; ++j) {
    if (std::find(left_out.begin(), left_out.end(), j) == left_out.end()) kept.push_back(j);
  }
  return kept;
}

Data select_rows(const Data& data, std::span<const std::size_t> rows) {
  Matrix values(rows.size(), data.values.cols());
  for (std::size_t i = 0; i < rows.size(); ++i) data.values.read(rows[i], values.slice(i, 1));
  return make_data(std::move(values), data.columns, data.name);
}

}  // namespace rectiflow
