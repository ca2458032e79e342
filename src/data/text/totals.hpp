#pragma once

#include "data/sheet.hpp"

namespace rectiflow {

/// Takes off the last row if a word such as "Total" marks it and it holds the sum of a column. Says whether it did.
bool drop_totals(Sheet& sheet);

}  // namespace rectiflow
