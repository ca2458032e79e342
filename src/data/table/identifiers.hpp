#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "data/sheet.hpp"
#include "rectiflow/table.hpp"

// Spots the columns that must not be learnt, by their names and by their contents.
namespace rectiflow {

/// Numbers that are `written_as_reals`, such as 3.0 or 2e15, identify only under a name that says so.
[[nodiscard]] bool numbers_identify(std::string_view name, std::span<const double> numbers, bool written_as_reals);

/// `identifier`, `text`, or nothing for a column of categories.
[[nodiscard]] std::optional<ColumnType> withheld_type(std::string_view name, std::span<const Word> words);

/// Whether a name alone says that the column identifies someone or something.
[[nodiscard]] bool named_like_identifier(std::string_view name);

/// Makes placeholders look like the column's cells, as far as that gives none of them away.
void shape_placeholders(ColumnFormat& format, std::span<const Word> words, std::span<const double> numbers);

}  // namespace rectiflow
