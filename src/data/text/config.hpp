#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace rectiflow {

/// The values of each setting, under its name in lower case with dashes.
using Settings = std::map<std::string, std::vector<std::string>>;

/// Reads `name = value` lines, as TOML and INI spell them. Refuses a name that is not among `names` or stands twice.
/// What lies under a `[heading]` in `skipped_sections` is passed over.
[[nodiscard]] Settings read_config(const std::string& path, std::span<const std::string> names,
                                   std::span<const std::string> skipped_sections);

}  // namespace rectiflow
