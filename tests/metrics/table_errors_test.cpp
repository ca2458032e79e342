#include "metrics/table_errors.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace rectiflow::testing {
namespace {

TEST(TableErrors, ColumnsAreComparedByTotalVariationOrByTheLargestGapInRank) {
  EXPECT_DOUBLE_EQ(column_error({{0, 0, 1, 2}, 3}, {{0, 1}, 3}), 0.25);
  EXPECT_DOUBLE_EQ(column_error({.numbers = {1, 2, 2, 4}}, {.numbers = {2, 3, 4, 5}}), 0.5);
  EXPECT_DOUBLE_EQ(column_error({.numbers = {1, 1, 1, 1}}, {.numbers = {1, NAN}}), 0.5);
}

TEST(TableErrors, PairsSeeADependenceThatColumnsDoNot) {
  const ColumnSample rising{{0, 0, 1, 1}, 2};
  EXPECT_DOUBLE_EQ(pair_error(rising, rising, rising, {{0, 1, 0, 1}, 2}), 0.5);
  EXPECT_DOUBLE_EQ(dependence(rising, rising), 0.5);
  EXPECT_DOUBLE_EQ(dependence(rising, {{0, 1, 0, 1}, 2}), 0);
  const ColumnSample x{.numbers = {1e9 + 1, 1e9 + 2, 1e9 + 3, NAN}};
  const ColumnSample y{.numbers = {1, 3, 2, 7}};
  EXPECT_NEAR(correlation(x, y).value_or(0), 0.5, 1e-6);
  EXPECT_NEAR(pair_error(x, x, x, y), 0.25, 1e-6);
}

}  // namespace
}  // namespace rectiflow::testing
