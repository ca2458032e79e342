#include "rectiflow/solver.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <cmath>
#include <numeric>

#include "solvers/closed_forms.hpp"
#include "solvers/tableau.hpp"
#include "support/errors.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

constexpr std::array kDeterministic{Method::euler, Method::midpoint, Method::heun, Method::rk4, Method::dopri5};

/// Non-linear and time-dependent, so that every order condition matters.
double riccati(double x, double t) { return -x * x * (1 + std::cos(3 * t)); }
double riccati_solution(double t) { return 1 / (1 + t + std::sin(3 * t) / 3); }

double riccati_error(const SolveOptions& options) {
  FormulaField field(riccati);
  Matrix x{{riccati_solution(options.from)}};
  solve(field, x, options);
  return std::abs(x(0, 0) - riccati_solution(options.to));
}

/// Row i turns at a rate that grows with i.
FormulaField rotation_by_row() {
  return {2, [](auto x, double, std::size_t row, auto v) {
            v[0] = -x[1] * static_cast<double>(row * row);
            v[1] = x[0] * static_cast<double>(row * row);
          }};
}

TEST(Solver, FixedStepMethodsConvergeAtTheirOrderOnEitherSpacingAndInEitherDirection) {
  for (const auto& [method, order] :
       {std::pair{Method::euler, 1}, {Method::midpoint, 2}, {Method::heun, 2}, {Method::rk4, 4}}) {
    for (const Spacing spacing : {Spacing::uniform, Spacing::cosine}) {
      for (const double from : {0.0, 1.0}) {
        const double coarse = riccati_error({from, 1 - from, method, 128, spacing});
        const double fine = riccati_error({from, 1 - from, method, 256, spacing});
        EXPECT_NEAR(std::log2(coarse / fine), order, 0.15) << "method " << static_cast<int>(method);
      }
    }
  }
}

TEST(Solver, DormandPrinceStepHasOrderFiveAndItsErrorEstimateOrderFour) {
  struct Errors {
    double actual;
    double estimated;
  };
  const auto one_step = [](double h) {
    constexpr double kFrom = 0.0;
    std::vector<double> seen;
    const auto evaluate = [&](std::size_t stage, double x) {
      return seen.emplace_back(riccati(x, stage_time(kDormandPrince, stage, kFrom, kFrom + h)));
    };
    const auto combine = [&](double x, std::span<const double> weights, std::span<const double> slopes) {
      return x + h * std::inner_product(weights.begin(), weights.end(), slopes.begin(), 0.0);
    };
    const double x = runge_kutta_step(kDormandPrince, riccati_solution(kFrom), evaluate, combine);
    seen.push_back(riccati(x, kFrom + h));
    return Errors{x - riccati_solution(kFrom + h), combine(0, kDormandPrinceError, seen)};
  };
  // A method of order p makes an error of h^(p + 1) in one step.
  EXPECT_NEAR(std::log2(one_step(0.01).actual / one_step(0.005).actual), 6, 0.3);
  EXPECT_NEAR(std::log2(one_step(0.01).estimated / one_step(0.005).estimated), 5, 0.3);
}

TEST(Solver, AdaptiveErrorFollowsTheTolerance) {
  for (const double tolerance : {1e-3, 1e-6, 1e-9, 1e-12}) {
    const SolveOptions options{
        .method = Method::dopri5, .relative_tolerance = tolerance, .absolute_tolerance = tolerance};
    EXPECT_LT(riccati_error(options), 3 * tolerance);
  }
}

TEST(Solver, EachRowTakesItsOwnStepsAndKeepsItsOwnCondition) {
  FormulaField field = rotation_by_row();
  Matrix x(8, 2);
  for (std::size_t i = 0; i < x.rows(); ++i) x(i, 0) = 1;
  const SolveCounts counts = solve(field, x, {.method = Method::dopri5});
  for (std::size_t i = 0; i < x.rows(); ++i) EXPECT_NEAR(x(i, 1), std::sin(static_cast<double>(i * i)), 1e-3);
  EXPECT_LT(counts.evaluations, counts.calls * x.rows() / 2);
  EXPECT_EQ(counts.calls % 6, 1U) << "each step reuses the last slope of the one before";
}

TEST(Solver, ARowDoesNotDependOnItsNeighbours) {
  const TwoModes modes;
  FormulaField field = modes.field();
  const Matrix start = normal_matrix(40, 1, 3);
  for (const Method method : {Method::rk4, Method::dopri5, Method::stochastic}) {
    SolveOptions options{
        .method = method, .score = [&](double t) { return score_weights(modes.path, t); }, .times = {0.4}};
    Matrix together = start;
    solve(field, together, options);
    Matrix alone = start;
    for (; options.first_row < start.rows(); ++options.first_row)
      solve(field, alone.slice(options.first_row, 1), options);
    EXPECT_LT(largest_difference(together, alone), 1e-12);
  }
}

