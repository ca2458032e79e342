#include <gtest/gtest.h>

#include <cmath>

#include "rectiflow/solver.hpp"
#include "solvers/closed_forms.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

SolveOptions stochastic_options(const GaussianPath& path, double noise) {
  return {.method = Method::stochastic,
          .steps = 50,
          .score = [path](double t) { return score_weights(path, t); },
          .noise = noise};
}

/// The largest gap between the rows' distribution function and the exact one at `t`.
double kolmogorov_distance(const TwoModes& modes, Rows<const double> x, double t) {
  const PathWeights weights = modes.path.position(t);
  const double width = std::hypot(weights.data * TwoModes::kWidth, weights.source, weights.noise);
  std::vector<double> sorted(x.flat().begin(), x.flat().end());
  std::sort(sorted.begin(), sorted.end());
  double largest = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto below = [&](double mean) { return normal_cdf((sorted[i] - weights.data * mean) / width).value; };
    const double exact = std::lerp(below(TwoModes::kCommonMean), below(TwoModes::kRareMean), TwoModes::kRareShare);
    largest = std::max(largest, std::abs(exact - static_cast<double>(i) / static_cast<double>(sorted.size())));
  }
  return largest;
}

constexpr std::size_t kParticles = 8000;
constexpr double kSamplingError = 0.022;  // Exact draws pass it once in a thousand times.

TEST(StochasticSampler, KeepsTheMarginalsInFiftyStepsInEitherDirection) {
  for (const GaussianPath& path : {GaussianPath{},
                                   {.kind = PathKind::two_sided, .schedule = Schedule::cosine(), .sigma = 0.3},
                                   {.kind = PathKind::one_sided, .sigma_min = 0.1, .start_mean = 0.5}}) {
    for (const double from : {0.0, 1.0}) {
      const TwoModes modes{path};
      FormulaField field = modes.field();
      SolveOptions options = stochastic_options(path, 2);
      options.from = from;
      options.to = 1 - from;
      options.times = {0.5};
      options.on_time = [&](std::size_t, Rows<const double> x) {
        EXPECT_LT(kolmogorov_distance(modes, x, 0.5), kSamplingError);
      };
      Matrix x = TwoModes::draw(path.position(from), kParticles);
      solve(field, x, options);
      EXPECT_LT(kolmogorov_distance(modes, x, options.to), kSamplingError);
    }
  }
}

TEST(StochasticSampler, LosesTheMarginalsWithoutTheScore) {
  const TwoModes modes;
  FormulaField field = modes.field();
  SolveOptions options = stochastic_options(modes.path, 2);
  options.score = [](double t) { return ScoreWeights{.spread = 1 - t}; };
  Matrix x = normal_matrix(kParticles, 1, 2);
  solve(field, x, options);
  EXPECT_GT(kolmogorov_distance(modes, x, 1), 4 * kSamplingError);
}

TEST(StochasticSampler, HasWeakOrderTwo) {
  // N(0, 1) stands still under v = 0, so this is dx = -x dt + sqrt(2) dW. With the same noise, the gap between two
  // runs shows how much of the start is remembered; the rest of the variance is the noise's.
  FormulaField still([](double, double) { return 0.0; });
  const auto run = [&](std::size_t steps, double start, std::size_t rows) {
    Matrix x(rows, 1, start);
    solve(still, x,
          {.method = Method::stochastic,
           .steps = steps,
           .score = [](double) { return ScoreWeights{.state = -1}; },
           .noise = std::sqrt(2.0)});
    return column_moments(x, 0);
  };
  const auto mean_error = [&](std::size_t steps) {
    return run(steps, 1, 1).mean - run(steps, 0, 1).mean - std::exp(-1);
  };
  EXPECT_NEAR(std::log2(mean_error(16) / mean_error(32)), 2, 0.1);
  EXPECT_NEAR(run(8, 0, 100'000).variance, 1 - std::exp(-2), 0.02) << "Euler-Maruyama is 0.08 off";
}

TEST(StochasticSampler, FollowsItsSeedAndIsTheMidpointMethodWithoutNoise) {
  const TwoModes modes;
  FormulaField field = modes.field();
  const auto run = [&](SolveOptions options, std::uint64_t seed) {
    Matrix x = normal_matrix(20, 1, 4);
    options.seed = seed;
    solve(field, x, options);
    return x;
  };
  const SolveOptions noisy = stochastic_options(modes.path, 1);
  EXPECT_EQ(run(noisy, 1), run(noisy, 1));
  EXPECT_GT(largest_difference(run(noisy, 1), run(noisy, 2)), 0.1);
  EXPECT_EQ(run(stochastic_options(modes.path, 0), 1), run({.method = Method::midpoint, .steps = 50}, 1));
}

}  // namespace
}  // namespace rectiflow::testing
