#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "data/text/dates.hpp"

// Lengths of time that no clock could show. %J stands for any number of hours, and %K for any number of days.
namespace rectiflow {

/// Minutes and seconds such as 45:30 pass as hours and minutes, and are spelled back as they came.
inline constexpr std::array kDurationPatterns{"%J:%M:%S", "%J:%M", "%K days %H:%M:%S"};

[[nodiscard]] inline bool is_duration_pattern(std::string_view pattern) {
  return pattern.starts_with("%J") || pattern.starts_with("%K");
}

[[nodiscard]] std::optional<Moment> parse_duration(std::string_view cell, const std::string& pattern);
/// The first number is padded to `digits`.
[[nodiscard]] std::string spell_duration(Moment length, const std::string& pattern, std::size_t digits);

}  // namespace rectiflow
