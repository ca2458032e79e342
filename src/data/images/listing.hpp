#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rectiflow/data.hpp"

namespace rectiflow {

struct ImageListing {
  /// At least one. Each folder's entries are in the order of their names' bytes.
  std::vector<std::string> paths;
  std::optional<Labels> folders = {};
  std::vector<std::string> notes = {};
};

/// Whether the name ends as those of PNG and JPEG files do.
[[nodiscard]] bool has_image_extension(const std::string& name);
/// Such as "10.png comes before 2.png", if the numbers in the names do not rise.
[[nodiscard]] std::optional<std::string> surprising_order(const std::vector<std::string>& paths);
/// The images in `folder` and all below it.
[[nodiscard]] ImageListing list_images(const std::string& folder);

}  // namespace rectiflow
