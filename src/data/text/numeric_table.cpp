#include "data/text/numeric_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/fail.hpp"
#include "data/text/dialect.hpp"
#include "data/text/layout.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// Unlike a vector, this grows by `realloc`, which remaps a large block and so never holds the numbers twice.
class GrowingRows {
 public:
  explicit GrowingRows(std::size_t cols) : cols_(cols) {}
  GrowingRows(const GrowingRows&) = delete;
  GrowingRows& operator=(const GrowingRows&) = delete;
  ~GrowingRows() { std::free(values_); }

  /// Room for the next row, which counts once `keep_row` is called. Empty when memory runs out.
  std::span<double> next_row() {
    if (rows_ == capacity_) {
      const std::size_t capacity = capacity_ + capacity_ / 2 + 1;
      void* grown = std::realloc(values_, capacity * cols_ * sizeof(double));
      if (grown == nullptr) return {};
      values_ = static_cast<double*>(grown);
      capacity_ = capacity;
    }
    return {values_ + rows_ * cols_, cols_};
  }
  void keep_row() { ++rows_; }
  [[nodiscard]] Rows<const double> view() const { return {values_, rows_, cols_}; }

 private:
  double* values_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t capacity_ = 0;
  std::size_t cols_;
};

class NumericTableReader {
 public:
  explicit NumericTableReader(const std::string& path)
      : lines_(path),
        layout_(find_layout(lines_.peek(kSampleLines), path)),
        splitter_(layout_.separator),
        values_(std::make_shared<GrowingRows>(layout_.width - layout_.first_column)) {}

  Data read() {
    std::size_t last_row_line = 0;
    while (const std::optional<std::string_view> text = lines_.next()) {
      if (!add_plain(*text)) {
        const Record* record = finish_record(*text, lines_, splitter_);
        if (record == nullptr || record->line < layout_.first_line) continue;
        add(*record);
      }
      values_->keep_row();
      last_row_line = lines_.line();
    }
    if (rows() == 0) {
      fail("{}: {}.\n  Give a file with one row of numbers on each line.", path(),
           layout_.width == 0 ? "the file is empty" : "the file has a header but no rows");
    }
    // In one column, an empty line may have been a missing value.
    if (const std::size_t gaps = last_row_line + 1 - layout_.first_line - rows(); gaps > 0 && layout_.width == 1) {
      layout_.notes.push_back(fmt::format("{}: left out {} with no value.", path(), counted(gaps, "line")));
    }
    return {.name = path(),
            .columns = layout_.names,
            .values = values_->view(),
            .storage = values_,
            .format = format(),
            .notes = layout_.notes};
  }

 private:
  static constexpr std::size_t kSampleLines = 1000;

  [[nodiscard]] const std::string& path() const { return lines_.path(); }
  [[nodiscard]] std::size_t rows() const { return values_->view().rows(); }

  std::span<double> next_row() {
    const std::span<double> row = values_->next_row();
    if (row.empty()) {
      fail<Error>("{}, line {}: memory ran out.\n  Use fewer rows, or a .npy file of float32.", path(), lines_.line());
    }
    return row;
  }

  /// The quick way, for the lines that make up nearly every file. `add` reads or refuses the others.
  bool add_plain(std::string_view text) {
    if (layout_.width == 0 || lines_.line() < layout_.first_line) return false;
    if (layout_.decimal != Decimal::point && text.find('.') != std::string_view::npos) return false;
    if (layout_.decimal == Decimal::comma && layout_.separator != ',') {
      with_points_.resize(text.size());
      std::replace_copy(text.begin(), text.end(), with_points_.begin(), ',', '.');
      text = with_points_;
    }
    return parse_plain_row(text, layout_.separator, layout_.first_column, next_row());
  }

