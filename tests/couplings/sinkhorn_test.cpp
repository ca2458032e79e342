#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "couplings/coupler.hpp"
#include "support/errors.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

TEST(Sinkhorn, GaussiansGetTheCovarianceOfTheClosedForm) {
  const Matrix source = normal_matrix(3000, 1, 1, 1e4);
  const Matrix target = normal_matrix(2000, 1, 2, -5, 2);
  const Moments x = column_moments(source, 0);
  const Moments y = column_moments(target, 0);
  for (const double epsilon : {0.2, 2.0, 8.0}) {
    const auto [partners, report] = entropic_pairing(source, target, {.epsilon = epsilon});
    double covariance = 0;
    for (std::size_t i = 0; i < source.rows(); ++i) {
      covariance += (source(i, 0) - x.mean) * (target(partners[i], 0) - y.mean) / source.rows();
    }
    EXPECT_NEAR(covariance, std::sqrt(x.variance * y.variance + epsilon * epsilon / 16) - epsilon / 4, 0.08);
    EXPECT_LE(report.marginal_error, 1e-3);
  }
}

TEST(Sinkhorn, DrawsFollowThePlanOfPlainScalingInF64) {
  constexpr double kEpsilon = 0.5;
  constexpr std::size_t kQuantiles = 2000;
  const Matrix source = normal_matrix(20, 2, 1);
  const Matrix target = normal_matrix(150, 2, 2, 0.5);
  Matrix plan(20, 150);
  for (std::size_t i = 0; i < 20; ++i) {
    for (std::size_t j = 0; j < 150; ++j)
      plan(i, j) = std::exp(-squared_distance(source.row(i), target.row(j)) / kEpsilon);
  }
  for (int round = 0; round < 500; ++round) {
    for (std::size_t j = 0; j < 150; ++j) {
      const double mass = column_moments(plan, j).mean;
      for (std::size_t i = 0; i < 20; ++i) plan(i, j) /= mass;
    }
    for (std::size_t i = 0; i < 20; ++i) {
      const double mass = std::reduce(plan.row(i).begin(), plan.row(i).end());
      for (double& entry : plan.row(i)) entry /= mass;
    }
  }
  on_each_instruction_set([&] {
    Team team(1);
    CostMatrix costs;
    costs.assign(source, target, 1, GroundCost::squared_distance);
    Sinkhorn sinkhorn;
    EXPECT_LE(sinkhorn.solve(costs, {.epsilon = kEpsilon, .tolerance = 1e-5}, team).marginal_error, 1e-5);
    Matrix drawn(20, 150);
    for (std::size_t i = 0; i < 20; ++i) {
      for (std::size_t q = 0; q < kQuantiles; ++q)
        drawn(i, sinkhorn.draw(i, (q + 0.5) / kQuantiles)) += 1.0 / kQuantiles;
    }
    EXPECT_LT(largest_difference(drawn, plan), 1.2 / kQuantiles);
  });
}

TEST(Sinkhorn, ConvergesInHighDimensionAndNearsExactTransport) {
  const Matrix source = normal_matrix(128, 784, 1);
  const Matrix target = normal_matrix(128, 784, 2);
  const Permutation exact = optimal_pairing(source, target);
  const auto [partners, report] = entropic_pairing(source, target, {.epsilon = 0.1});
  EXPECT_LE(report.marginal_error, 1e-3);
  EXPECT_GT(std::transform_reduce(exact.begin(), exact.end(), partners.begin(), 0, std::plus<>(), std::equal_to<>()),
            115);
}

TEST(Sinkhorn, GivesOnePlanWhetherItsCostsAreStoredOrComputedAgain) {
  Team team(2);
  const auto draws = [&](bool stored) {
    CostMatrix costs;
    costs.assign(normal_matrix(301, 3, 1), normal_matrix(77, 3, 2), 1, GroundCost::squared_distance);
    if (stored) costs.store(team);
    Sinkhorn sinkhorn;
    EXPECT_LE(sinkhorn.solve(costs, {.epsilon = 0.02}, team).marginal_error, 1e-3);
    Permutation partners(costs.rows());
    for (std::size_t i = 0; i < partners.size(); ++i) partners[i] = sinkhorn.draw(i, 0.5);
    return partners;
  };
  EXPECT_EQ(draws(false), draws(true));
}

