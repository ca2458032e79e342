#pragma once

#include <string>

#include "rectiflow/evaluation.hpp"

// What a report shows of a table. It is all shares of rows, so no real row is in it.
namespace rectiflow::report {

/// Sections of the page: each column, the pairs, and nearness to training rows.
[[nodiscard]] std::string table_sections(const Evaluation& evaluation);
/// The bytes of a PNG file: how the most dependent pairs of columns go together, real beside generated.
[[nodiscard]] std::string table_picture(const Evaluation& evaluation);

}  // namespace rectiflow::report
