#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "couplings/coupler.hpp"
#include "support/errors.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

double pairing_cost(const Matrix& source, const Matrix& target, const Permutation& partners) {
  double cost = 0;
  for (std::size_t i = 0; i < source.rows(); ++i) cost += squared_distance(source.row(i), target.row(partners[i]));
  return cost;
}

bool uses_targets_evenly(const Permutation& partners, std::size_t targets) {
  std::vector<std::size_t> uses(targets);
  for (const std::size_t partner : partners) ++uses.at(partner);
  const auto [fewest, most] = std::minmax_element(uses.begin(), uses.end());
  return *most - *fewest <= 1;
}

double least_cost_by_enumeration(const Matrix& source, const Matrix& target) {
  double least = HUGE_VAL;
  Permutation partners(source.rows());
  for (std::size_t code = 0; code < std::pow(target.rows(), source.rows()); ++code) {
    std::size_t digits = code;
    for (std::size_t& partner : partners) partner = std::exchange(digits, digits / target.rows()) % target.rows();
    if (uses_targets_evenly(partners, target.rows())) least = std::min(least, pairing_cost(source, target, partners));
  }
  return least;
}

/// A permutation is optimal if and only if no cycle of exchanges lowers its cost, which Bellman-Ford decides.
bool no_cycle_improves(const Matrix& source, const Matrix& target, const Permutation& partners, double slack) {
  const std::size_t n = partners.size();
  Matrix change(n, n);
  for (std::size_t i = 0; i < n; ++i) {
    const double held = squared_distance(source.row(i), target.row(partners[i]));
    for (std::size_t j = 0; j < n; ++j) change(i, j) = squared_distance(source.row(i), target.row(partners[j])) - held;
  }
  std::vector<double> distance(n);
  for (std::size_t round = 0; round <= n; ++round) {
    const std::vector<double> before = distance;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n; ++j) distance[j] = std::min(distance[j], distance[i] + change(i, j) + slack);
    }
    if (distance == before) return true;
  }
  return false;
}

Matrix whole_numbers(Matrix points) {
  for (double& value : points.flat()) value = std::round(value);
  return points;
}

TEST(OptimalPairing, MatchesEnumerationAtAnySizesWithOrWithoutTies) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed, bool ties) {
    const std::size_t dimension = *rc::gen::inRange(1, 4);
    Matrix source = normal_matrix(*rc::gen::inRange(1, 7), dimension, seed);
    Matrix target = normal_matrix(*rc::gen::inRange(1, 6), dimension, seed + 1, 1, 2);
    if (ties) source = whole_numbers(source), target = whole_numbers(target);
    const Permutation partners = optimal_pairing(source, target);
    RC_ASSERT(uses_targets_evenly(partners, target.rows()));
    RC_ASSERT(pairing_cost(source, target, partners) <= least_cost_by_enumeration(source, target) + 1e-5);
  }));
}

TEST(OptimalPairing, NoCycleOfExchangesImprovesIt) {
  on_each_instruction_set([] {
    Coupler coupler;
    for (const auto& [rows, dimension] : {std::pair{300, 2}, std::pair{129, 50}, std::pair{200, 1}}) {
      for (const bool ties : {false, true}) {
        const Matrix source = normal_matrix(rows, dimension, 1);
        const Matrix smooth = normal_matrix(rows, dimension, 2, 3, 0.7);
        const Matrix target = ties ? whole_numbers(smooth) : smooth;
        Permutation partners(rows);
        coupler.pair_optimally(source, target, {}, partners);
        EXPECT_TRUE(uses_targets_evenly(partners, rows));
        EXPECT_TRUE(no_cycle_improves(source, target, partners, 1e-7 * dimension));
      }
    }
  });
}

TEST(OptimalPairing, IgnoresOffsetsScalesAndThreads) {
  const Permutation plain = optimal_pairing(normal_matrix(500, 3, 1), normal_matrix(500, 3, 2), {.threads = 1});
  EXPECT_EQ(optimal_pairing(normal_matrix(500, 3, 1, 1e6), normal_matrix(500, 3, 2, -1e4), {.threads = 3}), plain);
  EXPECT_EQ(optimal_pairing(normal_matrix(500, 3, 1, 0, 1e-100), normal_matrix(500, 3, 2, 0, 1e-90)), plain);
  EXPECT_EQ(optimal_pairing(normal_matrix(500, 3, 1, 0, 1e200), normal_matrix(500, 3, 2, 0, 1e200)), plain);
}

