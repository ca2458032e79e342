#include "data/text/plain_rows.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace rectiflow {
namespace {

/// The text ends with a line feed, which stops every scan.
class PlainScan {
 public:
  PlainScan(const TableLayout& layout, PlainRows& rows)
      : layout_(layout), rows_(rows), next_(rows.text.data()), end_(next_ + rows.text.size()), digits_(next_, end_) {
    const bool stray_points = layout.decimal != Decimal::point && digits_.find('.') != std::string_view::npos;
    const bool commas = layout.decimal == Decimal::comma && layout.separator != ',';
    if (!stray_points && !commas) return;
    respelled_ = digits_;
    // Unless points are known to mark decimals, a number that has one is not simply written.
    if (stray_points) std::replace(respelled_.begin(), respelled_.end(), '.', '?');
    if (commas) std::replace(respelled_.begin(), respelled_.end(), ',', '.');
    digits_ = respelled_;
  }

  void run() {
    for (std::size_t others = 0; next_ != end_; others = rows_.others.size()) {
      if (!take_line()) return rows_.others.resize(others);
      ++rows_.lines;
      rows_.bytes = offset(next_);
    }
  }

 private:
  [[nodiscard]] std::size_t offset(const char* place) const {
    return static_cast<std::size_t>(place - rows_.text.data());
  }

  bool take_line() {
    bool filled = false;
    for (std::size_t j = 0; j < layout_.width; ++j) {
      while (*next_ == ' ') ++next_;
      const bool kept = j >= layout_.first_column;
      double value = 0;
      if (kept && !layout_.columns[j - layout_.first_column].textual && take_number(value)) {
        filled = true;
      } else {
        const std::optional<std::string_view> text = take_text();
        if (!text || (j == 0 && text->starts_with('#') && layout_.comments == Comments::skipped)) return false;
        filled = filled || !text->empty();
        if (kept) rows_.others.push_back({rows_.lines, j - layout_.first_column, *text});
      }
      if (kept) rows_.values.push_back(value);
      if (*next_ == layout_.separator) {
        ++next_;
      } else if (j + 1 < layout_.width) {
        return false;
      }
    }
    return *next_++ == '\n' && filled;
  }

  [[nodiscard]] bool ends_cell(char c) const { return c == layout_.separator || c == '\n'; }

  bool take_number(double& value) {
    const std::size_t quotes = *next_ == '"' ? 1 : 0;
    const char* first = digits_.data() + offset(next_) + quotes;
    const auto [stop, error] = std::from_chars(first, digits_.data() + digits_.size(), value);
    if (error != std::errc{} || !std::isfinite(value) || (quotes == 1 && *stop != '"')) return false;
    const char* after = next_ + (stop - first) + 2 * quotes;
    if (!ends_cell(*after) || is_code({first, stop})) return false;
    next_ = after;
    return true;
  }

  std::optional<std::string_view> take_text() {
    const bool quoted = *next_ == '"';
    const char* first = quoted ? ++next_ : next_;
    while (*next_ != '"' && (quoted ? *next_ != '\n' : !ends_cell(*next_))) ++next_;
    const std::string_view text(first, next_);
    if ((quoted && *next_++ != '"') || !ends_cell(*next_)) return std::nullopt;
    if (layout_.separator == ' ' && (text.empty() || text.find('\t') != std::string_view::npos)) return std::nullopt;
    return trimmed(text);
  }

  const TableLayout& layout_;
  PlainRows& rows_;
  const char* next_;
  const char* end_;
  /// The text as `from_chars` should see it.
  std::string_view digits_;
  std::string respelled_;
};

}  // namespace

void read_plain_rows(std::string_view text, const TableLayout& layout, PlainRows& rows) {
  // A local, because threads fill neighbouring results.
  PlainRows local = std::move(rows);
  local.text.assign(text.begin(), layout.width == 0 ? text.begin() : text.end());
  local.values.clear();
  local.others.clear();
  local.lines = local.bytes = 0;
  PlainScan(layout, local).run();
  local.values.resize(local.lines * layout.columns.size());
  rows = std::move(local);
}

}  // namespace rectiflow
