#include "data/sheet.hpp"

#include "core/fail.hpp"
#include "data/text/dialect.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

std::size_t count_numbers(const Sheet& sheet, std::size_t column) {
  std::size_t count = sheet.cells.rows();
  for (const Word& word : sheet.columns[column].words) count -= is_numeric(word.text) ? 0 : word.rows;
  return count;
}

[[noreturn]] void refuse_as_point(const Sheet& sheet, std::size_t column, const Word& word) {
  const std::string place = sheet.place(column, word);
  if (is_missing(word.text)) {
    fail("{}: {}.\n  Points cannot have missing values. Fill in the cell, or remove its row or column.", place,
         word.text.empty() ? "the cell is empty" : excerpt(word.text) + " marks a missing value");
  }
  if (is_code(word.text) || 2 * count_numbers(sheet, column) < sheet.cells.rows()) {
    fail("{}: the column holds {}, such as {}.\n  Points are numbers alone. Remove the column, or code it as numbers.",
         place, is_code(word.text) ? "codes" : "text", excerpt(word.text));
  }
  sheet.refuse_as_number(column, word, "Fix the cell or remove the row.");
}

}  // namespace

std::string Sheet::place(std::size_t column, const Word& word) const {
  return fmt::format("{}, {} {}, column {}", name, in_memory ? "row" : "line", word.line,
                     column_label(names.empty() ? "" : names[column], column));
}

std::vector<double> Sheet::numbers(std::size_t column) const {
  std::size_t count = cells.rows();
  for (const Word& word : columns[column].words) count -= word.rows;
  std::vector<double> result;
  result.reserve(count);
  for (std::size_t i = 0; result.size() < count; ++i) {
    if (!holds_word(cells(i, column))) result.push_back(cells(i, column));
  }
  return result;
}

void Sheet::refuse_as_number(std::size_t column, const Word& word, std::string_view remedy) const {
  const std::string where = place(column, word);
  const std::string shown = excerpt(word.text);
  if (parse_number(word.text, decimal)) {
    fail("{}: {} is not a finite number.\n  Replace the value or remove the row.", where, shown);
  }
  if (is_numeric(word.text)) {
    fail("{}: {} does not match the file's decimal {}.\n  Write every number with the same decimal mark.", where, shown,
         decimal == Decimal::comma ? "commas" : "points");
  }
  const bool in_first_row = !in_memory && holds_word(cells(0, column)) && &word == columns[column].words.data();
  fail("{}: {} is not a number.\n  This column has {} besides. {}{}", where, shown,
       counted(count_numbers(*this, column), "number"), remedy,
       in_first_row ? "\n  If the line holds names, give --header yes; put # before a title or units." : "");
}

Data data_of(Sheet sheet, std::string format, std::vector<std::string> notes) {
  const bool numeric = std::all_of(sheet.columns.begin(), sheet.columns.end(),
                                   [](const Sheet::Column& column) { return column.words.empty(); });
  const auto kept = std::make_shared<const Sheet>(std::move(sheet));
  return {.name = kept->name,
          .columns = kept->names,
          .values = numeric ? MatrixView(kept->cells) : MatrixView(),
          .storage = kept->storage,
          .format = std::move(format),
          .notes = std::move(notes),
          .sheet = kept};
}

Sheet select_columns(const Sheet& sheet, std::span<const std::size_t> columns) {
  const auto cells = std::make_shared<Matrix>(sheet.cells.rows(), columns.size());
  Sheet part{sheet.name, {}, {}, *cells, cells, sheet.decimal, sheet.threads, sheet.in_memory};
  for (const std::size_t j : columns) {
    part.names.push_back(sheet.names[j]);
    part.columns.push_back(sheet.columns[j]);
  }
  for (std::size_t i = 0; i < cells->rows(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) (*cells)(i, k) = sheet.cells(i, columns[k]);
  }
  return part;
}

std::shared_ptr<const Sheet> sheet_of(const Data& data) {
  if (data.sheet) return data.sheet;
  const auto values = std::make_shared<const Matrix>(data.values.to_matrix());
  return std::make_shared<const Sheet>(Sheet{.name = data.name,
                                             .names = data.columns,
                                             .columns = std::vector<Sheet::Column>(values->cols()),
                                             .cells = *values,
                                             .storage = values});
}

std::size_t Data::rows() const { return sheet ? sheet->cells.rows() : numbers().rows(); }

const Data& require_points(const Data& data) {
  if (data.image) fail("{}: this holds images, where points are needed.\n  Give rows of numbers.", data.name);
  if (data.values.rows() > 0 || !data.sheet) return data;
  const Sheet& sheet = *data.sheet;
  const Word* first = nullptr;
  std::size_t column = 0;
  for (std::size_t j = 0; j < sheet.columns.size(); ++j) {
    for (const Word& word : sheet.columns[j].words) {
      if ((first != nullptr && first->line <= word.line) || plain_value(word.text, sheet.decimal)) continue;
      first = &word;
      column = j;
    }
  }
  if (first == nullptr) fail("{}: it was read as text.\n  Read it again without `verbatim`.", data.name);
  refuse_as_point(sheet, column, *first);
}

}  // namespace rectiflow
