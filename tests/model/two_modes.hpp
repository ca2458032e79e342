#pragma once

#include <gtest/gtest.h>

#include "rectiflow/flow.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {

/// One column: N(-1, 0.3^2), with every tenth row from N(3, 0.3^2) instead.
inline Data two_modes(std::size_t rows = 20'000, std::uint64_t seed = 1) {
  Matrix values = normal_matrix(rows, 1, seed, -1, 0.3);
  for (std::size_t i = 0; i < rows; i += 10) values(i, 0) += 4;
  return make_data(std::move(values));
}

/// A run that takes a fraction of a second.
inline FitOptions quick(FitOptions options = {}) {
  options.steps = options.steps.value_or(800);
  options.batch = 512;
  options.width = 48;
  options.depth = 3;
  options.threads = options.threads.value_or(1);
  return options;
}

/// Checks the rare mode's share, and the common one's place and width once `smoothing` is added.
inline void expect_two_modes(const Matrix& samples, double smoothing = 0, double slack = 1) {
  std::vector<double> common;
  std::copy_if(samples.flat().begin(), samples.flat().end(), std::back_inserter(common),
               [](double x) { return x < 1; });
  const Moments moments = column_moments(Rows(common.data(), common.size(), 1), 0);
  EXPECT_NEAR(1 - static_cast<double>(common.size()) / samples.rows(), 0.1, 0.017 * slack);
  EXPECT_NEAR(moments.mean, -1, 0.04 * slack);
  EXPECT_NEAR(std::sqrt(moments.variance), std::hypot(0.3, smoothing), 0.05 * slack);
}

}  // namespace rectiflow::testing
