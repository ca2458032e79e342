#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace rectiflow {

/// ASCII letters only.
[[nodiscard]] std::string lower_case(std::string text);
/// With its dot, in lower case.
[[nodiscard]] std::string extension_of(const std::filesystem::path& path);
[[nodiscard]] bool is_utf8(std::string_view text);

/// A file's text for a message: in quotes, shortened, and with nothing that a terminal would act on.
[[nodiscard]] std::string excerpt(std::string_view text);
/// "1 row", "16,818 rows".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

}  // namespace rectiflow