TEST(Solver, NeverEvaluatesOutsideTheIntervalAndShowsEachRequestedTimeOnce) {
  EXPECT_TRUE(rc::check([] {
    const auto any_time = [] { return *rc::gen::inRange(-1000, 1000) / 997.0; };
    SolveOptions options{any_time(), any_time(), *rc::gen::elementOf(kDeterministic), *rc::gen::inRange(1U, 50U)};
    options.times = {options.from, std::lerp(options.from, options.to, 0.3), options.to, options.to};
    FormulaField clock([&](double, double t) {
      RC_ASSERT(t >= std::min(options.from, options.to) && t <= std::max(options.from, options.to));
      return 1.0;
    });
    std::size_t shown = 0;
    options.on_time = [&](std::size_t index, Rows<const double> x) {
      RC_ASSERT(index == shown++);
      RC_ASSERT(std::abs(x(0, 0) - options.times[index]) < 1e-13);
    };
    Matrix x{{options.from}};
    solve(clock, x, options);
    RC_ASSERT(shown == options.times.size());
  }));
}

TEST(Solver, CountsOneEvaluationForEachStageOfEachRow) {
  FormulaField field(riccati);
  Matrix x(3, 1, 1.0);
  const SolveCounts counts = solve(field, x, {.method = Method::rk4, .steps = 5});
  EXPECT_EQ(counts.calls, 20U);
  EXPECT_EQ(counts.evaluations, 60U);
  EXPECT_EQ(solve(field, x.slice(0, 0)).calls, 0U);
}

TEST(TimeGrid, MergesRequestedTimesWithoutAddingAStepForRounding) {
  EXPECT_THAT(time_grid({.from = 1, .to = 0, .steps = 2, .times = {0.9, 0.5}}), ElementsAre(1, 0.9, 0.5, 0));
  EXPECT_EQ(time_grid({.steps = 10, .times = {0.1 + 0.2}}).size(), 11U);
  EXPECT_THAT(time_grid({.from = 1, .to = 0, .grid = {0, 0.1, 0.7}}), ElementsAre(1, 0.7, 0.1, 0));
  EXPECT_THAT(time_grid({.steps = 3, .spacing = Spacing::cosine}),
              ElementsAre(0, DoubleNear(0.25, 1e-15), DoubleNear(0.75, 1e-15), 1));
}

TEST(Solver, NamesTheRowAndTimeWhenItFails) {
  const auto failure = [](const std::function<double(double, double)>& formula, SolveOptions options) {
    FormulaField field(formula);
    Matrix x{{0.1}, {0.1}, {2}};
    options.first_row = 100;
    return message_of<Error>([&] { return solve(field, x, options); });
  };
  const auto poisoned = [](double x, double t) { return x > 1 && t > 0.5 ? std::nan("") : 0; };
  const auto exploding = [](double x, double) { return x * x; };  // From 2, it reaches infinity at t = 1/2.
  const auto stiff = [](double x, double) { return x > 1 ? -1e7 * (x - 1.5) : 0; };
  const auto at_half = ::testing::ContainsRegex("t = 0\\.(5|4999)");
  EXPECT_THAT(failure(poisoned, {.steps = 4}), AllOf(HasSubstr("row 102"), at_half));
  EXPECT_THAT(failure(poisoned, {.method = Method::dopri5}), AllOf(HasSubstr("row 102"), at_half, HasSubstr("finite")));
  EXPECT_THAT(failure(poisoned, {.from = 1, .to = 0, .method = Method::dopri5}),
              HasSubstr("row 102 is not finite at t = 1"));
  EXPECT_THAT(failure(exploding, {.method = Method::dopri5}),
              AllOf(HasSubstr("row 102"), at_half, HasSubstr("shrank")));
  EXPECT_THAT(failure(stiff, {.method = Method::dopri5, .step_limit = 50}),
              AllOf(HasSubstr("row 102"), HasSubstr("50 steps")));
}

TEST(Solver, RefusesWhatItCannotFollow) {
  FormulaField field(riccati);
  const auto refusal = [&](const SolveOptions& options, Matrix x = {{1.0}}) {
    return message_of([&] { return solve(field, x, options); });
  };
  EXPECT_THAT(refusal({.steps = 0}), HasSubstr("0 steps"));
  EXPECT_THAT(refusal({.steps = 1'000'001}), HasSubstr("1000001 steps"));
  EXPECT_THAT(refusal({.to = std::nan("")}), HasSubstr("finite times"));
  EXPECT_THAT(refusal({.grid = {0, 1.5}}), HasSubstr("1.5 is outside"));
  EXPECT_THAT(refusal({.grid = {0, 0.5, 0.2}}), HasSubstr("out of order"));
  EXPECT_THAT(refusal({.times = {0.5, 0.2}}), HasSubstr("out of order"));
  EXPECT_THAT(refusal({.method = Method::dopri5, .grid = {0.5}}), HasSubstr("takes no grid"));
  EXPECT_THAT(refusal({.method = Method::dopri5, .absolute_tolerance = 0}), HasSubstr("tolerances"));
  EXPECT_THAT(refusal({.method = Method::stochastic}), HasSubstr("needs the score"));
  EXPECT_THAT(refusal({}, {{1.0, 2.0}}), HasSubstr("2 columns"));
  EXPECT_THAT(refusal({}, {{1.0}, {HUGE_VAL}}), HasSubstr("row 1 is not finite"));
}

}  // namespace
}  // namespace rectiflow::testing
