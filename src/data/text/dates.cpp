#include "data/text/dates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <vector>

#include "data/text/cells.hpp"

namespace rectiflow {
namespace {

std::vector<std::string> list_patterns() {
  constexpr std::array kDates{"%Y-%m-%d", "%Y/%m/%d",     "%Y.%m.%d",     "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y",
                              "%m/%d/%Y", "%d-%m-%Y",     "%m-%d-%Y",     "%d/%m/%y", "%m/%d/%y", "%d-%m-%y",
                              "%m-%d-%y", "%d %b %Y",     "%d-%b-%Y",     "%d-%b-%y", "%d%b%Y",   "%b %d, %Y",
                              "%b %d %Y", "%a, %d %b %Y", "%A, %b %d, %Y"};
  constexpr std::array kTimes{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"};
  std::vector<std::string> patterns{"%Y-%m", "%m/%Y", "%b %Y", "%b-%Y"};
  for (const char* time : kTimes) {
    patterns.emplace_back(time);
    patterns.push_back(fmt::format("%Y-%m-%dT{}", time));
  }
  for (const char* date : kDates) {
    patterns.emplace_back(date);
    for (const char* time : kTimes) patterns.push_back(fmt::format("{} {}", date, time));
  }
  return patterns;
}

bool is_zone(std::string_view text) {
  text = trimmed(text);
  if (text.empty() || text == "Z" || text == "UTC" || text == "GMT") return true;
  return (text[0] == '+' || text[0] == '-') && text.size() >= 3 && text.size() <= 6 &&
         text.find_first_not_of("0123456789:", 1) == std::string_view::npos;
}

/// Rules out most words at a glance, since `strptime` is slow to find that they name no month.
bool could_be_moment(std::string_view cell) {
  return std::count_if(cell.begin(), cell.end(), is_digit) >= (!cell.empty() && is_digit(cell[0]) ? 3 : 4) &&
         (is_digit(cell[0]) || cell.find_first_of(" -") < 10);
}

std::string replaced(std::string pattern, std::string_view from, std::string_view to) {
  const std::size_t at = pattern.find(from);
  return at == std::string::npos ? pattern : pattern.replace(at, from.size(), to);
}

}  // namespace

std::span<const std::string> moment_patterns() {
  static const std::vector<std::string> patterns = list_patterns();
  return patterns;
}

bool has_month_first(std::string_view pattern) {
  return (pattern.starts_with("%m") || pattern.starts_with("%-m")) && pattern.find('d') != std::string_view::npos;
}

std::string mirrored(std::string pattern) {
  const bool day_first = pattern.starts_with("%d/%m") || pattern.starts_with("%d-%m");
  if (day_first || has_month_first(pattern)) std::swap(pattern[1], pattern[4]);
  return pattern;
}

std::optional<Moment> parse_moment(std::string_view cell, const std::string& pattern) {
  constexpr int kUnsetYear = -10'000;
  if (!could_be_moment(cell)) return std::nullopt;
  const std::string text(cell);
  std::tm parts{.tm_mday = 1, .tm_year = kUnsetYear};
  const char* stop = ::strptime(text.c_str(), pattern.c_str(), &parts);
  if (stop == nullptr) return std::nullopt;
  if (parts.tm_year == kUnsetYear) parts.tm_year = 70;
  // %Y would take the 24 of 1/2/24 for a year, and timegm would carry 30 February over into March.
  const int day = parts.tm_mday;
  Moment moment{static_cast<double>(::timegm(&parts))};
  if (parts.tm_year + 1900 < 1000 || parts.tm_mday != day) return std::nullopt;

  std::string_view rest = cell.substr(static_cast<std::size_t>(stop - text.c_str()));
  if (pattern.ends_with('S') && rest.starts_with('.')) {
    moment.decimals = std::min(rest.find_first_not_of("0123456789", 1), rest.size()) - 1;
    moment.seconds += parse_number(rest.substr(0, moment.decimals + 1), Decimal::point).value_or(0);
    rest.remove_prefix(moment.decimals + 1);
  }
  moment.zone = rest;
  const bool has_time = pattern.find("%M") != std::string::npos;
  return rest.empty() || (has_time && is_zone(rest)) ? std::optional(moment) : std::nullopt;
}

std::optional<Moment> parse_any_moment(std::string_view cell, bool month_first) {
  if (!could_be_moment(cell)) return std::nullopt;
  for (const std::string& pattern : moment_patterns()) {
    const std::optional<Moment> moment = parse_moment(cell, pattern);
    if (moment && (has_month_first(pattern) == month_first || mirrored(pattern) == pattern)) return moment;
  }
  return std::nullopt;
}

std::string spell_moment(const Moment& moment, const std::string& pattern) {
  const double whole = std::floor(moment.seconds);
  const auto seconds = static_cast<std::time_t>(whole);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 128> buffer{};
  std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), pattern.c_str(), &parts));
  if (moment.decimals > 0) text += fmt::format("{:.{}f}", moment.seconds - whole, moment.decimals).substr(1);
  return text += moment.zone;
}

std::string with_padding_of(std::span<const std::string_view> cells, std::string pattern) {
  const auto characters_matched = [&](const std::string& candidate) {
    std::ptrdiff_t total = 0;
    for (const std::string_view cell : cells) {
      const std::string text = spell_moment(parse_moment(cell, pattern).value_or(Moment{}), candidate);
      total += std::mismatch(text.begin(), text.end(), cell.begin(), cell.end()).first - text.begin();
    }
    return total;
  };
  constexpr std::array<std::array<std::string_view, 2>, 7> kVariants{
      {{"%b", "%B"}, {"%b", "%^b"}, {"%d", "%-d"}, {"%m", "%-m"}, {"%H", "%-H"}, {"%I", "%-I"}, {" %p", "%p"}}};
  std::string best = pattern;
  // A later field is reached only once those before it match, so the variants get a second turn.
  for (std::size_t i = 0; i < 2 * kVariants.size(); ++i) {
    const auto& [from, to] = kVariants[i % kVariants.size()];
    const std::string candidate = replaced(best, from, to);
    if (candidate != best && characters_matched(candidate) > characters_matched(best)) best = candidate;
  }
  return best;
}

}  // namespace rectiflow
