#include "rectiflow/path.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "paths/held_readout.hpp"
#include "rectiflow/custom_path.hpp"
#include "rectiflow/solver.hpp"
#include "solvers/closed_forms.hpp"
#include "support/errors.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

std::vector<Schedule> every_schedule() {
  const auto smooth_step = [](Dual t) {
    const Dual b = t * t * (3 - 2 * t);
    return ScheduleValues{1 - b, b};
  };
  return {{},
          Schedule::polynomial(0.5),
          Schedule::polynomial(3),
          Schedule::cosine(),
          Schedule::variance_preserving(),
          Schedule(smooth_step)};
}

std::vector<GaussianPath> every_path() {
  std::vector<GaussianPath> paths;
  for (const Schedule& schedule : every_schedule()) {
    paths.insert(paths.end(), {{PathKind::rectified, schedule},
                               {PathKind::two_sided, schedule, 0.5},
                               {PathKind::bridge, schedule, 0.7},
                               {PathKind::one_sided, schedule},
                               {PathKind::one_sided, schedule, 0, 0.1, 0.5, 1.5},
                               {PathKind::one_sided, schedule, 0, 0.2, -1, 0.5}});
  }
  return paths;
}

std::string describe_path(const GaussianPath& path) {
  return "kind " + std::to_string(static_cast<int>(path.kind)) + ", " + path.schedule.name() + ", start mean " +
         std::to_string(path.start_mean);
}

/// Calls `check(path, prediction, new schedule)` for every combination.
template <class Check>
void for_every_conversion(const Check& check) {
  const std::vector<Schedule> schedules = every_schedule();
  for (const GaussianPath& path : every_path()) {
    for (const Prediction prediction : {Prediction::velocity, Prediction::data, Prediction::noise}) {
      SCOPED_TRACE(describe_path(path) + ", prediction " + std::to_string(static_cast<int>(prediction)));
      check(path, prediction, std::nullopt);
      for (const Schedule& schedule : schedules) {
        SCOPED_TRACE("sampled with " + schedule.name());
        check(path, prediction, schedule);
      }
    }
  }
}

TwoModes rescheduled_modes(GaussianPath path, const std::optional<Schedule>& schedule) {
  if (schedule) path.schedule = *schedule;
  return {path};
}

/// The velocity read out from a network that has learnt its target perfectly.
double read_out_velocity(const GaussianPath& path, Prediction prediction, const Readout& readout, double x) {
  const TwoModes trained{path};
  const PathWeights target = target_weights(path, prediction, readout.time);
  const PathWeights position = path.position(readout.time);
  const TwoModes::Posterior mean = trained.posterior(readout.input_scale * x, readout.time);
  // The posterior mean of a standard normal term is minus its weight times the score.
  const double network =
      target.data * mean.data - (target.source * position.source + target.noise * position.noise) * mean.score;
  return readout.state * x + readout.output * network;
}

/// Runs `check` unless it meets an error that names the time. Says whether it ran.
template <class Check>
bool right_or_named_error(double t, const Check& check) {
  try {
    check();
    return true;
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), HasSubstr(t == 0 ? "t = 0" : "t = 1"));
    return false;
  }
}

double just_inside(double end) { return std::abs(end - 1e-8); }

TEST(GaussianPath, RectifiedFlowIsTheStraightLineWithConstantVelocity) {
  const GaussianPath path;
  const auto [source, data, noise] = path.at(0.25);
  EXPECT_EQ(source.value, 0.75);
  EXPECT_EQ(data.value, 0.25);
  EXPECT_EQ(noise.value, 0);
  EXPECT_EQ(path.conditional_velocity(1, 5, 2, 5), 3);
  EXPECT_EQ(path.spread(1).derivative, -1);
}

TEST(GaussianPath, GivenOnlyItsEndTheStraightPathAimsAtIt) {
  const GaussianPath path{.kind = PathKind::one_sided};
  EXPECT_DOUBLE_EQ(path.conditional_velocity(0.75, 1, 0, 3), (3 - 1) / (1 - 0.75));
  EXPECT_THAT(message_of([&] { return path.conditional_velocity(1, 3, 0, 3); }), HasSubstr("narrowed to a point"));
}

TEST(GaussianPath, TheBridgeReachesBothEndsExactlyAndAtInfiniteSpeed) {
  const GaussianPath bridge{.kind = PathKind::bridge, .sigma = 2};
  EXPECT_DOUBLE_EQ(bridge.position(0.5).noise, 1);
  EXPECT_DOUBLE_EQ(bridge.conditional_velocity(0.25, 2, 0, 4), 4 + (1 - 0.5) / (2 * 0.25 * 0.75) * (2 - 1));
  EXPECT_DOUBLE_EQ(bridge.spread(0).derivative, -1 + 2);
  for (const double t : {0.0, 1.0}) {
    EXPECT_EQ(bridge.position(t).noise, 0);
    EXPECT_THAT(message_of([&] { return bridge.at(t); }), HasSubstr("no finite velocity"));
  }
}

