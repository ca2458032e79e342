#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "rectiflow/solver.hpp"
#include "solvers/closed_forms.hpp"
#include "support/errors.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

/// The rectified flow from N(0, I) to a Gaussian whose coordinates have variance 1 and the given correlation.
class CorrelatedGaussian {
 public:
  CorrelatedGaussian(std::size_t dimension, double correlation)
      : dimension_(dimension), along_(1 + static_cast<double>(dimension - 1) * correlation), across_(1 - correlation) {}

  [[nodiscard]] FormulaField field() const {
    return {dimension_, [*this](std::span<const double> x, double t, std::size_t, std::span<double> v) {
              const auto rate = [t](double variance) {
                return (t * variance - (1 - t)) / (t * t * variance + (1 - t) * (1 - t));
              };
              const double mean = std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
              for (std::size_t j = 0; j < x.size(); ++j) v[j] = rate(along_) * mean + rate(across_) * (x[j] - mean);
            }};
  }
  [[nodiscard]] double density_change() const {
    return -(std::log(along_) + static_cast<double>(dimension_ - 1) * std::log(across_)) / 2;
  }

 private:
  std::size_t dimension_;
  double along_;   // The variance along (1, ..., 1),
  double across_;  // and in every direction at right angles to it.
};

TEST(Likelihood, ExactTraceGivesTheDensityOfAMixtureInEitherDirection) {
  const TwoModes modes{{.kind = PathKind::two_sided, .sigma = 0.2}};
  FormulaField field = modes.field();
  const Matrix start{{-1.5}, {0.0}, {1.2}, {3.0}};
  for (const double from : {0.0, 1.0}) {
    for (const Method method : {Method::rk4, Method::dopri5}) {
      Matrix x = start;
      const DensityChange result =
          solve_with_density(field, x, {from, 1 - from, method, 200, Spacing::uniform, {}, 1e-8, 1e-8});
      EXPECT_TRUE(result.exact);
      for (std::size_t i = 0; i < x.rows(); ++i) {
        const double expected =
            modes.posterior(x(i, 0), 1 - from).log_density - modes.posterior(start(i, 0), from).log_density;
        EXPECT_NEAR(result.change[i], expected, 1e-5);
        EXPECT_EQ(result.standard_error[i], 0);
      }
    }
  }
}

TEST(Likelihood, HutchinsonIsUnbiasedOnACorrelatedGaussianAndKnowsItsOwnError) {
  constexpr std::size_t kRows = 1000;
  const CorrelatedGaussian gaussian(6, 0.8);
  FormulaField field = gaussian.field();
  Matrix x = normal_matrix(kRows, 6, 1);
  const DensityChange result = solve_with_density(field, x, {.method = Method::dopri5}, {Trace::hutchinson, 4});
  const Moments estimates = column_moments({result.change.data(), kRows, 1}, 0);
  const std::vector<double>& errors = result.standard_error;
  const double claimed_variance = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) / kRows;
  EXPECT_GT(estimates.variance, 0.5);
  EXPECT_NEAR(estimates.mean, gaussian.density_change(), 4 * std::sqrt(estimates.variance / kRows));
  EXPECT_NEAR(claimed_variance / estimates.variance, 1, 0.2);
}

TEST(Likelihood, ProbesBelongToTheRowWhateverTheBatch) {
  FormulaField field = CorrelatedGaussian(70, 0.5).field();
  Matrix x = normal_matrix(6, 70, 1);
  for (double& value : x.row(5)) value += 30;  // This row needs more steps, so it is packed forward.
  Matrix tail(x.slice(4, 2));
  const DensityChange whole = solve_with_density(field, x, {.method = Method::dopri5});
  const DensityChange part = solve_with_density(field, tail, {.method = Method::dopri5, .first_row = 4});
  EXPECT_FALSE(whole.exact);
  EXPECT_NEAR(whole.change[4], part.change[0], 1e-9);
  EXPECT_NEAR(whole.change[5], part.change[1], 1e-9);
  EXPECT_GT(std::abs(whole.change[4] - whole.change[5]), 1e-3);
}

TEST(Likelihood, MovesAndShowsTheRowsAsAPlainSolveDoes) {
  const CorrelatedGaussian gaussian(3, 0.5);
  FormulaField field = gaussian.field();
  std::vector<Matrix> frames;
  const SolveOptions options{.method = Method::rk4, .times = {0.5}, .on_time = [&](std::size_t, Rows<const double> x) {
                               frames.emplace_back(x);
                             }};
  Matrix plain = normal_matrix(4, 3, 1);
  Matrix followed = plain;
  solve(field, plain, options);
  EXPECT_NEAR(solve_with_density(field, followed, options).change[0], gaussian.density_change(), 1e-5);
  EXPECT_LT(largest_difference(plain, followed), 1e-14);
  EXPECT_LT(largest_difference(frames.at(0), frames.at(1)), 1e-14);
}

TEST(Likelihood, RefusesTheStochasticSamplerAndASingleProbe) {
  FormulaField field = TwoModes().field();
  Matrix x(1, 1);
  EXPECT_THAT(message_of([&] { return solve_with_density(field, x, {.method = Method::stochastic}); }),
              HasSubstr("deterministic"));
  EXPECT_THAT(message_of([&] { return solve_with_density(field, x, {}, {.probes = 1}); }), HasSubstr("standard error"));
}

TEST(FlowGeometry, MatchesAnArcAndIsZeroForStraightLines) {
  FormulaField turning(2, [](auto x, double, std::size_t, auto v) {
    v[0] = -x[1];
    v[1] = x[0];
  });
  const FlowGeometry arc = flow_geometry(turning, Matrix{{1, 0}, {0, 1}}, {.from = 2, .to = 0, .method = Method::rk4});
  const double chord_squared = 2 - 2 * std::cos(2.0);
  EXPECT_NEAR(arc.path_energy, 2, 1e-5);
  EXPECT_NEAR(arc.transport_cost, chord_squared, 1e-5);
  EXPECT_NEAR(arc.straightness_error, 2 - chord_squared / 2, 1e-5);

  FormulaField doubling([](double x, double t) { return x / (1 + t); });
  const FlowGeometry line = flow_geometry(doubling, Matrix{{1.0}, {-3.0}}, {});
  EXPECT_NEAR(line.path_energy, 5, 1e-12);
  EXPECT_NEAR(line.straightness_error, 0, 1e-12);
}

}  // namespace
}  // namespace rectiflow::testing
