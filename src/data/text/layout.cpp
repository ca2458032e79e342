#include "data/text/layout.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "data/text/dialect.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

using Records = std::span<const Record>;

/// Whether a record could be a title or a header: it has a word and no finite number.
bool is_wordy(const Record& record) {
  bool has_word = false;
  for (std::size_t j = 0; j < record.size(); ++j) {
    const bool numeric = is_numeric(record[j]);
    if (numeric && record[j].find_first_of("0123456789") != std::string_view::npos) return false;
    has_word = has_word || (!numeric && !is_missing(record[j]));
  }
  return has_word;
}

std::size_t count_filled(const Record& record) {
  std::size_t count = 0;
  for (std::size_t j = 0; j < record.size(); ++j) count += record[j].empty() ? 0 : 1;
  return count;
}

/// The first row with the commonest width and count of numbers. Null if no record has a number.
const Record* first_typical_row(Records records) {
  struct Tally {
    std::size_t count = 0;
    const Record* first = nullptr;
  };
  std::map<std::pair<std::size_t, std::size_t>, Tally> shapes;
  for (const Record& record : records) {
    if (is_wordy(record)) continue;
    Tally& tally = shapes[{record.width(), count_numeric(record)}];
    if (tally.count++ == 0) tally.first = &record;
  }
  Tally best;
  for (const auto& [shape, tally] : shapes) {
    if (tally.count > best.count || (tally.count == best.count && tally.first < best.first)) best = tally;
  }
  return best.first;
}

/// How many records come before the rows. A faulty row must not pass for a header and turn the true one into a
/// title, so the rows start at the first record of nothing but numbers, or earlier.
std::size_t count_preamble(Records records, const Record& typical) {
  std::size_t count = 0;
  for (std::size_t i = 0; &records[i] != &typical && count_numeric(records[i]) < typical.width(); ++i) {
    if (!is_wordy(records[i])) continue;
    if (count_filled(records[i]) >= typical.width() && records[i].line + 1 == records[i + 1].line) return i + 1;
    count = i + 1;
  }
  return count;
}

bool counts_from(std::size_t start, std::size_t count, const auto& cell_at) {
  for (std::size_t i = 0; i < count; ++i) {
    if (cell_at(i) != std::to_string(start + i)) return false;
  }
  return true;
}

/// pandas names the columns of a bare array 0, 1, 2.
bool is_numbered_header(const Record& first, Records rows) {
  const std::size_t skip = first[0].empty() ? 1 : 0;
  if (rows.empty() || first.size() < 2) return false;
  if (!counts_from(0, first.size() - skip, [&](std::size_t j) { return first[j + skip]; })) return false;
  const auto has_fraction = [](const Record& row) { return row.text.find_first_of(".,") != std::string::npos; };
  return skip == 1 || std::all_of(rows.begin(), rows.end(), has_fraction);
}

/// Between spaces, R and pandas start each row with its name or number, and give that column no cell in the header.
bool has_row_names(Records rows) {
  constexpr std::size_t kConvincing = 3;
  if (rows.size() < kConvincing) return false;
  const auto name_at = [&](std::size_t i) { return rows[i][0]; };
  return counts_from(0, rows.size(), name_at) || counts_from(1, rows.size(), name_at) ||
         std::none_of(rows.begin(), rows.end(), [](const Record& row) { return is_numeric(row[0]); });
}

/// numpy.savetxt writes the header as a comment directly above the rows.
std::optional<Record> commented_header(std::span<const std::string> lines, char separator, const Record& row) {
  if (row.line < 2 || !is_comment(lines[row.line - 2])) return std::nullopt;
  const std::string_view text = trimmed(trimmed(lines[row.line - 2]).substr(1));
  if (text.find(": ") != std::string_view::npos) return std::nullopt;  // A remark, such as "Source: survey".
  for (const char candidate : {row.width() == 1 ? ' ' : separator, ' '}) {
    RecordSplitter splitter(candidate, RecordSplitter::Comments::none);
    const Record& names = splitter.record();
    if (splitter.add(text, row.line - 1) && names.width() == row.width() && is_wordy(names)) return names;
  }
  return std::nullopt;
}

/// Takes the names from `header`, unless it is only a title.
void adopt_header(TableLayout& layout, const Record& header, Records rows, std::string_view path) {
  const bool row_names = header.size() + 1 == layout.width && has_row_names(rows);
  if (!row_names && header.width() == 1 && layout.width > 1) return;
  layout.header_line = header.line;
  // Empty cells at the end of the header are columns only if the rows fill them.
  const std::size_t cells = std::max(header.width(), std::min(header.size(), layout.width));
  const bool unnamed = !row_names && cells > 1 && (header[0].empty() || header[0] == "Unnamed: 0");
  layout.width = cells + (row_names ? 1 : 0);
  if (row_names || unnamed) {
    layout.first_column = 1;
    layout.notes.push_back(fmt::format("{}: left out the first column, an index with no name.", path));
  }
  const std::string place = fmt::format("{}, line {}", path, header.line);
  for (std::size_t j = unnamed ? 1 : 0; j < cells; ++j) {
    require_utf8(header[j], place);
    layout.names.push_back(cell_to_text(header[j]));
  }
}

}  // namespace

TableLayout find_layout(std::span<const std::string> lines, std::string_view path) {
  TableLayout layout{.separator = find_separator(lines)};
  const std::vector<Record> all = split_lines(lines, layout.separator);
  if (all.empty()) return layout;
  const Records records = all;
  const Record* typical = first_typical_row(records);
  layout.width = (typical != nullptr ? *typical : records[0]).width();

  std::size_t preamble = typical != nullptr ? count_preamble(records, *typical) : 1;
  if (preamble == 0 && is_numbered_header(records[0], records.subspan(1))) {
    preamble = 1;
    layout.notes.push_back(fmt::format("{}: took the numbers on line {} for column names.", path, records[0].line));
  }
  const Records rows = records.subspan(preamble);
  layout.first_line = rows.empty() ? records.back().line + 1 : rows[0].line;
  if (preamble > 0) adopt_header(layout, records[preamble - 1], rows, path);
  if (const std::size_t titles = preamble - (layout.header_line > 0 ? 1 : 0); titles > 0) {
    layout.notes.push_back(fmt::format("{}: left out {} of text above the table.", path, counted(titles, "line")));
  }
  if (layout.header_line == 0 && !rows.empty()) {
    if (const auto header = commented_header(lines, layout.separator, rows[0])) adopt_header(layout, *header, {}, path);
  }
  layout.decimal = find_decimal(rows, layout.separator, path);
  if (layout.width == 1 && layout.decimal == Decimal::comma) {
    layout.notes.push_back(fmt::format("{}: read as one column with decimal commas. If it has two, name both.", path));
  }
  const auto could_be_decimal = [&](const Record& row) { return parse_number(lines[row.line - 1], Decimal::comma); };
  if (layout.separator == ',' && layout.names.empty() && std::all_of(rows.begin(), rows.end(), could_be_decimal)) {
    layout.notes.push_back(fmt::format("{}: read as two columns. If it is one with decimal commas, name it.", path));
  }
  return layout;
}

}  // namespace rectiflow
