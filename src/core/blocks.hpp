#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

[[nodiscard]] constexpr std::size_t divide_up(std::size_t n, std::size_t by) { return (n + by - 1) / by; }
[[nodiscard]] constexpr std::size_t round_up(std::size_t n, std::size_t to) { return divide_up(n, to) * to; }

/// Calls `visit(first_row, block)` with consecutive blocks of `matrix` as doubles, in cache-sized pieces.
template <class Visit>
void for_each_block(MatrixView matrix, Visit&& visit) {
  constexpr std::size_t kBlockValues = 1 << 14;
  const std::size_t height = std::min(matrix.rows(), divide_up(kBlockValues, std::max<std::size_t>(matrix.cols(), 1)));
  Matrix buffer(height, matrix.cols());
  for (std::size_t first = 0; first < matrix.rows(); first += height) {
    const Rows<double> block = buffer.slice(0, std::min(height, matrix.rows() - first));
    matrix.read(first, block);
    visit(first, block);
  }
}

/// Refuses a NaN or an infinity by row and column, counted from 1. `name` says whose numbers they are.
void require_finite(MatrixView matrix, std::string_view name);

}  // namespace rectiflow
