#pragma once

#include "report/marginals.hpp"

namespace rectiflow::report {

/// In two dimensions, a map of the density with arrows for each side. In one, the density's curves and the velocity's.
[[nodiscard]] std::vector<Chart> marginal_charts(const Marginals& marginals);

}  // namespace rectiflow::report
