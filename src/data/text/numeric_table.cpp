#include "data/text/numeric_table.hpp"

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "data/growing_rows.hpp"
#include "data/text/dialect.hpp"
#include "data/text/layout.hpp"
#include "data/text/plain_rows.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

class NumericTableReader {
 public:
  explicit NumericTableReader(const std::string& path)
      : lines_(path),
        layout_(find_layout(lines_.peek(kSampleLines), path)),
        splitter_(layout_.separator),
        values_(std::make_shared<GrowingRows>(layout_.width - layout_.first_column)) {}

  Data read(std::size_t threads) {
    while (lines_.line() + 1 < layout_.first_line) add_line();
    Team team(threads);
    while (add_block(team)) continue;
    if (rows() == 0) {
      fail("{}: {}.\n  Give a file with one row of numbers on each line.", path(),
           layout_.width == 0 ? "the file is empty" : "the file has a header but no rows");
    }
    // In one column, an empty line may have been a missing value.
    if (const std::size_t gaps = last_row_line_ + 1 - layout_.first_line - rows(); gaps > 0 && layout_.width == 1) {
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
  static constexpr std::size_t kBlockBytes = 1 << 20;
  static constexpr std::size_t kPieceBytes = 1 << 15;

  [[nodiscard]] const std::string& path() const { return lines_.path(); }
  [[nodiscard]] std::size_t rows() const { return values_->view().rows(); }

  /// Threads read the plain lines at the start of each piece of a block; the rest are then read in order.
  bool add_block(Team& team) {
    const std::string_view block = lines_.peek_block(kBlockBytes);
    if (block.empty()) return false;
    std::vector<std::size_t> cuts{0};
    while (cuts.back() < block.size()) {
      cuts.push_back(block.find('\n', std::min(cuts.back() + kPieceBytes, block.size() - 1)) + 1);
    }
    pieces_.resize(cuts.size() - 1);
    team.each_task(pieces_.size(), [&](std::size_t i, std::size_t /*lane*/) {
      read_plain_rows(block.substr(cuts[i], cuts[i + 1] - cuts[i]), layout_, pieces_[i]);
    });
    const std::size_t start = lines_.position();
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      // A piece that starts inside a quoted cell is of no use.
      if (lines_.position() == start + cuts[i]) add_plain(pieces_[i]);
      while (lines_.position() < start + cuts[i + 1]) add_line();
    }
    return true;
  }

  void add_plain(const PlainRows& plain) {
    lines_.skip(plain.lines, plain.bytes);
    if (plain.lines > 0) append(plain.values);
  }

  void add_line() {
    const Record* record = finish_record(lines_.next().value_or(""), lines_, splitter_);
    if (record == nullptr || record->line < layout_.first_line) return;
    if (record->size() < layout_.width || record->width() > layout_.width) refuse_ragged(*record);
    if (layout_.decimal == Decimal::unknown) layout_.decimal = find_decimal({record, 1}, layout_.separator, path());
    row_.clear();
    for (std::size_t j = layout_.first_column; j < layout_.width; ++j) {
      const std::optional<double> value = parse_number((*record)[j], layout_.decimal);
      if (!value || !std::isfinite(*value)) refuse_cell(*record, j);
      row_.push_back(*value);
    }
    append(row_);
  }

  void append(std::span<const double> values) {
    last_row_line_ = lines_.line();
    if (values_->append(values)) return;
    fail<Error>("{}, line {}: memory ran out.\n  Use fewer rows, or a .npy file of float32.", path(), lines_.line());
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
  std::vector<PlainRows> pieces_;
  std::vector<double> row_;
  std::size_t last_row_line_ = 0;
  std::shared_ptr<GrowingRows> values_;
};

}  // namespace

Data read_numeric_table(const std::string& path, std::size_t threads) { return NumericTableReader(path).read(threads); }

}  // namespace rectiflow
