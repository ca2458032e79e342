#include "model/sampling/mover.hpp"
#include "model/two_modes.hpp"
#include "rectiflow/evaluation.hpp"
#include "rectiflow/exact_field.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

constexpr std::size_t kSamples = 8000;
/// The standard deviation of `two_modes`, which is the unit of sigma when the source is noise.
constexpr double kTwoModesScale = 1.237;

const Flow& rectified_two_modes() {
  static const Flow flow = fit(two_modes(), quick());
  return flow;
}

}  // namespace

TEST(TrainedFlow, ConvergesToTheExactMarginalField) {
  const auto distance = [](const Flow& flow) {
    const Model& model = flow.model();
    const Dense<float> rows = model.schema.points.encode_all(two_modes().values);
    Matrix x = normal_matrix(1000, 1, 2, 0, 0.5);
    for (std::size_t i = 0; i < x.rows(); ++i) x(i, 0) += 0.5 * rows(i, 0);
    const std::vector times(x.rows(), 0.5);
    Matrix learnt = x;
    Matrix exact = x;
    Mover(model, {}, {.rows = x.rows()}).field().velocity({x, times}, learnt);
    ExactField(rows, GaussianPath{}).velocity({x, times}, exact);
    double total = 0;
    for (std::size_t i = 0; i < x.rows(); ++i) total += std::abs(learnt(i, 0) - exact(i, 0)) / x.rows();
    return total;
  };
  EXPECT_LT(distance(rectified_two_modes()), 0.03);
  EXPECT_GT(distance(fit(two_modes(), quick({.steps = 5}))), 0.1);
}

TEST(TrainedFlow, IsSampledAlikeByEverySolverAndUnderAnotherSchedule) {
  const Flow& flow = rectified_two_modes();
  const Matrix accurate = flow.sample(200, {.tolerance = 1e-6});
  for (const SampleOptions& options :
       {SampleOptions{.solver = Method::euler, .steps = 4000}, SampleOptions{.solver = Method::midpoint, .steps = 100},
        SampleOptions{.solver = Method::heun, .steps = 100},
        SampleOptions{.solver = Method::rk4, .grid = Grid{Spacing::cosine}},
        SampleOptions{.solver = Method::rk4, .schedule = Schedule::cosine()}}) {
    SampleOptions in_f32 = options;
    in_f32.precision = Precision::f32;
    EXPECT_LT(largest_difference(flow.sample(200, in_f32), accurate), 0.02);
  }
  expect_two_modes(flow.sample(kSamples));
  expect_two_modes(flow.sample(kSamples, {.solver = Method::stochastic}));
}

TEST(TrainedFlow, HasADensityThatIntegratesToOneAndIsNearTheTruth) {
  Matrix grid(1000, 1);
  for (std::size_t i = 0; i < grid.rows(); ++i) grid(i, 0) = -4 + 0.01 * i;
  double mass = 0;
  for (const double value : rectified_two_modes().log_prob(make_data(grid)).values) mass += 0.01 * std::exp(value);
  EXPECT_NEAR(mass, 1, 0.01);

  const Matrix fresh = two_modes(2000, 5).values.to_matrix();
  const LogDensities found = rectified_two_modes().log_prob(make_data(fresh));
  double gap = 0;
  for (std::size_t i = 0; i < fresh.rows(); ++i) {
    const auto normal = [&](double mean) {
      return std::exp(-0.5 * std::pow((fresh(i, 0) - mean) / 0.3, 2)) / (0.3 * std::sqrt(2 * M_PI));
    };
    gap += (std::log(0.9 * normal(-1) + 0.1 * normal(3)) - found.values[i]) / fresh.rows();
  }
  EXPECT_NEAR(gap, 0, 0.03);
}

TEST(TrainedFlow, ProbesInGroupsAgreeWithDifferencesOfItsVelocity) {
  constexpr std::size_t kDimension = 37;
  const Flow flow =
      fit(make_data(normal_matrix(500, kDimension, 1)), quick({.steps = 40, .predict = Prediction::data}));
  Mover mover(flow.model(), {.threads = 3, .precision = Precision::f32}, {.rows = 8});
  const Matrix x = normal_matrix(11, kDimension, 2);
  const std::vector<double> t(x.rows(), 0.6);
  Matrix velocity = x;
  std::vector<double> divergence(x.rows());
  mover.field().divergence({x, t}, velocity, divergence);

  constexpr double kStep = 1e-2;
  std::vector<double> expected(x.rows());
  for (std::size_t j = 0; j < kDimension; ++j) {
    for (const double step : {kStep, -kStep}) {
      Matrix moved = x;
      for (std::size_t i = 0; i < x.rows(); ++i) moved(i, j) += step;
      mover.field().velocity({moved, t}, velocity);
      for (std::size_t i = 0; i < x.rows(); ++i) expected[i] += velocity(i, j) / (2 * step);
    }
  }
  EXPECT_THAT(divergence, ::testing::Pointwise(::testing::DoubleNear(0.02), expected));
}

