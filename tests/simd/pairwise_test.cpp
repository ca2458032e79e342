#include "simd/pairwise.hpp"

#include <gtest/gtest.h>

#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

TEST(Pairwise, DistancesBetweenClosePointsKeepTheirDigitsInEveryShape) {
  on_each_instruction_set([] {
    for (const std::size_t dimension : {1, 2, 50}) {
      for (const std::size_t rows : {1, 5, 23, 70}) {
        const Dense<float> a(normal_matrix(rows, dimension, 1, 1000).view());
        const Dense<float> b(normal_matrix(3 * rows, dimension, 2, 1000).view());
        Panels panels;
        panels.assign(b);
        Dense<float> found(rows, panels.size() * kPanelWidth);
        squared_distances(a, panels, found);
        const Matrix wide_a(a.view());
        const Matrix wide_b(b.view());
        for (std::size_t i = 0; i < a.rows(); ++i) {
          for (std::size_t j = 0; j < b.rows(); ++j) {
            const double expected = squared_distance(wide_a.row(i), wide_b.row(j));
            ASSERT_NEAR(found(i, j), expected, 1e-6 * expected);
          }
        }
      }
    }
  });
}

TEST(Pairwise, TheCentralPointIgnoresAnOutlier) {
  const Matrix points{{1, 1e30}, {2, 7}, {3, 5}};
  EXPECT_EQ(central_point(points), (std::vector<double>{2, 7}));
}

}  // namespace
}  // namespace rectiflow::testing
