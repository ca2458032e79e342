#include <cmath>
#include <numbers>

#include "rectiflow/data.hpp"
#include "support/errors.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

void expect_builtin_moments(const std::string& name, Moments x, Moments y) {
  const Matrix points = read_data("builtin:" + name).values.to_matrix();
  ASSERT_EQ(points.rows(), 100'000);
  for (std::size_t j = 0; const Moments& expected : {x, y}) {
    const Moments found = column_moments(points, j++);
    EXPECT_NEAR(found.mean, expected.mean, 0.015 * std::sqrt(expected.variance)) << name;
    EXPECT_NEAR(found.variance, expected.variance, 0.02 * expected.variance) << name;
  }
}

TEST(Builtin, MomentsMatchTheirClosedForms) {
  using std::numbers::pi;
  expect_builtin_moments("normal", {0, 1}, {0, 1});
  expect_builtin_moments("8gaussians", {0, 13.5}, {0, 13.5});
  expect_builtin_moments("moons", {0, 3.01}, {0.5, 2.26 - 4 / pi});
  expect_builtin_moments("scurve", {0, 2.25 * 0.5025}, {0, 2.25 * (1.5025 + 4 / (3 * pi))});
  expect_builtin_moments("checkerboard", {0, 4 / (3 * 0.45 * 0.45)}, {0, 4 / (3 * 0.45 * 0.45)});
}

TEST(Builtin, TheCheckerboardHasNoPointOnALightSquare) {
  const Matrix points = read_data("builtin:checkerboard:2000").values.to_matrix();
  for (std::size_t i = 0; i < points.rows(); ++i) {
    ASSERT_EQ(std::fmod(std::floor(0.45 * points(i, 0)) + std::floor(0.45 * points(i, 1)), 2), 0);
  }
}

TEST(Builtin, FewerRowsAreThePrefixOfMore) {
  const Data few = read_data("builtin:spiral:10");
  EXPECT_EQ(largest_difference(few.values, read_data("builtin:spiral:50").values.slice(0, 10)), 0);
  EXPECT_THAT(few.columns, ::testing::ElementsAre("x", "y"));
}

TEST(Builtin, BadRequestsListTheChoices) {
  EXPECT_THAT(message_of([] { return read_data("builtin:moon"); }), HasSubstr("checkerboard, moons"));
  for (const std::string rows : {"", "0", "-1", "1e3", "100000001", "99999999999999999999"}) {
    EXPECT_THAT(message_of([&] { return read_data("builtin:moons:" + rows); }), HasSubstr("from 1 to")) << rows;
  }
}

TEST(MakeData, OwnsItsNumbersAndChecksThem) {
  EXPECT_EQ(make_data({{1, 2}}, {"a", "b"}).values.to_matrix(), (Matrix{{1, 2}}));
  EXPECT_THAT(message_of([] { return make_data({{1, NAN}}); }), HasSubstr("the data, row 1, column 2"));
  EXPECT_THAT(message_of([] { return make_data({{1, 2}}, {"a"}); }), HasSubstr("1 name for 2 columns"));
  EXPECT_THAT(message_of([] { return make_data({}); }), HasSubstr("empty"));
}

}  // namespace
}  // namespace rectiflow::testing
