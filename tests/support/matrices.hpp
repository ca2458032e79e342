#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/random.hpp"
#include "rectiflow/matrix.hpp"

namespace rectiflow::testing {

inline Matrix normal_matrix(std::size_t rows, std::size_t cols, std::uint64_t seed, double mean = 0,
                            double spread = 1) {
  const RandomStream random(seed, "test");
  Matrix result(rows, cols);
  for (std::size_t i = 0; i < result.size(); ++i) result.flat()[i] = mean + spread * random.normal(i);
  return result;
}

/// Infinite if the shapes differ or either side holds a NaN.
inline double largest_difference(MatrixView left, MatrixView right) {
  if (left.rows() != right.rows() || left.cols() != right.cols()) return HUGE_VAL;
  const Matrix a = left.to_matrix();
  const Matrix b = right.to_matrix();
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double gap = std::abs(a.flat()[i] - b.flat()[i]);
    largest = std::isnan(gap) ? HUGE_VAL : std::max(largest, gap);
  }
  return largest;
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

inline Moments column_moments(Rows<const double> x, std::size_t column) {
  Moments result;
  for (std::size_t i = 0; i < x.rows(); ++i) result.mean += x(i, column) / x.rows();
  for (std::size_t i = 0; i < x.rows(); ++i) result.variance += std::pow(x(i, column) - result.mean, 2) / x.rows();
  return result;
}

}  // namespace rectiflow::testing
