#include "data/text/reader.hpp"

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "data/growing_rows.hpp"
#include "data/sheet.hpp"
#include "data/text/dialect.hpp"
#include "data/text/layout.hpp"
#include "data/text/plain_rows.hpp"
#include "data/text/totals.hpp"
#include "data/text/vocabulary.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

class DelimitedReader {
 public:
  DelimitedReader(const std::string& path, const ReadOptions& options)
      : lines_(path),
        layout_(find_layout(lines_.peek(kSampleLines), path, options)),
        splitter_(layout_.separator, layout_.comments, options.verbatim),
        vocabularies_(layout_.columns.size()),
        cells_(std::make_shared<GrowingRows>(layout_.columns.size())),
        team_(options.threads),
        verbatim_(options.verbatim) {
    for (std::size_t j = 0; j < layout_.columns.size(); ++j) {
      if (layout_.columns[j].textual) text_columns_.push_back(j);
    }
  }

  Data read() {
    while (lines_.line() + 1 < layout_.first_line) add_line();
    while (add_block()) continue;
    if (rows() == 0) {
      fail("{}: {}.\n  Give a file with one row on each line.", path(),
           layout_.width == 0 ? "the file is empty" : "the file has a header but no rows");
    }
    // In one column, an empty line may have been a missing value.
    if (const std::size_t gaps = last_row_line_ + 1 - layout_.first_line - rows(); gaps > 0 && layout_.width == 1) {
      layout_.notes.push_back(fmt::format("{}: left out {} with no value.", path(), counted(gaps, "line")));
    }
    Sheet sheet = take_sheet();
    if (!verbatim_ && drop_totals(sheet)) {
      layout_.notes.push_back(fmt::format("{}: left out the last row, which holds totals.", path()));
    }
    return data_of(std::move(sheet), format(), layout_.notes);
  }

 private:
  static constexpr std::size_t kSampleLines = 1000;
  static constexpr std::size_t kBlockBytes = 1 << 20;
  static constexpr std::size_t kPieceBytes = 1 << 15;

  [[nodiscard]] const std::string& path() const { return lines_.path(); }
  [[nodiscard]] std::size_t rows() const { return cells_->view().rows(); }

  /// Threads read the plain lines at the start of each piece of a block; the rest are then read in order.
  bool add_block() {
    const std::string_view block = lines_.peek_block(kBlockBytes);
    if (block.empty()) return false;
    std::vector<std::size_t> cuts{0};
    while (cuts.back() < block.size()) {
      cuts.push_back(block.find('\n', std::min(cuts.back() + kPieceBytes, block.size() - 1)) + 1);
    }
    pieces_.resize(cuts.size() - 1);
    team_.each_task(pieces_.size(), [&](std::size_t i, std::size_t /*lane*/) {
      read_plain_rows(block.substr(cuts[i], cuts[i + 1] - cuts[i]), layout_, pieces_[i]);
    });
    const std::size_t start = lines_.position();
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      // A piece that starts inside a quoted cell is of no use.
      if (lines_.position() == start + cuts[i]) add_plain(pieces_[i]);
      if (lines_.position() < start + cuts[i + 1]) finish_plain();
      while (lines_.position() < start + cuts[i + 1]) add_line();
    }
    finish_plain();
    return true;
  }

  void add_plain(PlainRows& plain) {
    for (const PlainRows::Other& other : plain.others) {
      plain.values[other.row * vocabularies_.size() + other.column] =
          cell_of(other.text, other.column, lines_.line() + 1 + other.row);
    }
    if (plain.lines > 0) unfinished_.emplace_back(&plain, lines_.line() + 1);
    lines_.skip(plain.lines, plain.bytes);
  }

  /// Each column's words are numbered in order, by one thread.
  void finish_plain() {
    if (unfinished_.empty()) return;
    team_.each_task(text_columns_.size(), [&](std::size_t k, std::size_t /*lane*/) {
      for (const auto& [plain, line] : unfinished_) vocabularies_[text_columns_[k]].add(plain->texts[k], line);
    });
    for (const auto& [plain, line] : unfinished_) {
      for (std::size_t k = 0; k < text_columns_.size(); ++k) {
        for (std::size_t i = 0; i < plain->lines; ++i) {
          plain->values[i * vocabularies_.size() + text_columns_[k]] = Sheet::cell_of_word(plain->texts[k][i].word);
        }
      }
      append(plain->values);
    }
    unfinished_.clear();
  }

  void add_line() {
    const Record* record = finish_record(lines_.next().value_or(""), lines_, splitter_);
    if (record == nullptr || record->line < layout_.first_line) return;
    if (record->width() == 0 && (layout_.width == 0 || record->size() != layout_.width)) return;
    if (record->size() < layout_.width || record->width() > layout_.width) refuse_ragged(*record);
    row_.clear();
    for (std::size_t j = 0; j < vocabularies_.size(); ++j) {
      row_.push_back(cell_of((*record)[layout_.first_column + j], j, record->line));
    }
    append(row_);
  }

  double cell_of(std::string_view text, std::size_t column, std::size_t line) {
    if (!layout_.columns[column].textual && !text.empty()) {
      if (layout_.decimal == Decimal::unknown && text.find_first_of(".,") != std::string_view::npos) {
        const Record alone{line, std::string(text), {text.size()}};
        layout_.decimal = find_decimal({&alone, 1}, layout_.separator, path());
      }
      if (const std::optional<double> value = plain_value(text, layout_.decimal)) return *value;
    }
    return vocabularies_[column].add(text, line);
  }

  void append(std::span<const double> values) {
    last_row_line_ = lines_.line();
    if (cells_->append(values)) return;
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

  [[nodiscard]] Sheet take_sheet() {
    Sheet sheet{path(), layout_.names, {}, cells_->view(), cells_, layout_.decimal, team_.size()};
    for (std::size_t j = 0; j < vocabularies_.size(); ++j) {
      sheet.columns.push_back({std::move(vocabularies_[j]).take(), layout_.columns[j].least_decimals});
    }
    return sheet;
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
  /// Pieces whose text has no numbers yet, with their first lines.
  std::vector<std::pair<PlainRows*, std::size_t>> unfinished_;
  std::vector<std::size_t> text_columns_;
  std::vector<double> row_;
  std::size_t last_row_line_ = 0;
  std::vector<Vocabulary> vocabularies_;
  std::shared_ptr<GrowingRows> cells_;
  Team team_;
  bool verbatim_;
};

}  // namespace

Data read_delimited(const std::string& path, const ReadOptions& options) {
  return DelimitedReader(path, options).read();
}

}  // namespace rectiflow
