#include "rectiflow/schedule.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <functional>
#include <vector>

#include "support/errors.hpp"

namespace rectiflow::testing {
namespace {

TEST(Dual, EveryFunctionAgreesWithThePlainOneAndItsFiniteDifference) {
  const auto check = [](const auto& function) {
    for (const double x : {0.2, 0.7, 1.3}) {
      const Dual result = function(Dual(x, 2));
      EXPECT_NEAR(result.value, function(x), 1e-14);
      EXPECT_NEAR(result.derivative, (function(x + 1e-6) - function(x - 1e-6)) / 1e-6, 1e-7);
    }
  };
  using std::abs;
  check([](auto x) { return (1 - x) * x / (2 + x * x) + abs(x - 1); });
  check([](auto x) { return exp(x) + 2 * expm1(x) + 3 * log(x) + 4 * log1p(x); });
  check([](auto x) { return sqrt(x) + pow(x, 2.5) + pow(2, x) + pow(x, x) + pow(-x, 3); });
  check([](auto x) { return sin(x) + 2 * cos(x) + tan(x) + 4 * atan(x); });
  check([](auto x) { return sinh(x) + 2 * cosh(x) + 3 * tanh(x) + 4 * asinh(x); });
  check([](auto x) { return erf(x) + 3 * erfc(x); });
  check([](auto x) {
    auto y = x;
    return (((y += 1) *= x) -= 3) /= x;
  });
}

TEST(Dual, IsRightOrNotFiniteAtZero) {
  const Dual zero = Dual::variable(0);
  EXPECT_EQ(pow(zero, 0).derivative, 0);
  EXPECT_EQ(pow(zero, 1).derivative, 1);
  EXPECT_EQ(pow(zero, 2).derivative, 0);
  EXPECT_EQ(pow(0, Dual::variable(2)).derivative, 0);
  EXPECT_EQ(pow(zero, 0.5).derivative, HUGE_VAL);
  EXPECT_EQ(sqrt(-zero).derivative, -HUGE_VAL);
  EXPECT_FALSE(isfinite(sqrt(zero * zero)));
  EXPECT_TRUE(Dual(1, 5) == 1 && Dual(1, 5) < 2);
}

TEST(Schedule, BuiltInOnesHaveTheirFormulas) {
  EXPECT_DOUBLE_EQ(Schedule().at(0.25).a.value, 0.75);
  EXPECT_DOUBLE_EQ(Schedule::polynomial(3).at(0.5).b.derivative, 0.75);
  EXPECT_DOUBLE_EQ(Schedule::cosine().at(1.0 / 3).b.value, 0.5);
  EXPECT_DOUBLE_EQ(Schedule::variance_preserving().at(0.5).b.value, std::exp(-19.9 / 16 - 0.025));
}

TEST(Schedule, BuiltInOnesMeetTheRulesForAUsersOwn) {
  for (const char* name : {"linear", "polynomial:0.5", "polynomial:3", "cosine", "variance-preserving"}) {
    const Schedule schedule = Schedule::parse(name);
    EXPECT_EQ(schedule.name(), name);
    EXPECT_TRUE(schedule.is_builtin());
    EXPECT_FALSE(Schedule([&](Dual t) { return schedule(t); }).is_builtin());
    for (const double t : {1e-9, 1 - 1e-9}) EXPECT_NEAR(schedule.at(t).b.value, t, 1e-4) << name << " jumps at an end";
  }
}

TEST(Schedule, VariancePreservingPreservesVarianceThroughout) {
  for (const double t : {0.0, 0.05, 0.1, 0.5, 1 - 1e-12}) {
    const auto [a, b] = Schedule::parse("vp").at(t);
    const Dual variance = a * a + b * b;
    EXPECT_NEAR(variance.value, 1, 1e-15);
    EXPECT_NEAR(variance.derivative, 0, 1e-14);
  }
}

TEST(Schedule, APolynomialsNameGivesBackItsPowerExactly) {
  EXPECT_TRUE(rc::check([] {
    const Schedule schedule = Schedule::polynomial(*rc::gen::inRange(100, 10'000) / 997.0);
    RC_ASSERT(Schedule::parse(schedule.name()).at(0.3).b.value == schedule.at(0.3).b.value);
  }));
}

TEST(Schedule, RefusesBadNamesTimesAndFormulas) {
  for (const char* name : {"", "sigmoid", "polynomial:", "polynomial:2x"}) {
    EXPECT_THAT(message_of([&] { return Schedule::parse(name); }), HasSubstr("not known"));
  }
  EXPECT_THAT(message_of([] { return Schedule::parse("polynomial:nan"); }), HasSubstr("power"));
  EXPECT_THAT(message_of([] { return Schedule().at(1.5); }), HasSubstr("outside"));
  EXPECT_THAT(message_of([] { return Schedule::parse("vp").at(1); }), HasSubstr("no finite derivative at t = 1"));
  const auto refusal = [](const Schedule::Formula& formula) { return message_of([&] { return Schedule(formula); }); };
  EXPECT_THAT(refusal([](Dual t) { return ScheduleValues{t, 1 - t}; }), HasSubstr("at t = 0"));
  EXPECT_THAT(refusal([](Dual t) { return ScheduleValues{1 - t, t + 2 * t * (1 - t)}; }), HasSubstr("monotone"));
}

TEST(TimeSampling, QuantilesInvertTheDistributionFunctions) {
  for (const double u : {1e-12, 0.01, 0.3, 0.5, 0.9}) {
    EXPECT_EQ(time_quantile(TimeSampling::uniform, u), u);
    const double t = time_quantile(TimeSampling::logit_normal, u);
    EXPECT_NEAR(std::erfc(-std::log(t / (1 - t)) / std::sqrt(2.0)) / 2, u, 1e-12 * u);
    const double s = time_quantile(TimeSampling::u_shaped, u);
    EXPECT_NEAR(0.5 + std::sinh(4 * s - 2) / std::sinh(2.0) / 2, u, 1e-14);
  }
  EXPECT_EQ(time_quantile(TimeSampling::logit_normal, 1), 1);
}

}  // namespace
}  // namespace rectiflow::testing
