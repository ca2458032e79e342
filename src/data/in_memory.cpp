#include <algorithm>
#include <unordered_map>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "data/sheet.hpp"
#include "data/words.hpp"
#include "rectiflow/columns.hpp"

namespace rectiflow {
namespace {

/// Turns one column's values into a sheet's cells.
class ColumnCopier {
 public:
  ColumnCopier(const Column& column, std::string label)
      : column_(column), label_(std::move(label)), word_of_place_(column.words ? column.words->size() : 0) {}

  double cell(double value, std::size_t row) {
    if (std::isnan(value) || (column_.words && value < 0)) return count(word("", row));
    if (!column_.words) return std::isinf(value) ? count(word(value < 0 ? "-inf" : "inf", row)) : value;
    if (value >= word_of_place_.size() || !is_whole(value)) {
      fail("{}, row {}: there is no word number {}.\n  Count them from 0.", label_, row + 1, value);
    }
    const auto place = static_cast<std::size_t>(value);
    std::optional<std::uint32_t>& known = word_of_place_[place];
    if (!known) known = word((*column_.words)[place], row);
    return count(*known);
  }

  Sheet::Column finish() && {
    const bool floating = !column_.words && column_.values.type().kind == ElementType::Kind::floating;
    // Whole numbers with gaps among them are held as floats too.
    const std::size_t decimals = floating && words_.empty() ? 1 : 0;
    return {.words = std::move(words_), .least_decimals = decimals, .categorical = column_.categorical};
  }

 private:
  std::uint32_t word(std::string_view text, std::size_t row) {
    const auto [entry, fresh] = numbers_.try_emplace(text, static_cast<std::uint32_t>(words_.size()));
    if (fresh) words_.push_back({std::string(text), 0, row + 1});
    return entry->second;
  }

  double count(std::uint32_t number) {
    ++words_[number].rows;
    return Sheet::cell_of_word(number);
  }

  const Column& column_;
  std::string label_;
  std::vector<std::optional<std::uint32_t>> word_of_place_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
  std::vector<Word> words_;
};

}  // namespace

Data view_data(MatrixView values, std::string name, std::shared_ptr<const void> storage) {
  if (values.rows() == 0 || values.cols() == 0)
    fail("{}: the matrix is empty.\n  Give at least one row and column.", name);
  if (values.type().kind == ElementType::Kind::floating) require_finite(values, name);
  return {.name = std::move(name), .values = values, .storage = std::move(storage), .format = "numbers in memory"};
}

Data make_table(std::span<const Column> columns, std::string name) {
  if (columns.empty() || columns[0].values.rows() == 0) fail("{} is empty.\n  Give at least one row and column.", name);
  const auto cells = std::make_shared<Matrix>(columns[0].values.rows(), columns.size());
  Sheet sheet{.name = std::move(name), .cells = *cells, .storage = cells, .decimal = Decimal::point, .in_memory = true};
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const Column& column = columns[j];
    const std::string label = fmt::format("{}, column {}", sheet.name, column_label(column.name, j));
    if (column.values.rows() != cells->rows() || column.values.cols() != 1) {
      fail("{} is not one value for each of {}.\n  Give the columns one length.", label, counted(cells->rows(), "row"));
    }
    ColumnCopier copier(column, label);
    for_each_block(column.values, [&](std::size_t first, Rows<const double> block) {
      for (std::size_t i = 0; i < block.rows(); ++i) (*cells)(first + i, j) = copier.cell(block(i, 0), first + i);
    });
    sheet.columns.push_back(std::move(copier).finish());
    sheet.names.push_back(column.name);
  }
  const auto unnamed = [](const std::string& text) { return text.empty(); };
  if (std::all_of(sheet.names.begin(), sheet.names.end(), unnamed)) sheet.names.clear();
  return data_of(std::move(sheet), "columns in memory");
}

}  // namespace rectiflow