  void add(const Record& record) {
    if (record.size() < layout_.width || record.width() > layout_.width) refuse_ragged(record);
    if (layout_.decimal == Decimal::unknown) layout_.decimal = find_decimal({&record, 1}, layout_.separator, path());
    for (std::size_t column = layout_.first_column; double& stored : next_row()) {
      const std::optional<double> value = parse_number(record[column], layout_.decimal);
      if (!value || !std::isfinite(*value)) refuse_cell(record, column);
      stored = *value;
      ++column;
    }
  }

  [[noreturn]] void refuse_ragged(const Record& record) const {
    if (layout_.width == 0) {
      fail("{}: the table starts only on line {}.\n  Remove the lines above it.", path(), record.line);
    }
    fail("{}, line {}: the row has {}, but {} {}.\n  Give every row the same number of cells, separated by {}.", path(),
         record.line, counted(record.size() < layout_.width ? record.size() : record.width(), "cell"),
         layout_.header_line > 0 ? fmt::format("the header on line {} calls for", layout_.header_line)
                                 : "the other rows have",
         layout_.width, separator_name(layout_.separator));
  }

  [[noreturn]] void refuse_cell(const Record& record, std::size_t column) {
    const std::size_t kept = column - layout_.first_column;
    const bool named = !layout_.names.empty() && !layout_.names[kept].empty();
    const std::string place = fmt::format("{}, line {}, column {}", path(), record.line,
                                          named ? excerpt(layout_.names[kept]) : std::to_string(column + 1));
    const std::string_view cell = record[column];
    const std::string shown = excerpt(cell);
    const bool may_be_header = rows() == 0 && (layout_.header_line == 0 || count_numeric(record) == 0);
    const std::string_view hint =
        may_be_header ? "\n  A header is one line of names that are not numbers; put # before a title or units." : "";
    if (is_missing(cell)) {
      fail("{}: {}.\n  Missing values are not supported. Fill in the cell, or remove its row or column.{}", place,
           cell.empty() ? "the cell is empty" : shown + " marks a missing value", hint);
    }
    if (parse_number(cell, layout_.decimal)) {
      fail("{}: {} is not a finite number.\n  Replace the value or remove the row.", place, shown);
    }
    if (is_numeric(cell)) {
      fail("{}: {} does not match the file's decimal {}.\n  Write every number with the same decimal mark.", place,
           shown, layout_.decimal == Decimal::comma ? "commas" : "points");
    }
    refuse_word(place, shown, column, hint);
  }

  /// Reads on a little, to tell a stray word from a column of text.
  [[noreturn]] void refuse_word(std::string_view place, std::string_view shown, std::size_t column,
                                std::string_view hint) {
    constexpr std::size_t kLookAhead = 100'000;
    std::size_t numbers = rows();
    std::size_t words = 1;
    for (std::size_t i = 0; i < kLookAhead; ++i) {
      const Record* record = next_record(lines_, splitter_);
      if (record == nullptr) break;
      if (column < record->size() && !is_missing((*record)[column]))
        ++(is_numeric((*record)[column]) ? numbers : words);
    }
    if (words > numbers) {
      fail("{}: the column holds text, such as {}.\n  Only numbers can be modelled. Remove it, or code it as numbers.",
           place, shown);
    }
    fail("{}: {} is not a number.\n  This column has {} besides. Fix the cell or remove the row.{}", place, shown,
         counted(numbers, "number"), hint);
  }

  [[nodiscard]] std::string format() const {
    return fmt::format("{}text, {}{}, {}", lines_.compressed() ? "gzipped " : "",
                       layout_.width == 1 ? "one column" : "separated by " + separator_name(layout_.separator),
                       layout_.decimal == Decimal::comma ? ", decimal commas" : "",
                       layout_.header_line > 0 ? fmt::format("header on line {}", layout_.header_line) : "no header");
  }

  LineReader lines_;
  TableLayout layout_;
  RecordSplitter splitter_;
  std::string with_points_;
  std::shared_ptr<GrowingRows> values_;
};

}  // namespace

Data read_numeric_table(const std::string& path) { return NumericTableReader(path).read(); }

}  // namespace rectiflow