TEST(Training, LearnsTheDataWithEveryScheduleTimeSamplingAndTarget) {
  for (const FitOptions& options :
       {FitOptions{.path = {.schedule = Schedule::cosine()}, .time_sampling = TimeSampling::u_shaped},
        FitOptions{.path = {.schedule = Schedule::variance_preserving()}},
        FitOptions{.path = {.schedule = Schedule::polynomial(2)}, .time_sampling = TimeSampling::logit_normal},
        FitOptions{.steps = 400, .target = Target::posterior},
        FitOptions{.network = Network::mlp, .optimizer = Optimizer::adamw, .lr = 0.02}}) {
    SCOPED_TRACE(::testing::PrintToString(option_values(options)));
    expect_two_modes(fit(two_modes(), quick(options)).sample(kSamples), 0, 1.5);
  }
}

TEST(Training, LearnsTheDataThroughDataAndNoisePrediction) {
  for (const Prediction predict : {Prediction::data, Prediction::noise}) {
    const Flow flow = fit(two_modes(), quick({.steps = 1500, .predict = predict}));
    expect_two_modes(flow.sample(kSamples), 0, 2);
    EXPECT_NEAR(flow.log_prob(make_data({{-1}})).values[0], std::log(0.9 / 0.3 / std::sqrt(2 * M_PI)), 0.15);
  }
}

TEST(OneSidedPath, StartsAroundTheDataAndEndsSmoothed) {
  const Data data = two_modes();
  const Flow flow = fit(data, quick({.path = {.kind = PathKind::one_sided, .sigma_min = 0.2, .start_mean = 0.5}}));
  expect_two_modes(flow.sample(kSamples, {}, {.data = data}), 0.2 * kTwoModesScale);
  EXPECT_THAT(message_of([&] { return flow.sample(1); }), HasSubstr("--data"));
  const double at_mode = flow.log_prob(make_data({{-1}}), {}, {.data = data}).values[0];
  EXPECT_NEAR(at_mode, std::log(0.9 / std::hypot(0.3, 0.2 * kTwoModesScale) / std::sqrt(2 * M_PI)), 0.1);
}

