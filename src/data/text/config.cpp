#include "data/text/config.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "data/text/cells.hpp"
#include "data/text/lines.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& path) : lines_(path) {}

  Settings read(std::span<const std::string> names, std::span<const std::string> skipped_sections) {
    Settings settings;
    for (bool skipping = false; next_line();) {
      if (at_end()) continue;
      if (take('[')) {
        const std::string section = lower_case(std::string(take_until("]")));
        if (!take(']') || !at_end()) refuse("this is not a heading such as [train]");
        skipping = std::find(skipped_sections.begin(), skipped_sections.end(), section) != skipped_sections.end();
        continue;
      }
      std::string name = lower_case(std::string(take_until("=")));
      std::replace(name.begin(), name.end(), '_', '-');
      if (!take('=') || at_end()) refuse(excerpt(name) + " has no value");
      if (!skipping && std::find(names.begin(), names.end(), name) == names.end())
        refuse(excerpt(name) + " is not a setting of this command");
      if (!skipping && settings.contains(name)) refuse(excerpt(name) + " is set a second time");
      std::vector<std::string> values = take('[') ? take_array() : take_list();
      if (!at_end()) refuse(excerpt(rest_) + " follows the value");
      if (!skipping) settings[name] = std::move(values);
    }
    return settings;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(
        "{}, line {}: {}.\n  Write one line for each option in --help, such as `seed = 1` or `given = [\"a\", \"b\"]`.",
        lines_.path(), lines_.line(), cause);
  }

  bool next_line() {
    const std::optional<std::string_view> line = lines_.next();
    rest_ = trimmed(line.value_or(""));
    return line.has_value();
  }

  [[nodiscard]] bool at_end() const { return rest_.empty() || rest_[0] == '#' || rest_[0] == ';'; }

  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = trimmed(rest_.substr(1));
    return true;
  }

  /// Stops at one of `marks`, or at a comment, which follows a space.
  std::string_view take_until(std::string_view marks) {
    const char* first = rest_.data();
    for (bool spaced = false; !rest_.empty() && marks.find(rest_[0]) == std::string_view::npos;) {
      if (spaced && at_end()) break;
      spaced = rest_[0] == ' ' || rest_[0] == '\t';
      rest_.remove_prefix(1);
    }
    return trimmed({first, rest_.data()});
  }

  std::string take_value(std::string_view marks) {
    if (!rest_.starts_with('"') && !rest_.starts_with('\'')) {
      const std::string_view bare = take_until(marks);
      return std::string(bare == "true" ? "yes" : (bare == "false" ? "no" : bare));
    }
    const std::size_t close = rest_.find(rest_[0], 1);
    if (close == std::string_view::npos) refuse("a quote is never closed");
    std::string value(rest_.substr(1, close - 1));
    rest_ = trimmed(rest_.substr(close + 1));
    return value;
  }

  std::vector<std::string> take_list() {
    std::vector<std::string> values{take_value(",")};
    while (take(',')) values.push_back(take_value(","));
    return values;
  }

  /// It may run over several lines.
  std::vector<std::string> take_array() {
    std::vector<std::string> values;
    while (!take(']')) {
      if (!at_end()) {
        values.push_back(take_value(",]"));
        take(',');
      } else if (!next_line()) {
        refuse("a bracket is never closed");
      }
    }
    return values;
  }

  LineReader lines_;
  /// What is left of the line.
  std::string_view rest_;
};

}  // namespace

Settings read_config(const std::string& path, std::span<const std::string> names,
                     std::span<const std::string> skipped_sections) {
  return ConfigReader(path).read(names, skipped_sections);
}

}  // namespace rectiflow
