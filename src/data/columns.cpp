#include "data/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "data/text/cells.hpp"
#include "data/words.hpp"

namespace rectiflow {

namespace {

/// R and other programs respell the spaces in a name.
std::string folded(std::string_view name) {
  std::string text = lower_case(std::string(trimmed(name)));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '_' || c == '.'; }, ' ');
  return text;
}

}  // namespace

std::optional<std::size_t> find_column(std::span<const std::string> names, std::size_t count, std::string_view wanted) {
  if (const auto exact = std::find(names.begin(), names.end(), wanted); exact != names.end()) {
    if (std::find(exact + 1, names.end(), wanted) == names.end()) return exact - names.begin();
    fail("several columns are called {}, so it is not clear which is meant.\n  Give each a name of its own.",
         excerpt(wanted));
  }
  const auto alike = [plain = folded(wanted)](const std::string& name) { return folded(name) == plain; };
  if (std::count_if(names.begin(), names.end(), alike) == 1) {
    return std::find_if(names.begin(), names.end(), alike) - names.begin();
  }
  const double number = parse_number(wanted, Decimal::unknown).value_or(0);
  if (!is_whole(number) || number < 1 || number > count) return std::nullopt;
  return static_cast<std::size_t>(number) - 1;
}

std::size_t require_column(std::span<const std::string> names, std::size_t count, std::string_view wanted,
                           std::string_view owner, std::string_view why) {
  if (const auto index = find_column(names, count, wanted)) return *index;
  if (names.empty()) {
    fail("{} has no header, so no column \"{}\" for {}.\n  Give its number, from 1 to {}.", owner, wanted, why, count);
  }
  constexpr std::size_t kListed = 20;
  fail("{} has no column \"{}\" for {}.\n  Its columns are: {}{}.", owner, wanted, why,
       fmt::join(names.first(std::min(kListed, names.size())), ", "), names.size() > kListed ? ", ..." : "");
}

std::string column_label(std::string_view name, std::size_t column) {
  return name.empty() ? std::to_string(column + 1) : excerpt(name);
}

}  // namespace rectiflow