TEST(TwoSidedPath, StartsFromItsSourcePlusNoiseInTheUsersUnits) {
  const Inputs inputs{.source = make_data(normal_matrix(10'000, 1, 3, 0, 0.5))};
  const Flow flow = fit(two_modes(), quick({.path = {.kind = PathKind::two_sided, .sigma = 0.5}}), inputs);
  expect_two_modes(flow.sample(kSamples, {}, inputs), 0.5);
  EXPECT_THAT(message_of([&] { return flow.sample(1); }), HasSubstr("--source"));
}

TEST(Bridge, WithSinkhornIsTheSchrodingerBridgeBetweenGaussians) {
  // From N(0, 1) to N(4, 2^2), the ends have covariance c = (sqrt(4 * 1 * 4 + sigma^4) - sigma^2) / 2.
  constexpr double kSigma = 2;
  const double covariance = (std::sqrt(16 + std::pow(kSigma, 4)) - kSigma * kSigma) / 2;
  const Data source = make_data(normal_matrix(10'000, 1, 3));
  const Flow flow = fit(make_data(normal_matrix(10'000, 1, 4, 4, 2)),
                        quick({.path = {.kind = PathKind::bridge, .sigma = kSigma}, .coupling = Coupling::sinkhorn}),
                        {.source = source});
  EXPECT_LE(flow.history().marginal_error, 1e-3);
  for (const double t : {0.25, 0.5, 1.0}) {
    const Moments found = column_moments(flow.transport(source, {.to = t}), 0);
    const double variance = (1 - t) * (1 - t) + 4 * t * t + t * (1 - t) * (2 * covariance + kSigma * kSigma);
    EXPECT_NEAR(found.mean, 4 * t, 0.1);
    EXPECT_NEAR(found.variance, variance, 0.06 * variance);
  }
}

class OwnPath : public Scratch {};

TEST_F(OwnPath, FromANonAffineMapIsTrainedSavedAndSampled) {
  const auto own =
      flow_path(Sides::one, [](Dual t, const Ends& ends, std::span<const double> noise, std::span<Dual> x) {
        x[0] = t * ends.x1[0] + (1 - t) * sinh((1 - t) * noise[0] + t * std::asinh(noise[0]));
      });
  fit(two_modes(), quick({.own_path = own})).save(path("m.safetensors"));
  EXPECT_THAT(message_of([&] { return Flow::load(path("m.safetensors")); }), HasSubstr("of your own"));
  expect_two_modes(Flow::load(path("m.safetensors"), {.path = own}).sample(kSamples, {}, {.data = two_modes()}), 0,
                   1.5);
}

TEST_F(OwnPath, FromAGaussianDensityIsTrainedAndSampledFromASource) {
  const auto own =
      covariance_path(Sides::two, [](Dual t, const Ends& ends, std::span<Dual> mean, Rows<Dual> covariance) {
        mean[0] = (1 - t) * ends.x0[0] + t * ends.x1[0];
        covariance(0, 0) = 0.25 * (1 - t) * (1 - t) + 1e-4;
      });
  const Inputs inputs{.source = make_data(normal_matrix(10'000, 1, 3))};
  expect_two_modes(fit(two_modes(), quick({.steps = 500, .own_path = own}), inputs).sample(kSamples, {}, inputs), 0,
                   1.5);
}

TEST(ListedPairs, AreLearntAsTheMapThatTheyList) {
  const Matrix from = normal_matrix(4000, 2, 1);
  Matrix to = from;
  for (std::size_t i = 0; i < to.rows(); ++i) to(i, 0) = -from(i, 1), to(i, 1) = from(i, 0);
  const Flow flow =
      fit(make_data(to), quick({.steps = 400, .coupling = Coupling::paired}), {.source = make_data(from)});
  EXPECT_LT(largest_difference(flow.transport(make_data({{1, 0}, {0.5, -1}})), Matrix{{0, 1}, {1, 0.5}}), 0.05);
}

TEST(Reflow, KeepsTheMarginalsAndStraightensTheFlow) {
  const Flow straight = reflow(rectified_two_modes(), {.steps = 1000, .batch = 512, .threads = 1, .pairs = 20'000});
  const Straightening change = compare_with_teacher(straight, rectified_two_modes());
  EXPECT_LT(change.after.error, change.before.error / 20);
  expect_two_modes(straight.sample(kSamples, {.solver = Method::euler, .steps = 1}), 0, 1.5);
}

TEST(MeanFlow, FollowsATeacherWhoseTrajectoriesFromASourceAreCurved) {
  Matrix source = normal_matrix(8000, 2, 1, 0, 0.2);
  for (std::size_t i = 0; i < source.rows(); ++i) source(i, 0) += i % 2 == 0 ? -1 : 1;
  Matrix target = normal_matrix(8000, 2, 2, 0, 0.2);
  for (std::size_t i = 0; i < target.rows(); ++i) target(i, 1) += i % 2 == 0 ? -1 : 1;
  const Data starts = make_data(std::move(source));
  const Flow teacher = fit(make_data(std::move(target)), quick(), {.source = starts});
  const Flow student = distill(teacher, {.steps = 1500, .batch = 256, .threads = 1}, {.source = starts});
  const Matrix wanted = teacher.transport(starts);
  for (const std::size_t steps : {1, 2}) {
    const Matrix moved = student.transport(starts, {}, {.steps = steps});
    std::size_t near = 0;
    for (std::size_t i = 0; i < moved.rows(); ++i) {
      near += std::hypot(moved(i, 0) - wanted(i, 0), moved(i, 1) - wanted(i, 1)) < 0.15 ? 1 : 0;
    }
    EXPECT_GT(near, 0.8 * moved.rows()) << steps << " steps";
  }
}

TEST(MeanFlow, SamplesInOneStepWhetherDistilledOrTrainedFromScratch) {
  expect_two_modes(distill(rectified_two_modes(), {.steps = 1000, .batch = 512, .threads = 1}).sample(kSamples), 0, 2);
  const Flow scratch = fit(two_modes(), quick({.steps = 2000, .objective = Objective::meanflow}));
  expect_two_modes(scratch.sample(kSamples), 0, 2);
  expect_two_modes(scratch.sample(kSamples, {.steps = 3}), 0, 2);
  EXPECT_EQ(scratch.sample(5), scratch.sample(5, {.steps = 1}));
}

}  // namespace rectiflow::testing
