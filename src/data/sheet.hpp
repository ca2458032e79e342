#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "data/columns.hpp"
#include "data/text/cells.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {

/// One distinct text in a column.
struct Word {
  std::string text;
  std::size_t rows = 0;
  /// Where it first stands.
  std::size_t line = 0;
};

/// A file's cells before they are given types. Each takes eight bytes: a finite number, or a NaN whose payload picks
/// one of its column's words.
struct Sheet {
  struct Column {
    /// In order of appearance. A column that starts out as text keeps its numbers here too, as they were written.
    std::vector<Word> words = {};
    /// The fewest decimals that its first numbers are written with.
    std::size_t least_decimals = 0;
    /// Its words are not to be read as numbers or dates.
    bool categorical = false;
  };

  std::string name;
  /// Empty without a header.
  std::vector<std::string> names;
  std::vector<Column> columns;
  Rows<const double> cells;
  /// Keeps `cells` alive.
  std::shared_ptr<const void> storage;
  Decimal decimal = Decimal::unknown;
  /// For work on its columns.
  std::size_t threads = 1;
  /// Its cells came from a program, which has its own mark for a gap, and a word's `line` is its row.
  bool in_memory = false;

  [[nodiscard]] static double cell_of_word(std::uint32_t word) { return std::bit_cast<double>(kQuietNan | word); }
  [[nodiscard]] static bool holds_word(double cell) { return std::isnan(cell); }
  [[nodiscard]] static std::uint32_t word_in(double cell) {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(cell));
  }

  /// For messages: `t.csv, line 3, column "x"`.
  [[nodiscard]] std::string place(std::size_t column, const Word& word) const;
  /// The cells of a column that are stored as numbers.
  [[nodiscard]] std::vector<double> numbers(std::size_t column) const;
  /// Says why `word`, which stands among numbers, is not one.
  [[noreturn]] void refuse_as_number(std::size_t column, const Word& word, std::string_view remedy) const;

 private:
  static constexpr std::uint64_t kQuietNan = 0x7FF8'0000'0000'0000;
};

/// The data has `values` if no cell is a word.
[[nodiscard]] Data data_of(Sheet sheet, std::string format = {}, std::vector<std::string> notes = {});
/// A copy of some columns of a sheet that has names.
[[nodiscard]] Sheet select_columns(const Sheet& sheet, std::span<const std::size_t> columns);
/// The sheet that text was read into, or one made from an array.
[[nodiscard]] std::shared_ptr<const Sheet> sheet_of(const Data& data);

}  // namespace rectiflow