TEST(GaussianPath, ConditionalVelocityGeneratesTheConditionalDensityAndIsTheTrainingTarget) {
  constexpr double kStart = -0.5;
  constexpr double kEnd = 2;
  for (const GaussianPath& path : every_path()) {
    const auto mean = [&](const PathWeights& weights) { return weights.source * kStart + weights.data * kEnd; };
    const PathWeights now = path.position(0.3);
    const PathWeights target = target_weights(path, Prediction::velocity, 0.3);
    FormulaField field([&](double x, double t) { return path.conditional_velocity(t, x, kStart, kEnd); });
    EXPECT_NEAR(path.conditional_velocity(0.3, mean(now) + now.noise, kStart, kEnd), mean(target) + target.noise,
                1e-12);
    if (now.noise == 0) continue;
    const auto log_density = [&](std::span<const double> x, double t) {
      const PathWeights weights = path.position(t);
      return -std::pow((x[0] - mean(weights)) / weights.noise, 2) / 2 - std::log(weights.noise);
    };
    EXPECT_LT(continuity_residual(log_density, field, 0.3, normal_matrix(8, 1, 1)), 1e-7) << describe_path(path);
  }
}

TEST(GaussianPath, TheMeanTargetGeneratesTheMarginalPath) {
  for (const GaussianPath& path : every_path()) {
    const TwoModes modes{path};
    const auto log_density = [&](std::span<const double> x, double t) { return modes.posterior(x[0], t).log_density; };
    FormulaField right = modes.field();
    FormulaField wrong([&](double x, double t) { return modes.velocity(x, t) / 2; });
    EXPECT_LT(continuity_residual(log_density, right, 0.6, normal_matrix(8, 1, 1)), 1e-7) << describe_path(path);
    EXPECT_GT(continuity_residual(log_density, wrong, 0.6, normal_matrix(8, 1, 1)), 0.3) << describe_path(path);
  }
}

