#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "rectiflow/options.hpp"

// How each kind of option is written as text. A form has `describe`, `parse` and `print`; `parse` gives nothing for
// text that `expected` does not describe.
namespace rectiflow::text {

[[nodiscard]] std::string lower_case(std::string_view text);
/// Splits at commas and trims each part.
[[nodiscard]] std::vector<std::string> split_list(std::string_view text);
/// A finite number, or nothing.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

struct Count {
  std::uint64_t least = 1;
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] static std::string describe() { return "N"; }
  [[nodiscard]] std::string expected() const { return fmt::format("a whole number from {} to {}", least, most); }
  [[nodiscard]] std::optional<std::uint64_t> parse(std::string_view text) const;
  [[nodiscard]] static std::string print(std::uint64_t value) { return fmt::to_string(value); }
};

struct Number {
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();

  [[nodiscard]] static std::string describe() { return "X"; }
  [[nodiscard]] std::string expected() const;
  [[nodiscard]] std::optional<double> parse(std::string_view text) const;
  [[nodiscard]] static std::string print(double value) { return fmt::to_string(value); }
};
inline constexpr Number kPositive{std::numeric_limits<double>::min()};
inline constexpr Number kNotNegative{0};

struct Duration {
  [[nodiscard]] static std::string describe() { return "TIME"; }
  [[nodiscard]] static std::string expected() { return "a time of up to a year, such as 500ms, 90s, 10m or 2h"; }
  [[nodiscard]] static std::optional<Seconds> parse(std::string_view text);
  [[nodiscard]] static std::string print(Seconds value) { return fmt::format("{}s", value.count()); }
};

struct ColumnName {
  [[nodiscard]] static std::string describe() { return "COLUMN"; }
  [[nodiscard]] static std::string expected() { return "a column's name or number"; }
  [[nodiscard]] static std::optional<std::string> parse(std::string_view text);
  [[nodiscard]] static std::string print(const std::string& value) { return value; }
};

struct ColumnNames {
  [[nodiscard]] static std::string describe() { return "COLUMNS"; }
  [[nodiscard]] static std::string expected() { return "column names or numbers, separated by commas"; }
  [[nodiscard]] static std::optional<std::vector<std::string>> parse(std::string_view text);
  [[nodiscard]] static std::optional<std::string> print(const std::vector<std::string>& value);
};

struct ScheduleName {
  [[nodiscard]] static std::string describe() { return "linear|polynomial:P|cosine|variance-preserving"; }
  [[nodiscard]] static std::string expected() { return describe(); }
  [[nodiscard]] static std::optional<Schedule> parse(std::string_view text) {
    return Schedule::parse(lower_case(text));
  }
  /// A user's own has no text.
  [[nodiscard]] static std::optional<std::string> print(const Schedule& value);
};

struct GridTimes {
  [[nodiscard]] static std::string describe() { return "uniform|cosine|T0,T1,..."; }
  [[nodiscard]] static std::string expected() { return "uniform, cosine, or times separated by commas"; }
  [[nodiscard]] static std::optional<Grid> parse(std::string_view text);
  [[nodiscard]] static std::string print(const Grid& value);
};

/// `names` are in the order of the enumerators.
template <class Enum>
struct Choice {
  std::vector<std::string_view> names;

  [[nodiscard]] std::string describe() const { return fmt::format("{}", fmt::join(names, "|")); }
  [[nodiscard]] std::string expected() const { return fmt::format("one of: {}", fmt::join(names, ", ")); }
  [[nodiscard]] std::optional<Enum> parse(std::string_view text) const {
    std::string wanted = lower_case(text);
    std::replace(wanted.begin(), wanted.end(), '_', '-');
    const auto found = std::find(names.begin(), names.end(), wanted);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
  }
  [[nodiscard]] std::string print(Enum value) const { return std::string(names.at(static_cast<std::size_t>(value))); }
};

template <class Form>
auto parse_or_fail(const Form& form, std::string_view name, std::string_view text) {
  auto value = form.parse(text);
  if (!value) fail("{} cannot be \"{}\".\n  Give {}.", name, text, form.expected());
  return *std::move(value);
}

template <class Options, class Member, class Form>
Option<Options> option(const std::string& name, Member Options::*member, const Form& form, std::string help) {
  return {name, form.describe(), std::move(help),
          [=](Options& options, std::string_view text) { options.*member = parse_or_fail(form, "--" + name, text); },
          [=](const Options& options) -> std::optional<std::string> {
            if constexpr (requires { (options.*member).has_value(); }) {
              if (!(options.*member)) return std::nullopt;
              return form.print(*(options.*member));
            } else {
              return form.print(options.*member);
            }
          }};
}

template <class Options>
Option<Options> threads_option() {
  return option("threads", &Options::threads, Count{1, Team::kMostThreads}, "Every core by default");
}

/// Adds the options of one member.
template <class Options, class Inner>
std::vector<Option<Options>> with_member_options(std::vector<Option<Options>> table, Inner Options::*member,
                                                 std::span<const Option<Inner>> of_member) {
  for (const Option<Inner>& inner : of_member) {
    table.push_back({inner.name, inner.form, inner.help,
                     [&inner, member](Options& options, std::string_view value) { inner.set(options.*member, value); },
                     [&inner, member](const Options& options) { return inner.get(options.*member); }});
  }
  return table;
}

template <class Options>
std::vector<Option<Options>> with_path_options(std::vector<Option<Options>> table) {
  return with_member_options(std::move(table), &Options::path, path_options());
}

/// The options of `table` that have one of `names`.
template <class Options>
std::vector<Option<Options>> only(std::span<const Option<Options>> table, const std::vector<std::string_view>& names) {
  std::vector<Option<Options>> kept;
  std::copy_if(table.begin(), table.end(), std::back_inserter(kept), [&](const Option<Options>& option) {
    return std::find(names.begin(), names.end(), option.name) != names.end();
  });
  return kept;
}

/// Holds options that were set in code to the limits that text is held to.
template <class Options>
void check_ranges(std::span<const Option<Options>> table, Options options) {
  for (const Option<Options>& entry : table) {
    if (const auto value = entry.get(options)) entry.set(options, *value);
  }
}

}  // namespace rectiflow::text
