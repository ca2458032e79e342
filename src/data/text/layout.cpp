#include "data/text/layout.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "data/text/dates.hpp"
#include "data/text/dialect.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

using Records = std::span<const Record>;

/// Whether a record could be a title or a header: it has a word, and no date or finite number.
bool is_wordy(const Record& record) {
  bool has_word = false;
  for (std::size_t j = 0; j < record.size(); ++j) {
    const bool numeric = is_numeric(record[j]);
    if (std::any_of(record[j].begin(), record[j].end(), is_digit) && (numeric || is_moment(record[j]))) return false;
    has_word = has_word || (!numeric && !is_missing(record[j]));
  }
  return has_word;
}

std::size_t count_filled(const Record& record) {
  std::size_t count = 0;
  for (std::size_t j = 0; j < record.size(); ++j) count += record[j].empty() ? 0 : 1;
  return count;
}

/// The first of the records that have the commonest `key`. Those for which it is empty do not count.
template <class Key>
const Record* first_of_commonest(Records records, const Key& key) {
  struct Tally {
    std::size_t count = 0;
    const Record* first = nullptr;
  };
  std::map<std::pair<std::size_t, std::size_t>, Tally> shapes;
  for (const Record& record : records) {
    const std::optional<std::pair<std::size_t, std::size_t>> shape = key(record);
    if (shape && shapes[*shape].count++ == 0) shapes[*shape].first = &record;
  }
  Tally best;
  for (const auto& [shape, tally] : shapes) {
    if (tally.count > best.count || (tally.count == best.count && tally.first < best.first)) best = tally;
  }
  return best.first;
}

/// The first row with the commonest width and count of numbers. Null in a table of words.
const Record* first_typical_row(Records records) {
  std::size_t wordy = 0;
  const Record* typical = first_of_commonest(records, [&](const Record& record) {
    if (!is_wordy(record)) return std::optional(std::pair{record.width(), count_numeric(record)});
    ++wordy;
    return std::optional<std::pair<std::size_t, std::size_t>>();
  });
  constexpr std::size_t kMostTitles = 10;
  return wordy > kMostTitles && 2 * wordy > records.size() ? nullptr : typical;
}

/// The cells that rows like `typical` fill at most.
std::size_t table_width(Records records, const Record& typical) {
  std::size_t width = 0;
  for (const Record& record : records) width = std::max(width, record.size() == typical.size() ? record.width() : 0);
  return width;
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

/// The first record that fills most of a row: what lies above it is a title.
std::size_t first_full_record(Records records, std::size_t width) {
  const auto full = [&](const Record& record) { return record.size() >= width && 2 * count_filled(record) > width; };
  return static_cast<std::size_t>(std::find_if(records.begin(), records.end(), full) - records.begin()) %
         records.size();
}

/// Whether a record of words is a row like those below it: most of its cells come again in their columns. Where no
/// numbers tell a header from a row, one such word or an e-mail address is enough, so that a person names no column.
bool recurs(const Record& first, Records rows, bool only_words) {
  std::size_t again = 0;
  for (std::size_t j = 0; j < first.size(); ++j) {
    const auto repeats = [&](const Record& row) { return j < row.size() && row[j] == first[j]; };
    const bool repeated = std::count_if(rows.begin(), rows.end(), repeats) > 1;
    if (only_words && ((repeated && !is_missing(first[j])) || is_email(first[j]))) return true;
    again += repeated ? 1 : 0;
  }
  return 2 * again >= first.size();
}

/// A header such as "country,2019,2020": words, then evenly rising whole numbers, as no row below it has.
bool is_header_of_years(const Record& first, Records rows) {
  const auto rises = [](const Record& record) {
    std::vector<double> years;
    for (std::size_t j = 0; j < record.size(); ++j) {
      if (const auto value = plain_value(record[j], Decimal::unknown)) years.push_back(*value);
    }
    for (std::size_t i = 1; i < years.size(); ++i) {
      if (!is_whole(years[i]) || years[i] - years[i - 1] != years[1] - years[0]) return false;
    }
    return years.size() > 1 && years.size() < count_filled(record) && years[1] > years[0] &&
           (years.size() > 2 || (years[0] >= 1800 && years[1] <= 2200));
  };
  return !rows.empty() && rises(first) && std::none_of(rows.begin(), rows.end(), rises);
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
    RecordSplitter splitter(candidate, Comments::none);
    const Record& names = splitter.record();
    if (splitter.add(text, row.line - 1) && names.width() == row.width() && is_wordy(names)) return names;
  }
  return std::nullopt;
}

