#include "rectiflow/custom_path.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "support/errors.hpp"

namespace rectiflow::testing {
namespace {

using Pair = std::array<double, 2>;
constexpr Pair kSourceRow{0.5, -1};
constexpr Pair kDataRow{2, 1};

struct Drawn {
  Pair x = {};
  Pair velocity = {};
};

Drawn drawn(const ConditionalPath& path, double t, const Pair& noise) {
  Drawn result;
  path.draw(t, kSourceRow, kDataRow, noise, result.x, result.velocity);
  return result;
}

/// A path's own draws with a velocity from elsewhere.
class WithVelocity final : public ConditionalPath {
 public:
  using Formula = std::function<Pair(double t, const Drawn& right)>;

  WithVelocity(const ConditionalPath& path, Formula formula) : path_(path), formula_(std::move(formula)) {}

  [[nodiscard]] bool two_sided() const override { return path_.two_sided(); }
  void draw(double t, std::span<const double> x0, std::span<const double> x1, std::span<const double> noise,
            std::span<double> x, std::span<double> velocity) const override {
    path_.draw(t, x0, x1, noise, x, velocity);
    const Pair replaced = formula_(t, {{x[0], x[1]}, {velocity[0], velocity[1]}});
    std::copy(replaced.begin(), replaced.end(), velocity.begin());
  }

