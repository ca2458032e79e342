#include "data/text/totals.hpp"

#include <algorithm>
#include <array>

#include "data/words.hpp"

namespace rectiflow {
namespace {

bool ends_in_total_label(const Sheet& sheet, std::size_t column) {
  const double cell = sheet.cells(sheet.cells.rows() - 1, column);
  if (!Sheet::holds_word(cell)) return false;
  const Word& word = sheet.columns[column].words[Sheet::word_in(cell)];
  const std::string text = lower_case(word.text);
  constexpr std::array<std::string_view, 4> kLabels{"total", "sum", "all", "gesamt"};
  return word.rows == 1 && std::any_of(kLabels.begin(), kLabels.end(),
                                       [&](std::string_view label) { return text.find(label) != std::string::npos; });
}

bool ends_in_sum(const Sheet& sheet, std::size_t column) {
  const auto value = [&](std::size_t row) {
    const double cell = sheet.cells(row, column);
    if (!Sheet::holds_word(cell)) return cell;
    return parse_amount(sheet.columns[column].words[Sheet::word_in(cell)].text, sheet.decimal).value_or(Amount{}).value;
  };
  const std::size_t last = sheet.cells.rows() - 1;
  double sum = 0;
  std::size_t terms = 0;
  for (std::size_t i = 0; i < last; ++i) {
    const double term = value(i);
    sum += term;
    terms += term != 0 ? 1 : 0;
  }
  // A spreadsheet adds the numbers before it rounds them.
  return terms > 2 && std::abs(value(last) - sum) < 1e-3 * std::abs(sum);
}

}  // namespace

bool drop_totals(Sheet& sheet) {
  const auto some_column = [&](const auto& test) {
    for (std::size_t j = 0; j < sheet.columns.size(); ++j) {
      if (test(sheet, j)) return true;
    }
    return false;
  };
  if (!some_column(ends_in_total_label) || !some_column(ends_in_sum)) return false;
  const std::size_t last = sheet.cells.rows() - 1;
  for (std::size_t j = 0; j < sheet.columns.size(); ++j) {
    std::vector<Word>& words = sheet.columns[j].words;
    const double cell = sheet.cells(last, j);
    // A word that only the last row has is also the last to appear.
    if (Sheet::holds_word(cell) && --words[Sheet::word_in(cell)].rows == 0) words.pop_back();
  }
  sheet.cells = sheet.cells.slice(0, last);
  return true;
}

}  // namespace rectiflow
