#include "data/text/durations.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdint>

namespace rectiflow {
namespace {

double seconds_in_first_unit(std::string_view pattern) { return pattern.starts_with("%J") ? 3600 : 86400; }

}  // namespace

std::optional<Moment> parse_duration(std::string_view cell, const std::string& pattern) {
  std::uint32_t count = 0;
  const auto [rest, error] = std::from_chars(cell.data(), cell.data() + cell.size(), count);
  if (error != std::errc()) return std::nullopt;
  // What follows the count is read as on a clock, behind a zero in its place.
  std::optional<Moment> length =
      parse_moment("0" + std::string(rest, cell.data() + cell.size()), "0" + pattern.substr(2));
  if (!length || !length->zone.empty()) return std::nullopt;
  return Moment{count * seconds_in_first_unit(pattern) + length->seconds, length->decimals};
}

std::string spell_duration(Moment length, const std::string& pattern, std::size_t digits) {
  const double count = std::floor(length.seconds / seconds_in_first_unit(pattern));
  length.seconds -= count * seconds_in_first_unit(pattern);
  return fmt::format("{:0{}.0f}{}", count, digits, spell_moment(length, pattern.substr(2)));
}

}  // namespace rectiflow