 private:
  const ConditionalPath& path_;
  Formula formula_;
};

double residual_of(const ConditionalPath& path) { return continuity_residual(path, 0.4, kSourceRow, kDataRow); }

Pair halved_velocity(double /*t*/, const Drawn& right) { return {right.velocity[0] / 2, right.velocity[1] / 2}; }

/// A logistic kernel that narrows as it moves from x0, or from zero, to x1.
Tails logistic_tails(Dual t, Dual x, const Ends& ends, std::size_t j) {
  const Dual z = (x - (1 - t) * (ends.x0.empty() ? 0 : ends.x0[j]) - t * ends.x1[j]) / (1 - 0.9 * t);
  return {1 / (1 + exp(-z)), 1 / (1 + exp(z))};
}

/// Zero mean, and a covariance that does not commute with its derivative.
void twisting_moments(Dual t, const Ends& /*ends*/, std::span<Dual> /*mean*/, Rows<Dual> covariance) {
  covariance(0, 0) = 1 + 8 * t;
  covariance(0, 1) = covariance(1, 0) = 2 * t * (1 - 2 * t) + 0.7;
  covariance(1, 1) = 1 - t / 2;
}

TEST(FlowPath, ANonAffineMapGetsItsExactVelocity) {
  const auto path =
      flow_path(Sides::one, [](Dual t, const Ends& ends, std::span<const double> noise, std::span<Dual> x) {
        EXPECT_TRUE(ends.x0.empty());
        for (std::size_t j = 0; j < x.size(); ++j)
          x[j] = sinh((1 - t) * std::asinh(noise[j]) + t * std::asinh(ends.x1[j]));
      });
  const WithVelocity by_inversion(*path, [](double t, const Drawn& right) {
    const auto coordinate = [&](std::size_t j) {
      return std::hypot(1, right.x[j]) * (std::asinh(kDataRow[j]) - std::asinh(right.x[j])) / (1 - t);
    };
    return Pair{coordinate(0), coordinate(1)};
  });
  EXPECT_FALSE(path->two_sided());
  EXPECT_NEAR(drawn(*path, 0.3, {1, -2}).velocity[1], drawn(by_inversion, 0.3, {1, -2}).velocity[1], 1e-12);
  EXPECT_LT(residual_of(by_inversion), 1e-6);
  EXPECT_GT(residual_of(WithVelocity(*path, halved_velocity)), 0.3);
}

TEST(FlowPath, ATwoSidedMapNeedsNoNoise) {
  const auto arc = flow_path(Sides::two, [](Dual t, const Ends& ends, std::span<const double>, std::span<Dual> x) {
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = (1 - t) * ends.x0[j] + t * ends.x1[j] + t * (1 - t);
  });
  EXPECT_DOUBLE_EQ(drawn(*arc, 0.25, {}).velocity[0], 1.5 + 0.5);
  EXPECT_LT(residual_of(*arc), 1e-9);
  EXPECT_GT(residual_of(WithVelocity(*arc, halved_velocity)), 0.3);
}

TEST(DensityPath, KeepsEveryDigitFarIntoBothTails) {
  for (const Sides sides : {Sides::one, Sides::two}) {
    const auto path = density_path(sides, logistic_tails);
    const double start = sides == Sides::two ? kSourceRow[0] : 0;
    for (const double noise : {-12.0, -1.0, 0.0, 0.3, 12.0}) {
      const double z = std::log(std::erfc(-noise / std::sqrt(2.0)) / std::erfc(noise / std::sqrt(2.0)));
      const Drawn result = drawn(*path, 0.5, {noise, 0});
      EXPECT_NEAR(result.x[0], (start + kDataRow[0]) / 2 + 0.55 * z, 1e-12);
      EXPECT_NEAR(result.velocity[0], kDataRow[0] - start - 0.9 * z, 1e-11);
    }
    EXPECT_LT(residual_of(*path), 1e-6);
  }
}

TEST(DensityPath, FollowsAMixtureThatNoAffineMapCould) {
  const auto fading = density_path(Sides::one, [](Dual t, Dual x, const Ends& ends, std::size_t j) {
    const auto tail = [&](double side) {
      return (1 - t) * normal_cdf(side * x) + t * normal_cdf(side * (x - ends.x1[j]) / 0.5);
    };
    return Tails{tail(1), tail(-1)};
  });
  EXPECT_LT(residual_of(*fading), 1e-6);
}

TEST(DensityPath, HandlesBoundedSupportAndRefusesWhatIsNoDistribution) {
  const auto box = density_path(Sides::one, [](Dual t, Dual x, const Ends&, std::size_t) {
    const Dual below = std::clamp<Dual>((x - 100 * t) / (1 - t), 0, 1);
    return Tails{below, 1 - below};
  });
  EXPECT_NEAR(drawn(*box, 0.9, {}).x[0], 90.05, 1e-12);
  EXPECT_NEAR(drawn(*box, 0.9, {}).velocity[0], 99.5, 1e-9);
  const auto refusal = [](Tails tails) {
    return message_of([&] { return drawn(*density_path(Sides::one, [&](auto...) { return tails; }), 0.5, {1, 1}); });
  };
  EXPECT_THAT(refusal({0.5, 0.5}), HasSubstr("never reaches"));
  EXPECT_THAT(refusal({0.5, 0.7}), HasSubstr("add up to 1"));
}

TEST(CovariancePath, HasTheGivenCovarianceAndASymmetricVelocityGradient) {
  const auto path = covariance_path(Sides::one, twisting_moments);
  const Drawn first = drawn(*path, 0.5, {1, 0});
  const Drawn second = drawn(*path, 0.5, {0, 1});
  EXPECT_NEAR(first.x[0] * first.x[0] + second.x[0] * second.x[0], 5, 1e-12);
  EXPECT_NEAR(first.x[0] * first.x[1] + second.x[0] * second.x[1], 0.7, 1e-12);
  const auto dot = [](const Pair& left, const Pair& right) { return left[0] * right[0] + left[1] * right[1]; };
  EXPECT_NEAR(dot(first.x, second.velocity), dot(second.x, first.velocity), 1e-12);
  EXPECT_LT(residual_of(*path), 1e-6);
}

TEST(CovariancePath, OnlyOneOrderOfRateAndInverseAlsoSatisfiesContinuity) {
  const auto path = covariance_path(Sides::one, twisting_moments);
  const auto residual = [&](bool inverse_acts_first) {
    return residual_of(WithVelocity(*path, [&](double t, const Drawn& right) {
      Dense<Dual> c(2, 2);
      twisting_moments(Dual::variable(t), {}, {}, c);
      const auto half_rate = [&](const Pair& x) {
        return Pair{(c(0, 0).derivative * x[0] + c(0, 1).derivative * x[1]) / 2,
                    (c(1, 0).derivative * x[0] + c(1, 1).derivative * x[1]) / 2};
      };
      const auto inverse = [&](const Pair& x) {
        const Dual determinant = c(0, 0) * c(1, 1) - c(0, 1) * c(1, 0);
        return Pair{((c(1, 1) * x[0] - c(0, 1) * x[1]) / determinant).value,
                    ((c(0, 0) * x[1] - c(1, 0) * x[0]) / determinant).value};
      };
      return inverse_acts_first ? half_rate(inverse(right.x)) : inverse(half_rate(right.x));
    }));
  };
  EXPECT_LT(residual(true), 1e-6);
  EXPECT_GT(residual(false), 0.3);
}

TEST(CovariancePath, AgreesWithTheBuiltInBridgeAndStartsWhereItDoes) {
  const auto built_in = conditional_path({.kind = PathKind::bridge, .sigma = 2});
  const auto own =
      covariance_path(Sides::two, [](Dual t, const Ends& ends, std::span<Dual> mean, Rows<Dual> covariance) {
        for (std::size_t j = 0; j < mean.size(); ++j) {
          mean[j] = (1 - t) * ends.x0[j] + t * ends.x1[j];
          covariance(j, j) = 4 * t * (1 - t);
        }
      });
  EXPECT_NEAR(drawn(*own, 0.2, {1, -2}).x[1], drawn(*built_in, 0.2, {1, -2}).x[1], 1e-12);
  EXPECT_NEAR(drawn(*own, 0.2, {1, -2}).velocity[1], drawn(*built_in, 0.2, {1, -2}).velocity[1], 1e-12);
  for (const auto& path : {built_in, own}) {
    Pair x{};
    path->start(kSourceRow, kDataRow, Pair{1, -2}, x);
    EXPECT_EQ(x, kSourceRow);
    EXPECT_THAT(message_of([&] { return drawn(*path, 0, {1, -2}); }), HasSubstr("no finite velocity at t = 0"));
  }
}

TEST(ConditionalPath, AOneSidedPathStartsWithoutASourceRow) {
  const auto path = conditional_path({.kind = PathKind::one_sided, .start_mean = 0.5, .start_scale = 3});
  Pair x{};
  path->start({}, kDataRow, Pair{1, 0}, x);
  EXPECT_EQ(x, (Pair{4, 0.5}));
  WithVelocity(*path, halved_velocity).start({}, kDataRow, Pair{0, 1}, x);
  EXPECT_EQ(x, (Pair{1, 3.5}));
}

TEST(ConditionalPath, RefusesBadShapesTimesAndCovariances) {
  const auto line = conditional_path({});
  const std::vector<double> wide(17);
  EXPECT_THAT(message_of([&] { return continuity_residual(*line, 0.5, {}, kDataRow); }), HasSubstr("x0 has 0"));
  EXPECT_THAT(message_of([&] { return continuity_residual(*line, 0.5, wide, wide); }), HasSubstr("17 coordinates"));
  EXPECT_THAT(message_of([&] { return continuity_residual(*line, 1, kSourceRow, kDataRow); }), HasSubstr("strictly"));
  const auto triangle = covariance_path(Sides::one, [](Dual, const Ends&, std::span<Dual>, Rows<Dual> covariance) {
    covariance(0, 0) = covariance(1, 1) = 1;
    covariance(0, 1) = 0.5;
  });
  EXPECT_THAT(message_of([&] { return drawn(*triangle, 0.5, {}); }), HasSubstr("both triangles"));
}

}  // namespace
}  // namespace rectiflow::testing
