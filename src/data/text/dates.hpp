#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rectiflow {

/// A date, a time of day or both, as one cell spells it.
struct Moment {
  /// Since 1970 by the clock that wrote it, or since midnight for a time alone.
  double seconds = 0;
  /// The digits of a fraction of a second.
  std::size_t decimals = 0;
  /// Such as "Z" or "+02:00". It is kept as text and not applied.
  std::string_view zone = {};
};

/// The `strptime` patterns that are tried. Those with the day before the month come before their mirror images.
[[nodiscard]] std::span<const std::string> moment_patterns();
/// The pattern with day and month exchanged, if both orders are in use; otherwise the pattern itself.
[[nodiscard]] std::string mirrored(std::string pattern);
[[nodiscard]] bool has_month_first(std::string_view pattern);

[[nodiscard]] std::optional<Moment> parse_moment(std::string_view cell, const std::string& pattern);
/// By the first pattern that fits. Where day and month could be exchanged, `month_first` decides.
[[nodiscard]] std::optional<Moment> parse_any_moment(std::string_view cell, bool month_first);
[[nodiscard]] inline bool is_moment(std::string_view cell) {
  return parse_any_moment(cell, false) || parse_any_moment(cell, true);
}

[[nodiscard]] std::string spell_moment(const Moment& moment, const std::string& pattern);
/// `pattern` without the leading zeros that `cells` leave out.
[[nodiscard]] std::string with_padding_of(std::span<const std::string_view> cells, std::string pattern);

}  // namespace rectiflow
