#pragma once

#include <vector>

#include "report/chart.hpp"
#include "report/subject.hpp"

namespace rectiflow::report {

/// Real rows and then as many generated ones, on shared axes: points, or histograms in one dimension.
/// A time course gives such a pair for each snapshot after the first, or for twelve of them.
[[nodiscard]] std::vector<Chart> comparison_charts(const Subject& subject);

}  // namespace rectiflow::report
