#include "model/options/option_text.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "data/text/cells.hpp"
#include "data/words.hpp"

namespace rectiflow::text {
namespace {

template <class T>
std::optional<T> parse_whole_text(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::string lower_case(std::string_view text) { return rectiflow::lower_case(std::string(trimmed(text))); }

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t end = std::min(text.find(',', first), text.size());
    parts.emplace_back(trimmed(text.substr(first, end - first)));
    first = end + 1;
  }
  return parts;
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole_text<double>(trimmed(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::uint64_t> Count::parse(std::string_view text) const {
  auto value = parse_whole_text<std::uint64_t>(trimmed(text));
  // Such as 1e6.
  if (const auto real = parse_number(text);
      !value && real && *real >= 0 && *real < 0x1p53 && *real == std::floor(*real)) {
    value = static_cast<std::uint64_t>(*real);
  }
  return value && *value >= least && *value <= most ? value : std::nullopt;
}

std::string Number::expected() const {
  if (most < Number().most) return fmt::format("a number from {} to {}", least, most);
  if (least == Number().least) return "a number";
  return least > 0 ? "a number above 0" : "a number, 0 or more";
}

std::optional<double> Number::parse(std::string_view text) const {
  const auto value = parse_number(text);
  return value && *value >= least && *value <= most ? value : std::nullopt;
}

std::optional<Seconds> Duration::parse(std::string_view text) {
  static const std::map<std::string, double, std::less<>> units{{"", 1},   {"ms", 1e-3}, {"s", 1},    {"sec", 1},
                                                                {"m", 60}, {"min", 60},  {"h", 3600}, {"d", 86400}};
  const std::string lower = lower_case(text);
  const std::size_t split = lower.find_last_of("0123456789.") + 1;
  const auto number = parse_number(lower.substr(0, split));
  const auto unit = units.find(trimmed(std::string_view(lower).substr(split)));
  if (!number || unit == units.end() || *number <= 0 || *number * unit->second > 366 * 86400) return std::nullopt;
  return Seconds(*number * unit->second);
}

std::optional<std::string> ColumnName::parse(std::string_view text) {
  return trimmed(text).empty() ? std::nullopt : std::optional(std::string(trimmed(text)));
}

std::optional<std::vector<std::string>> ColumnNames::parse(std::string_view text) {
  std::vector<std::string> names = split_list(text);
  return std::find(names.begin(), names.end(), "") == names.end() ? std::optional(std::move(names)) : std::nullopt;
}

std::optional<std::string> ColumnNames::print(const std::vector<std::string>& value) {
  return value.empty() ? std::nullopt : std::optional(fmt::format("{}", fmt::join(value, ",")));
}

std::optional<std::string> ScheduleName::print(const Schedule& value) {
  return value.is_builtin() ? std::optional(value.name()) : std::nullopt;
}

std::optional<Grid> GridTimes::parse(std::string_view text) {
  if (const auto spacing = Choice<Spacing>{{"uniform", "cosine"}}.parse(text)) return Grid{*spacing};
  Grid grid;
  for (const std::string& part : split_list(text)) {
    const auto time = parse_number(part);
    if (!time) return std::nullopt;
    grid.times.push_back(*time);
  }
  return grid;
}

std::string GridTimes::print(const Grid& value) {
  if (!value.times.empty()) return fmt::format("{}", fmt::join(value.times, ","));
  return value.spacing == Spacing::uniform ? "uniform" : "cosine";
}

}  // namespace rectiflow::text