TEST(OptimalPairing, AnOutlierDoesNotBlurTheOtherRows) {
  const Matrix source = normal_matrix(300, 2, 1);
  Matrix target = normal_matrix(300, 2, 2);
  target(3, 0) = 1e4;
  EXPECT_TRUE(no_cycle_improves(source, target, optimal_pairing(source, target), 1e-4));
}

TEST(OptimalPairing, SpreadsEqualRowsEvenly) {
  for (const std::size_t targets : {1, 7, 600, 900}) {
    EXPECT_TRUE(uses_targets_evenly(optimal_pairing(Matrix(600, 2, 0.1), Matrix(targets, 2, 0.1)), targets));
    EXPECT_TRUE(uses_targets_evenly(optimal_pairing(Matrix(600, 2, 5.0), normal_matrix(targets, 2, 1)), targets));
  }
}

TEST(OptimalPairing, RefusesBadInputByName) {
  Matrix broken = normal_matrix(5, 2, 1);
  broken(3, 1) = NAN;
  const Matrix fine(5, 2);
  EXPECT_THAT(message_of([&] { return optimal_pairing(fine, broken); }), HasSubstr("target, row 4, column 2"));
  EXPECT_THAT(message_of([&] { return optimal_pairing(fine, Matrix(5, 3)); }), HasSubstr("2 columns"));
  EXPECT_THAT(message_of([&] { return optimal_pairing(Matrix(0, 2), fine); }), HasSubstr("no points"));
  EXPECT_THAT(message_of([&] { return optimal_pairing(Matrix(kMostCoupledRows + 1, 2), fine); }), HasSubstr("limit"));
  EXPECT_THAT(message_of([&] { return optimal_pairing(fine, fine, {{.values = Matrix(4, 1)}}); }),
              HasSubstr("4 conditions"));
}

TEST(ConditionalPairing, SolvesEachClassAlone) {
  const Matrix source{{0}, {1}, {2}, {3}, {4}};
  const Matrix target{{9}, {8}, {7}, {6}, {5}};
  const std::vector<std::size_t> classes = {7, 2, 7, 2, 100};
  EXPECT_EQ(optimal_pairing(source, target, {{.classes = classes}}), (Permutation{2, 3, 0, 1, 4}));
}

TEST(ConditionalPairing, KeepsTheSourceIndependentOfAContinuousConditionAndStillShortensPaths) {
  constexpr std::size_t kRows = 1000;
  const Matrix source = normal_matrix(kRows, 1, 1);
  const Matrix condition = normal_matrix(kRows, 1, 2);
  Matrix target = normal_matrix(kRows, 1, 3);
  for (std::size_t i = 0; i < kRows; ++i) target(i, 0) += condition(i, 0);
  const auto dependence = [&](const Permutation& partners) {
    double sum = 0;
    for (std::size_t i = 0; i < kRows; ++i) sum += source(i, 0) * condition(partners[i], 0) / kRows;
    return std::abs(sum);
  };
  Permutation as_given(kRows);
  std::iota(as_given.begin(), as_given.end(), 0);
  const Permutation partners = optimal_pairing(source, target, {{.values = condition}});
  EXPECT_GT(dependence(optimal_pairing(source, target)), 0.6);
  EXPECT_LT(dependence(partners), 0.1);
  EXPECT_LT(pairing_cost(source, target, partners), 0.7 * pairing_cost(source, target, as_given));
  EXPECT_EQ(optimal_pairing(source, target, {{.values = normal_matrix(kRows, 1, 2, 50, 1024)}}), partners);
}

TEST(Pairing, ALargeProblemStopsWhenAsked) {
  const Matrix source = normal_matrix(2000, 2, 1);
  const Matrix target = normal_matrix(2000, 2, 2);
  const PairingOptions stopped{.should_stop = [] { return true; }};
  EXPECT_THROW(static_cast<void>(optimal_pairing(source, target, stopped)), Interrupted);
  EXPECT_THROW(static_cast<void>(entropic_pairing(source, target, {.epsilon = 0.05}, stopped)), Interrupted);
}

}  // namespace
}  // namespace rectiflow::testing
