#include <gtest/gtest.h>

#include "rectiflow/metrics.hpp"
#include "simd/pairwise.hpp"
#include "support/errors.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

TEST(Wasserstein, OfAShiftIsItsLength) {
  const Matrix points = normal_matrix(300, 4, 1, 1e6);
  for (const int power : {1, 2}) {
    EXPECT_NEAR(wasserstein(points, normal_matrix(300, 4, 1, 1e6 + 0.5), {.power = power}), 1, 1e-6);
    EXPECT_EQ(wasserstein(points, points, {.power = power}), 0);
  }
}

TEST(Wasserstein, EachPowerFindsItsOwnOptimum) {
  // Leaving the shared point alone moves sqrt(13); moving both points costs 2 + sqrt(5), but less in squares.
  const Matrix first{{0, 0}, {2, 0}};
  const Matrix second{{2, 0}, {3, 2}};
  EXPECT_DOUBLE_EQ(wasserstein(first, second, {.power = 1}), std::sqrt(13) / 2);
  EXPECT_DOUBLE_EQ(wasserstein(first, second, {.power = 2}), std::sqrt(4.5));
}

TEST(Wasserstein, AlongALineInThePlaneEqualsSorting) {
  const Matrix first = normal_matrix(100, 1, 1);
  const Matrix second = normal_matrix(300, 1, 2, 0.1, 2);
  const auto in_the_plane = [](const Matrix& line) {
    Matrix plane(line.rows(), 2);
    for (std::size_t i = 0; i < line.rows(); ++i) plane(i, 1) = line(i, 0);
    return plane;
  };
  for (const int power : {1, 2}) {
    EXPECT_NEAR(wasserstein(in_the_plane(first), in_the_plane(second), {.power = power}),
                wasserstein(first, second, {.power = power}), 1e-6);
  }
}

TEST(SlicedWasserstein, OfAShiftIsItsLengthOverTheRootOfTheDimension) {
  const Matrix first = normal_matrix(50, 4, 1);
  const Matrix second = normal_matrix(50, 4, 1, 3);
  EXPECT_NEAR(sliced_wasserstein(first, second, {.directions = 4000}), 3, 0.08);
  EXPECT_EQ(sliced_wasserstein(first, second, {.threads = 1}), sliced_wasserstein(first, second, {.threads = 3}));
  EXPECT_NE(sliced_wasserstein(first, second), sliced_wasserstein(first, second, {.seed = 1}));
}

TEST(SlicedWasserstein, SplitsMassBetweenUnequalSets) {
  EXPECT_NEAR(sliced_wasserstein(Matrix{{0}, {6}}, Matrix{{0}, {2}, {6}}, {.power = 1}), 2.0 / 6 + 4.0 / 6, 1e-12);
}

TEST(Mmd, MatchesItsDefinition) {
  constexpr double kBandwidth = 1.7;
  const Matrix first = normal_matrix(130, 3, 1, 1e6);
  const Matrix second = normal_matrix(75, 3, 2, 1e6 + 0.5);
  const auto mean_kernel = [&](const Matrix& a, const Matrix& b) {
    double sum = 0;
    double pairs = 0;
    for (std::size_t i = 0; i < a.rows(); ++i) {
      for (std::size_t j = 0; j < b.rows(); ++j) {
        if (&a == &b && i == j) continue;
        sum += std::exp(-squared_distance(a.row(i), b.row(j)) / (2 * kBandwidth * kBandwidth));
        ++pairs;
      }
    }
    return sum / pairs;
  };
  const double expected = mean_kernel(first, first) + mean_kernel(second, second) - 2 * mean_kernel(first, second);
  on_each_instruction_set([&] { EXPECT_NEAR(squared_mmd(first, second, kBandwidth), expected, 1e-6); });
  EXPECT_EQ(squared_mmd(first, second, kBandwidth, 1), squared_mmd(first, second, kBandwidth, 3));
}

TEST(Mmd, TheMedianDistanceSkipsTies) {
  EXPECT_EQ(median_distance(Matrix(40, 1, 2.0), Matrix{{5}}), 3);
  EXPECT_EQ(median_distance(Matrix(4, 2), Matrix(3, 2)), 1);
  EXPECT_NEAR(median_distance(normal_matrix(5000, 1, 1), normal_matrix(900, 1, 2)), 0.6745 * std::sqrt(2), 0.05);
}

TEST(NearestRows, MatchesAPlainSearchAtAnyOffsetOrScale) {
  on_each_instruction_set([] {
    for (const auto& [offset, scale] : {std::pair{1e8, 1.0}, std::pair{0.0, 1e-60}, std::pair{0.0, 1e60}}) {
      const Matrix data = normal_matrix(203, 5, 1, offset, scale);
      const Matrix queries = normal_matrix(70, 5, 2, offset, scale);
      const std::vector<Neighbour> found = nearest_rows(queries, data);
      for (std::size_t i = 0; i < queries.rows(); ++i) {
        double least = HUGE_VAL;
        for (std::size_t j = 0; j < data.rows(); ++j)
          least = std::min(least, squared_distance(queries.row(i), data.row(j)));
        EXPECT_EQ(squared_distance(queries.row(i), data.row(found[i].row)), least);
        EXPECT_DOUBLE_EQ(found[i].distance, std::sqrt(least));
      }
    }
  });
}

TEST(NearestRows, FindsTheFirstCopyAtDistanceZero) {
  const Neighbour found = nearest_rows(Matrix{{0.1}}, Matrix{{5}, {0.1}, {0.1}}).front();
  EXPECT_EQ(found.row, 1);
  EXPECT_EQ(found.distance, 0);
}

TEST(Distances, RefuseBadInputByName) {
  const Matrix fine = normal_matrix(4, 1, 1);
  const Matrix broken{{0}, {NAN}};
  EXPECT_THAT(message_of([&] { return sliced_wasserstein(fine, broken); }), HasSubstr("second set, row 2"));
  EXPECT_THAT(message_of([&] { return nearest_rows(broken, fine); }), HasSubstr("queries, row 2"));
  EXPECT_THAT(message_of([&] { return wasserstein(Matrix(4, 2), Matrix(3, 2)); }), HasSubstr("4 and 3 rows"));
  EXPECT_THAT(message_of([&] { return wasserstein(fine, fine, {.power = 3}); }), HasSubstr("power is 3"));
  EXPECT_THAT(message_of([&] { return squared_mmd(fine, fine, 0); }), HasSubstr("bandwidth is 0"));
  EXPECT_THAT(message_of([&] { return squared_mmd(fine, Matrix(1, 1), 1); }), HasSubstr("one row"));
}

}  // namespace
}  // namespace rectiflow::testing
