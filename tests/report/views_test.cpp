#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "report/comparison.hpp"
#include "report/marginals.hpp"

namespace rectiflow::report {
namespace {

/// Row i is the sum of `factors`' rows, each times a standard normal.
Matrix gaussian_rows(std::size_t rows, const Matrix& factors) {
  Matrix result(rows, factors.cols());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t k = 0; k < factors.rows(); ++k) {
      const double draw = RandomStream(k, "factor").normal(i);
      for (std::size_t j = 0; j < factors.cols(); ++j) result(i, j) += draw * factors(k, j);
    }
  }
  return result;
}

double mean_of_column(const Matrix& rows, std::size_t column) {
  double sum = 0;
  for (std::size_t i = 0; i < rows.rows(); ++i) sum += rows(i, column);
  return sum / rows.rows();
}

TEST(Projection, FindsTheTwoWidestDirections) {
  const Projection project(gaussian_rows(2000, {{3, 4, 0}, {0, 0, 2}, {0.4, -0.3, 0}}), std::vector<Axis>(3));
  const Matrix images = project(Matrix{{0.6, 0.8, 0}, {0, 0, 1}});
  EXPECT_NEAR(std::abs(images(0, 0)), 1, 1e-3);
  EXPECT_NEAR(std::abs(images(1, 1)), 1, 1e-3);
}

TEST(Projection, StaysOrthonormalWhenTheRowsLieOnALineOrAPoint) {
  for (const double length : {1.0, 0.0}) {
    const Projection project(gaussian_rows(50, {{length, length, length}}), std::vector<Axis>(3));
    const Matrix images = project(Matrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
    const auto product = [&](std::size_t a, std::size_t b) {
      return images(0, a) * images(0, b) + images(1, a) * images(1, b) + images(2, a) * images(2, b);
    };
    EXPECT_NEAR(product(0, 0), 1, 1e-6);
    EXPECT_NEAR(product(1, 1), 1, 1e-6);
    EXPECT_NEAR(product(0, 1), 0, 1e-6);
  }
}

// The first component of these standardised columns has variance 3, so along it p_t = N(0, (1 - t)^2 + 3 t^2) and
// u_t(x) = x (3 t - (1 - t)) / ((1 - t)^2 + 3 t^2). The second has variance 1.
TEST(Marginals, BothSidesMatchTheClosedFormOfAProjectedGaussian) {
  const Data data = make_data(gaussian_rows(6000, {{1, 5, -2, 0}, {0, 0, 0, 1}}));
  const Flow flow = fit(data, {.steps = 400, .threads = 1, .width = 32, .depth = 3});
  const Subject subject(flow, data, {.threads = 1}, {});
  const Motion motion(subject);
  const Marginals marginals(subject, motion);
  ASSERT_TRUE(marginals.exact);

  const std::size_t frame = 24;
  const double t = motion.times[frame];
  const double first = std::pow(1 - t, 2) + 3 * t * t;
  const double second = std::pow(1 - t, 2) + t * t;
  for (const Marginal& side : {marginals.learnt, *marginals.exact}) {
    double mass_astray = 0;
    double velocity_error = 0;
    for (std::size_t i = 0; i < marginals.nodes.rows(); ++i) {
      const double x = marginals.nodes(i, 0);
      const double y = marginals.nodes(i, 1);
      const double area = std::pow(marginals.nodes(1, 0) - marginals.nodes(0, 0), 2);
      const double p =
          std::exp(-x * x / first / 2 - y * y / second / 2) / (2 * std::numbers::pi * std::sqrt(first * second));
      mass_astray += area * std::abs(side.density[frame](i, 0) - p);
      velocity_error += area * p * std::abs(side.velocity[frame](i, 0) - x * (4 * t - 1) / first);
    }
    EXPECT_LT(mass_astray, 0.12);
    EXPECT_LT(velocity_error, 0.1);
  }
}

/// The population drifts by `speed` a day, and is seen on days 10, 11 and 14.
void expect_users_time_and_units(double speed) {
  Matrix rows = gaussian_rows(900, {{0, 1, 0}, {0, 0, 1}});
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    rows(i, 0) = 10 + std::pow(i % 3, 2);
    rows(i, 1) += speed * rows(i, 0);
  }
  const Data data = make_data(rows, {"day", "a", "b"});
  const Flow flow = fit(data, {.steps = 300, .threads = 1, .width = 32, .depth = 3, .time = "day"});
  const Subject subject(flow, data, {.threads = 1}, {});

  const std::vector<Chart> charts = comparison_charts(subject);
  ASSERT_EQ(charts.size(), 4);
  EXPECT_EQ(charts[3].title, "Moved from 11 to 14");
  EXPECT_NEAR(charts[3].x.offset + charts[3].x.scale * mean_of_column(charts[3].layers[0].frames[0], 0), 14 * speed,
              0.7);
  const Motion motion(subject);
  for (const auto& [frame, day] : {std::pair(8, 10.5), std::pair(24, 12.5)}) {
    EXPECT_NEAR(motion.times[frame], day, 0.1);
    EXPECT_NEAR(motion.axes[0].scale * mean_of_column(motion.velocities[frame], 0), speed, 0.7);
  }
}

TEST(TimeCourse, IsShownInTheUsersOwnTimeAndUnits) { expect_users_time_and_units(2); }
TEST(TimeCourse, IsShownSoWhenEachSnapshotHasUnitsOfItsOwn) { expect_users_time_and_units(500); }

}  // namespace
}  // namespace rectiflow::report
