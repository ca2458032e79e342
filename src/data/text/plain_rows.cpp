#include "data/text/plain_rows.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace rectiflow {
namespace {

/// Appends the line at `next` to `values` and gives the start of the line after it, or null if it is not plain.
/// The text ends with a line feed, which stops every scan.
const char* scan_plain_line(const char* next, const char* end, const TableLayout& layout, std::vector<double>& values) {
  for (std::size_t j = 0; j < layout.width; ++j) {
    while (*next == ' ') ++next;
    const bool quoted = *next == '"';
    double value = 0;
    const auto [stop, error] = std::from_chars(quoted ? next + 1 : next, end, value);
    if (error != std::errc{} || !std::isfinite(value) || (quoted && *stop != '"')) return nullptr;
    if (j >= layout.first_column) values.push_back(value);
    next = quoted ? stop + 1 : stop;
    if (*next == layout.separator) {
      ++next;
    } else if (*next != '\n') {
      return nullptr;
    }
  }
  return *next == '\n' ? next + 1 : nullptr;
}

}  // namespace

void read_plain_rows(std::string_view text, const TableLayout& layout, PlainRows& rows) {
  if (layout.width == 0) text = {};
  // Unless points are known to mark decimals, a line that has one is not plain.
  if (layout.decimal != Decimal::point) text = text.substr(0, text.rfind('\n', text.find('.')) + 1);
  std::string with_points;
  if (layout.decimal == Decimal::comma && layout.separator != ',') {
    with_points.resize(text.size());
    std::replace_copy(text.begin(), text.end(), with_points.begin(), ',', '.');
    text = with_points;
  }
  // Locals, because threads fill neighbouring results.
  std::vector<double> values = std::move(rows.values);
  values.clear();
  std::size_t lines = 0;
  const char* next = text.data();
  for (const char* end = next + text.size(); next != end; ++lines) {
    const char* after = scan_plain_line(next, end, layout, values);
    if (after == nullptr) break;
    next = after;
  }
  values.resize(lines * (layout.width - layout.first_column));
  rows = {.values = std::move(values), .lines = lines, .bytes = static_cast<std::size_t>(next - text.data())};
}

}  // namespace rectiflow