TEST(Sinkhorn, DependsOnTheSeedAndNotOnThreads) {
  const Matrix source = normal_matrix(700, 2, 1);
  const Matrix target = normal_matrix(300, 2, 2);
  const EntropicPairing alone = entropic_pairing(source, target, {}, {.threads = 1});
  const EntropicPairing shared = entropic_pairing(source, target, {}, {.threads = 3});
  EXPECT_EQ(shared.partners, alone.partners);
  EXPECT_EQ(shared.report.marginal_error, alone.report.marginal_error);
  EXPECT_NE(entropic_pairing(source, target, {.seed = 1}).partners, alone.partners);
}

TEST(Sinkhorn, HandlesOneRowEqualRowsOutliersAndClasses) {
  EXPECT_EQ(entropic_pairing(normal_matrix(3, 2, 1), Matrix(1, 2), {}).partners, Permutation(3, 0));
  EXPECT_LE(entropic_pairing(Matrix(1, 2), normal_matrix(9, 2, 1), {}).report.marginal_error, 1e-3);
  EXPECT_LE(entropic_pairing(Matrix(50, 2, 0.1), Matrix(70, 2, 0.1), {}).report.marginal_error, 1e-3);
  Matrix stray = normal_matrix(200, 2, 2);
  stray(7, 0) = 1000;
  EXPECT_LE(entropic_pairing(normal_matrix(200, 2, 1), stray, {.epsilon = 0.1}).report.marginal_error, 1e-3);

  std::vector<std::size_t> classes(200);
  for (std::size_t i = 0; i < classes.size(); ++i) classes[i] = i % 3;
  const auto partners = entropic_pairing(normal_matrix(200, 2, 1), stray, {}, {{.classes = classes}}).partners;
  for (std::size_t i = 0; i < classes.size(); ++i) EXPECT_EQ(classes[partners[i]], classes[i]);
}

TEST(Sinkhorn, MovesOneRowOfMassAcrossAWideGap) {
  Matrix source = normal_matrix(200, 2, 1);
  Matrix target = normal_matrix(200, 2, 2);
  for (std::size_t i = 0; i < 100; ++i) source(i, 0) += 100;
  for (std::size_t i = 0; i < 101; ++i) target(i, 0) += 100;
  EXPECT_LE(entropic_pairing(source, target, {.epsilon = 0.1, .tolerance = 1e-5, .most_iterations = 1000})
                .report.marginal_error,
            1e-5);
}

TEST(Sinkhorn, ReachesATightToleranceOnClustersTiesAndHeavyTails) {
  const auto any_points = [](std::size_t dimension, std::uint64_t seed) {
    Matrix points = normal_matrix(*rc::gen::element(2, 7, 30, 100), dimension, seed);
    const int kind = *rc::gen::inRange(0, 4);
    for (double& x : points.flat()) x = std::array{x, std::round(x), std::exp(2 * x), x + 30 * std::round(x)}[kind];
    return points;
  };
  EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
    const std::size_t dimension = *rc::gen::element(1, 2, 20);
    const Matrix source = any_points(dimension, seed);
    const Matrix target = any_points(dimension, seed + 1);
    const SinkhornOptions options{*rc::gen::element(1.0, 0.1, 0.01), 1e-5, 3000};
    RC_ASSERT(entropic_pairing(source, target, options).report.marginal_error <= 1e-5);
  }));
}

TEST(Sinkhorn, SaysSoWhenItCannotConverge) {
  const Matrix source = normal_matrix(50, 2, 1);
  const Matrix target = normal_matrix(60, 2, 2);
  EXPECT_THAT(
      message_of<Error>([&] { return entropic_pairing(source, target, {.epsilon = 0.01, .most_iterations = 5}); }),
      HasSubstr("after 5 iterations"));
  EXPECT_THAT(message_of<Error>([&] { return entropic_pairing(source, target, {.epsilon = 1e-300}); }),
              HasSubstr("did not reach"));
  EXPECT_THAT(message_of([&] { return entropic_pairing(source, target, {.epsilon = 0}); }), HasSubstr("epsilon is 0"));
}

}  // namespace
}  // namespace rectiflow::testing
