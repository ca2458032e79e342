#include "model/two_modes.hpp"
#include "rectiflow/exact_field.hpp"
#include "rectiflow/parts.hpp"
#include "support/errors.hpp"

namespace rectiflow::testing {
namespace {

/// Class "low" is N(-1, 1) and class "high" N(1, 1).
Flow overlapping_classes(const FitOptions& options = {}) {
  Matrix values = normal_matrix(8000, 1, 1);
  Labels labels{{"low", "high"}, {}};
  for (std::size_t i = 0; i < values.rows(); ++i) {
    labels.index.push_back(i % 2);
    values(i, 0) += i % 2 == 0 ? -1 : 1;
  }
  return fit(make_data(std::move(values)), quick(options), {.labels = labels});
}

const Flow& guidable() {
  static const Flow flow = overlapping_classes({.label_dropout = 0.3});
  return flow;
}

Matrix high(const Flow& flow, SampleOptions options, std::size_t n = 3000) {
  options.precision = Precision::f32;
  return flow.sample(n, options, {.label = "high"});
}

}  // namespace

TEST(Guidance, IsRefusedForAFieldOfYourOwn) {
  const Matrix rows = normal_matrix(4, 1, 1);
  ExactField field(rows, GaussianPath{});
  Matrix x = rows;
  EXPECT_THROW(static_cast<void>(transport_with_density(field, x, 0, 0.5, {.guidance = 2})), InputError);
}

TEST(Guidance, GivesAllClassesAtZeroTheClassAtOneAndLessOfTheOthersAbove) {
  const Moments none = column_moments(high(guidable(), {.guidance = 0}), 0);
  EXPECT_NEAR(none.mean, 0, 0.1);
  EXPECT_NEAR(none.variance, 2, 0.2);
  EXPECT_EQ(high(guidable(), {.guidance = 1}), high(guidable(), {}));
  EXPECT_NEAR(column_moments(high(guidable(), {}), 0).mean, 1, 0.1);
  const Moments strong = column_moments(high(guidable(), {.guidance = 3}), 0);
  EXPECT_GT(strong.mean, 1.6);
  EXPECT_LT(strong.variance, 0.8);
}

TEST(Guidance, IsLinearInTheVelocity) {
  const auto step = [](double scale) {
    return high(guidable(), {.solver = Method::euler, .steps = 1, .guidance = scale}, 1)(0, 0);
  };
  EXPECT_NEAR(step(2.5), step(0) + 2.5 * (step(1) - step(0)), 1e-4);
}

TEST(Guidance, IsTheSameFieldInTheGraphAndUnderTheHostsSolvers) {
  EXPECT_LT(largest_difference(high(guidable(), {.solver = Method::rk4, .guidance = 2}, 50),
                               high(guidable(), {.solver = Method::dopri5, .guidance = 2}, 50)),
            2e-3);
  EXPECT_GT(column_moments(high(guidable(), {.solver = Method::stochastic, .guidance = 3}, 500), 0).mean, 1.6);
}

TEST(Guidance, IsBakedIntoAStudentWhichThenTakesNoMore) {
  const Moments guided = column_moments(high(guidable(), {.guidance = 3}), 0);
  for (const auto retrain : {reflow, distill}) {
    const Flow student = retrain(guidable(), {.steps = 1500, .batch = 256, .threads = 1, .guidance = 3}, {}, {});
    const Moments learnt = column_moments(high(student, {}), 0);
    EXPECT_NEAR(learnt.mean, guided.mean, 0.08);
    EXPECT_NEAR(learnt.variance / guided.variance, 1, 0.2);
    EXPECT_THAT(message_of([&] { return high(student, {.guidance = 2}); }), HasSubstr("reflow or distill"));
  }
}

TEST(Classes, ThatDifferInLetterCaseAloneAreKeptApartAndNamed) {
  std::string notes;
  const Flow flow = fit(make_data(normal_matrix(4, 1, 1)), quick({.steps = 1}),
                        {.labels = Labels{{"Cat", "cat", "dog"}, {0, 1, 2, 2}},
                         .monitor = {.on_note = [&](std::string_view note) { notes += note; }}});
  EXPECT_EQ(flow.classes().size(), 3);
  EXPECT_THAT(notes, HasSubstr(R"("Cat" and "cat")"));
}

TEST(Guidance, IsRefusedWithoutLabelsOrLabelDropout) {
  EXPECT_THAT(message_of([] { return high(overlapping_classes({.steps = 1, .label_dropout = 0}), {.guidance = 2}); }),
              HasSubstr("--label-dropout"));
  EXPECT_THAT(message_of([] { return fit(two_modes(100), quick({.steps = 1})).sample(1, {.guidance = 2}); }),
              HasSubstr("without labels"));
}

}  // namespace rectiflow::testing