/// Where 20,000 draws from `start` end up.
Matrix carried_from(const GaussianPath& path, const PathWeights& start) {
  FormulaField field = TwoModes{path}.field();
  Matrix x = TwoModes::draw(start, 20'000);
  solve(field, x, {.method = Method::rk4, .steps = 8});
  return x;
}

TEST(StartingLaw, ATwoSidedPathStartsFromTheSmoothedSourceAndEndsAtTheSmoothedData) {
  const GaussianPath path{.kind = PathKind::two_sided, .sigma = 0.5};
  const Matrix end = carried_from(path, path.position(0));
  EXPECT_NEAR(TwoModes::rare_share(end), 0.1, 0.007);
  EXPECT_NEAR(column_moments(end, 0).variance, 0.1 * 0.9 * 16 + 0.09 + 0.25, 0.08);
  EXPECT_NEAR(TwoModes::rare_share(carried_from(path, {.source = 1})), 0.076, 0.007);
}

TEST(StartingLaw, AOneSidedPathStartsFromAMixtureOverTheData) {
  const GaussianPath path{.kind = PathKind::one_sided, .sigma_min = 0.1, .start_mean = 0.5};
  EXPECT_NEAR(TwoModes::rare_share(carried_from(path, path.position(0))), 0.1, 0.007);
  EXPECT_GT(TwoModes::rare_share(carried_from(path, {.noise = 1})), 0.11);
}

TEST(StartingLaw, HoldsNoDataUnlessThePathAsksForIt) {
  for (const GaussianPath& path : every_path())
    EXPECT_EQ(path.position(0).data, path.start_mean) << describe_path(path);
}

TEST(GaussianPath, StraightConditionalLinesDoNotMakeOptimalTransport) {
  // From N(0, 1) to itself, optimal pairs stand still. Independent pairs on the same lines contract and swell again.
  const GaussianPath path;
  EXPECT_EQ(path.conditional_velocity(0.3, 1, 1, 1), 0);
  FormulaField independent([&](double x, double t) {
    const Dual variance = pow(path.spread(t), 2) + pow(path.at(t).data, 2);
    return variance.derivative / (2 * variance.value) * x;
  });
  const FlowGeometry geometry = flow_geometry(independent, Matrix{{1.0}}, {.method = Method::rk4});
  EXPECT_NEAR(geometry.transport_cost, 0, 1e-10);
  EXPECT_NEAR(geometry.straightness_error, 2 - std::numbers::pi / 2, 1e-6);
}

TEST(Conversion, AnyPredictionGivesAnyOtherOrANamedErrorAtAnEnd) {
  for_every_conversion([](const GaussianPath& path, Prediction known, const std::optional<Schedule>& schedule) {
    if (schedule) return;
    const TwoModes modes{path};
    const auto ideal = [&](Prediction prediction, double t) {
      if (prediction == Prediction::velocity) return modes.velocity(0.8, t);
      return prediction == Prediction::data ? modes.posterior(0.8, t).data : modes.posterior(0.8, t).noise;
    };
    for (const Prediction wanted : {Prediction::velocity, Prediction::data, Prediction::noise}) {
      const auto check = [&](double t, double ideal_time, double tolerance) {
        const Conversion weights = convert_prediction(path, known, wanted, t);
        EXPECT_NEAR(weights.state * 0.8 + weights.known * ideal(known, ideal_time), ideal(wanted, ideal_time),
                    tolerance);
      };
      check(0.4, 0.4, 1e-10);
      for (const double t : {0.0, 1.0}) right_or_named_error(t, [&] { check(t, just_inside(t), 1e-3); });
    }
  });
  EXPECT_THAT(message_of([] { return convert_prediction({}, Prediction::noise, Prediction::data, 0); }),
              HasSubstr("the noise does not determine the data at t = 0"));
}

TEST(Conversion, EveryPredictionGivesTheVelocityUnderEverySchedule) {
  for_every_conversion([](const GaussianPath& path, Prediction prediction, const std::optional<Schedule>& schedule) {
    const Interval interval = regular_interval(path, prediction, schedule);
    for (const double t : {interval.from, 0.2, 0.7, interval.to}) {
      const TwoModes sampled = rescheduled_modes(path, schedule);
      const double actual = read_out_velocity(path, prediction, velocity_readout(path, prediction, schedule, t), 0.8);
      const double expected = sampled.velocity(0.8, t == 0 || t == 1 ? just_inside(t) : t);
      EXPECT_NEAR(actual, expected, (t == 0 || t == 1 ? 1e-4 : 1e-7) * (1 + std::abs(expected))) << "t = " << t;
    }
  });
}

TEST(Conversion, AtBothEndsTheVelocityIsItsLimitOrANamedError) {
  std::size_t answered = 0;
  for_every_conversion([&](const GaussianPath& path, Prediction prediction, const std::optional<Schedule>& schedule) {
    for (const double t : {0.0, 1.0}) {
      answered += right_or_named_error(t, [&] {
        const Readout readout = velocity_readout(path, prediction, schedule, t);
        EXPECT_TRUE(std::isfinite(readout.state + readout.output + readout.input_scale));
        EXPECT_NEAR(read_out_velocity(path, prediction, readout, 0.8),
                    rescheduled_modes(path, schedule).velocity(0.8, just_inside(t)), 1e-3)
            << "t = " << t;
      });
    }
  });
  EXPECT_GT(answered, 400U);
}

TEST(Conversion, TheScoreFollowsFromTheVelocityOrIsANamedErrorAtAnEnd) {
  for_every_conversion([](const GaussianPath& path, Prediction prediction, const std::optional<Schedule>& schedule) {
    if (prediction != Prediction::velocity) return;
    const TwoModes sampled = rescheduled_modes(path, schedule);
    const auto check = [&](double t, double velocity_time, double tolerance) {
      const ScoreWeights weights = score_weights(path, t, schedule);
      const double score = sampled.posterior(0.8, t).score;
      EXPECT_NEAR(weights.state * 0.8 + weights.velocity * sampled.velocity(0.8, velocity_time), score,
                  tolerance * (1 + std::abs(score)));
    };
    check(0.4, 0.4, 1e-10);
    for (const double t : {0.0, 1.0}) right_or_named_error(t, [&] { check(t, just_inside(t), 1e-4); });
  });
}

TEST(GaussianPath, AtBothEndsTheSpreadIsItsLimitOrANamedError) {
  for (const GaussianPath& path : every_path()) {
    for (const double t : {0.0, 1.0}) {
      right_or_named_error(t, [&] {
        const Dual spread = path.spread(t);
        const PathWeights near = path.position(just_inside(t));
        EXPECT_NEAR((std::hypot(near.source, near.noise) - spread.value) / (just_inside(t) - t), spread.derivative,
                    1e-5)
            << describe_path(path);
      });
    }
  }
}

TEST(Conversion, OnlySingularEndsAreTrimmed) {
  const auto ends = [](const GaussianPath& path, Prediction prediction) {
    const Interval interval = regular_interval(path, prediction, {});
    return std::pair(interval.from, interval.to);
  };
  EXPECT_EQ(ends({}, Prediction::velocity), std::pair(0.0, 1.0));
  EXPECT_EQ(ends({}, Prediction::data), std::pair(0.0, 0.99));
  EXPECT_EQ(ends({}, Prediction::noise), std::pair(0.01, 1.0));
  EXPECT_EQ(ends({.kind = PathKind::bridge, .sigma = 1}, Prediction::velocity), std::pair(0.01, 0.99));
  EXPECT_EQ(ends({.kind = PathKind::one_sided, .sigma_min = 1e-4}, Prediction::data), std::pair(0.0, 0.99));
  EXPECT_EQ(ends({.kind = PathKind::one_sided, .sigma_min = 0.1}, Prediction::data), std::pair(0.0, 1.0));
}

TEST(Conversion, AScheduleThatSetsOffAtInfiniteSpeedKeepsTheShareOfARareMode) {
  const auto rare_share = [](double power) {
    const Schedule schedule = Schedule::polynomial(power);
    const Interval regular = regular_interval({}, Prediction::velocity, schedule);
    FormulaField field([&](double x, double t) {
      return read_out_velocity({}, Prediction::velocity, held_readout({}, Prediction::velocity, schedule, regular, t),
                               x);
    });
    // The flow keeps order, so the share is what lies above the start that ends between the modes.
    Matrix boundary{{(TwoModes::kCommonMean + TwoModes::kRareMean) / 2}};
    solve(field, boundary, {.from = 1, .to = 0, .method = Method::dopri5});
    return normal_cdf(-boundary(0, 0)).value;
  };
  EXPECT_NEAR(rare_share(0.5), TwoModes::kRareShare, 0.001);
  EXPECT_NEAR(rare_share(0.25), TwoModes::kRareShare, 0.006);
  EXPECT_THAT(message_of([&] { return rare_share(0.1); }), HasSubstr("63% of its way"));
}

TEST(Conversion, NoisePredictionIsRefusedWhereThePathLosesItsDataMidway) {
  const GaussianPath reversing{.kind = PathKind::one_sided, .start_mean = -1};
  EXPECT_THROW(static_cast<void>(velocity_readout(reversing, Prediction::noise, {}, 0.5)), InputError);
  EXPECT_THAT(message_of([&] { check_prediction(reversing, Prediction::noise, true); }), HasSubstr("below zero"));
  EXPECT_NO_THROW(check_prediction(reversing, Prediction::data, true));
}

TEST(Conversion, IsRefusedWhereThePairsDoNotAllowIt) {
  const GaussianPath smoothed{.kind = PathKind::two_sided, .sigma = 0.5};
  EXPECT_NO_THROW(check_prediction(smoothed, Prediction::velocity, false));
  EXPECT_NO_THROW(check_prediction(smoothed, Prediction::noise, true));
  EXPECT_NO_THROW(check_schedule_change({}, false));
  EXPECT_NO_THROW(check_score({.kind = PathKind::one_sided}, false));
  EXPECT_THAT(message_of([&] { check_prediction(smoothed, Prediction::data, false); }),
              HasSubstr("data prediction needs"));
  EXPECT_THAT(message_of([&] { check_schedule_change(smoothed, false); }), HasSubstr("change of schedule needs"));
  EXPECT_THAT(message_of([] { check_score({}, false); }), HasSubstr("independent pairs"));
}

TEST(GaussianPath, RefusesOptionsThatItWouldIgnore) {
  const auto refusal = [](const GaussianPath& path) { return message_of([&] { path.validate(); }); };
  for (const GaussianPath& path : every_path()) EXPECT_NO_THROW(path.validate());
  EXPECT_THAT(refusal({.sigma = 1}), HasSubstr("takes no sigma"));
  EXPECT_THAT(refusal({.kind = PathKind::one_sided, .sigma = 1}), HasSubstr("takes no sigma"));
  EXPECT_THAT(refusal({.start_mean = 1}), HasSubstr("one-sided path only"));
  EXPECT_THAT(refusal({.kind = PathKind::bridge}), HasSubstr("needs a sigma"));
  EXPECT_THAT(refusal({.kind = PathKind::two_sided, .sigma = -1}), HasSubstr("sigma is -1"));
  EXPECT_THAT(refusal({.kind = PathKind::one_sided, .start_scale = 0}), HasSubstr("start-scale is 0"));
  EXPECT_THAT(refusal({.kind = PathKind::one_sided, .sigma_min = 1, .start_mean = 1}),
              HasSubstr("multiple of its start"));
}

}  // namespace
}  // namespace rectiflow::testing
