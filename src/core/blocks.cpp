#include "core/blocks.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace rectiflow {

void require_finite(MatrixView matrix, std::string_view name) {
  for_each_block(matrix, [&](std::size_t first, Rows<const double> block) {
    const auto values = block.flat();
    const auto bad = std::find_if(values.begin(), values.end(), [](double value) { return !std::isfinite(value); });
    if (bad == values.end()) return;
    const auto offset = static_cast<std::size_t>(bad - values.begin());
    fail("{}, row {}, column {}: {} is not a finite number.\n  Replace the value or remove the row.", name,
         first + offset / block.cols() + 1, offset % block.cols() + 1, *bad);
  });
}

}  // namespace rectiflow
