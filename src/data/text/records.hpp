#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/lines.hpp"

namespace rectiflow {

/// One row's cells, unquoted and trimmed.
struct Record {
  /// The line that it starts on.
  std::size_t line = 0;
  /// The cells, end to end.
  std::string text;
  std::vector<std::size_t> ends;

  [[nodiscard]] std::size_t size() const { return ends.size(); }
  /// The size without empty cells at the end.
  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] std::string_view operator[](std::size_t i) const {
    const std::size_t begin = i == 0 ? 0 : ends[i - 1];
    return {text.data() + begin, ends[i] - begin};
  }
};

/// Whether a line starts with # and not with a spreadsheet's error value, such as #N/A.
[[nodiscard]] bool is_comment(std::string_view line);

enum class Comments { skipped, none };

/// Turns lines into records, leaving out those whose cells are all empty unless it `keeps_blanks`.
class RecordSplitter {
 public:
  /// A space as the separator stands for any run of spaces and tabs.
  explicit RecordSplitter(char separator, Comments comments = Comments::skipped, bool keeps_blanks = false);
  RecordSplitter(const RecordSplitter&) = delete;
  RecordSplitter& operator=(const RecordSplitter&) = delete;
  ~RecordSplitter();

  /// Whether this line completes `record()`.
  bool add(std::string_view text, std::size_t line);
  [[nodiscard]] const Record& record() const { return record_; }
  /// Whether a quoted cell runs on past the last line.
  [[nodiscard]] bool inside_quotes() const { return inside_quotes_; }

 private:
  void parse(std::string_view text);

  csv_parser parser_{};
  char separator_;
  Comments comments_;
  bool keeps_blanks_;
  Record record_;
  std::string spaced_;
  bool inside_quotes_ = false;
};

/// The record that starts with `text`, the line just read. Null if it is empty or a comment.
[[nodiscard]] const Record* finish_record(std::string_view text, LineReader& lines, RecordSplitter& splitter);
/// Null at the end of the file; valid until the next call.
[[nodiscard]] const Record* next_record(LineReader& lines, RecordSplitter& splitter);

}  // namespace rectiflow
