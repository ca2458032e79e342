#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/text/lines.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {

/// The label of each image of a folder, from two columns: a file's name and its label, in any order. Empty, with
/// `lines` left unread, if they hold a plain list.
[[nodiscard]] std::optional<std::vector<std::string>> labels_by_file_name(LineReader& lines, const Data& images);

}  // namespace rectiflow