/// Takes the names from `header`, unless it is only a title.
void adopt_header(TableLayout& layout, const Record& header, Records rows, std::string_view path, bool keep_index) {
  const bool row_names = header.size() + 1 == layout.width && has_row_names(rows);
  if (!row_names && header.width() == 1 && layout.width > 1) return;
  layout.header_line = header.line;
  // Empty cells at the end of the header are columns only if the rows fill them.
  const std::size_t cells = std::max(header.width(), std::min(header.size(), layout.width));
  const bool unnamed = !row_names && !keep_index && cells > 1 && (header[0].empty() || header[0] == "Unnamed: 0");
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

/// How many records are titles or the header.
std::size_t find_preamble(TableLayout& layout, Records records, std::optional<bool> header, std::string_view path) {
  const Record* typical = first_typical_row(records);
  const auto size_of = [](const Record& record) { return std::optional(std::pair{record.size(), std::size_t{0}}); };
  layout.width = table_width(records, typical != nullptr ? *typical : *first_of_commonest(records, size_of));
  const std::size_t top = first_full_record(records, layout.width);
  const Records below = records.subspan(top + 1);
  if (header) return *header ? top + 1 : top;
  if (typical == nullptr) return recurs(records[top], below, true) ? top : top + 1;
  const std::size_t preamble = count_preamble(records, *typical);
  if (preamble > top) return preamble > top + 1 || !recurs(records[top], below, false) ? preamble : top;
  if (!is_header_of_years(records[top], below) && (top > 0 || !is_numbered_header(records[0], below))) return preamble;
  layout.notes.push_back(fmt::format("{}: took the numbers on line {} for column names.", path, records[top].line));
  return top + 1;
}

/// Whether lines that start with # are rows, as they are where the first column holds colours or order numbers.
bool has_rows_like_comments(std::span<const std::string> lines, char separator) {
  const std::vector<Record> records = split_lines(lines, separator, Comments::none);
  const auto plain = [](const Record& record) { return !is_comment(record[0]); };
  const auto header = std::find_if(records.begin(), records.end(), plain);
  if (header == records.end() || !is_wordy(*header)) return false;
  const auto like_row = [&](const Record& record) {
    return !plain(record) && record.size() == header->size() && !record[0].starts_with("# ") && record[0] != "#";
  };
  const auto starts_with_number = [](const Record& record) { return is_numeric(record[0]); };
  return std::any_of(header, records.end(), like_row) && std::none_of(header, records.end(), starts_with_number);
}

TableLayout::Column describe_column(Records rows, std::size_t column, Decimal decimal) {
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::optional<std::size_t> least;
  for (const Record& row : rows) {
    if (column >= row.size() || is_missing(row[column])) continue;
    if (is_code(row[column])) return {.textual = true};
    if (!parse_number(row[column], decimal)) {
      ++words;
      continue;
    }
    ++numbers;
    least = std::min(least.value_or(SIZE_MAX), written_decimals(row[column], decimal));
  }
  return {.textual = 10 * words > numbers, .least_decimals = least.value_or(0)};
}

}  // namespace

TableLayout find_layout(std::span<const std::string> lines, std::string_view path, const ReadOptions& options) {
  TableLayout layout{.separator = find_separator(lines)};
  if (has_rows_like_comments(lines, layout.separator)) layout.comments = Comments::none;
  const std::vector<Record> all = split_lines(lines, layout.separator, layout.comments);
  if (all.empty()) return layout;
  const Records records = all;
  const std::size_t preamble = find_preamble(layout, records, options.header, path);
  const Records rows = records.subspan(preamble);
  layout.first_line = rows.empty() ? records.back().line + 1 : rows[0].line;
  const bool named = options.header.value_or(true);
  if (named && preamble > 0) adopt_header(layout, records[preamble - 1], rows, path, options.verbatim);
  if (options.verbatim && layout.header_line > 0) layout.first_line = layout.header_line + 1;
  if (const std::size_t titles = preamble - (layout.header_line > 0 ? 1 : 0); titles > 0) {
    layout.notes.push_back(fmt::format("{}: left out {} of text above the table.", path, counted(titles, "line")));
  }
  if (named && layout.header_line == 0 && !rows.empty()) {
    const std::optional<Record> header = commented_header(lines, layout.separator, rows[0]);
    if (header) adopt_header(layout, *header, {}, path, options.verbatim);
  }
  layout.decimal = options.decimal_comma ? (*options.decimal_comma ? Decimal::comma : Decimal::point)
                                         : find_decimal(rows, layout.separator, path);
  for (std::size_t j = layout.first_column; j < layout.width; ++j) {
    layout.columns.push_back(options.verbatim ? TableLayout::Column{.textual = true}
                                              : describe_column(rows, j, layout.decimal));
  }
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
