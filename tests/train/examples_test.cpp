#include <gtest/gtest.h>

#include "backends/cpu/cpu.hpp"
#include "support/matrices.hpp"
#include "train/objective.hpp"

namespace rectiflow::testing {
namespace {

constexpr std::size_t kDrawn = 20'000;

/// One batch, as columns x, t, target and, if there is one, the condition.
Matrix draw_batch(const ExampleRecipe& recipe, const std::vector<Leg>& legs, const PairingRecipe& pairing = {},
                  std::size_t rows = kDrawn) {
  Team team(2);
  LossGraph loss({{.conditions = legs[0].condition.cols()}, recipe, pairing}, legs, rows, RandomStream(3), team);
  const Examples& examples = loss.examples();
  const graph::Value all =
      graph::concat({examples.input.x, examples.input.t, examples.target, examples.input.condition});
  const auto program = cpu::prepare(graph::make_plan({all}, {}, Dtype::f32), team, {.rows = rows});
  Dense<float> batch(rows, all.cols());
  examples.bind(*program);
  program->bind(all, batch.data());
  program->run(loss.prepare(0));
  return Matrix(batch.view());
}

Dense<float> points(std::size_t rows, std::uint64_t seed, double mean = 0) {
  return Dense<float>(normal_matrix(rows, 1, seed, mean).view());
}

}  // namespace

TEST(Examples, OfRectifiedFlowLieOnTheLineAndAimAlongIt) {
  const Dense<float> data{{5}};
  const Matrix batch = draw_batch({}, {{{}, data}});
  for (std::size_t i = 0; i < batch.rows(); ++i) ASSERT_NEAR(batch(i, 0) + (1 - batch(i, 1)) * batch(i, 2), 5, 1e-5);
  EXPECT_NEAR(column_moments(batch, 1).mean, 0.5, 0.01);
  EXPECT_NEAR(column_moments(batch, 1).variance, 1.0 / 12, 0.003);
  EXPECT_NEAR(column_moments(batch, 2).variance, 1, 0.03);
}

TEST(Examples, DrawnInTheGraphEqualThoseThatThePathItselfDraws) {
  const Dense<float> source = points(50, 1);
  const Dense<float> data = points(70, 2, 3);
  for (const GaussianPath& path :
       {GaussianPath{PathKind::two_sided, Schedule::cosine(), 0.3}, GaussianPath{PathKind::bridge, {}, 0.5},
        GaussianPath{PathKind::one_sided, Schedule::polynomial(2), 0, 0.1, 0.5, 2}}) {
    const Matrix in_graph = draw_batch({path, {}, TimeSampling::logit_normal}, {{source, data}}, {}, 300);
    const Matrix on_host =
        draw_batch({{}, conditional_path(path), TimeSampling::logit_normal}, {{source, data}}, {}, 300);
    EXPECT_LT(largest_difference(in_graph, on_host), 1e-4);
  }
}

TEST(Examples, WithPosteriorTargetsKeepTheMeanAndLoseVariance) {
  const Dense<float> data = points(5000, 1);
  const Matrix plain = draw_batch({}, {{{}, data}}, {}, 4000);
  const Matrix averaged = draw_batch({.target = Target::posterior}, {{{}, data}}, {}, 4000);
  // Between two standard normals the marginal velocity is (2t - 1) x / (t^2 + (1 - t)^2).
  const auto scatter = [](const Matrix& batch) {
    double total = 0;
    for (std::size_t i = 0; i < batch.rows(); ++i) {
      const double t = batch(i, 1);
      total += std::pow(batch(i, 2) - (2 * t - 1) * batch(i, 0) / (t * t + (1 - t) * (1 - t)), 2) / batch.rows();
    }
    return total;
  };
  EXPECT_NEAR(scatter(plain), std::numbers::pi / 2, 0.1);
  EXPECT_LT(scatter(averaged), 0.1);
}

TEST(Examples, UnderOptimalTransportAreNearlyAShift) {
  const Dense<float> data = points(5000, 1, 4);
  const Moments velocity = column_moments(draw_batch({}, {{{}, data}}, {Coupling::ot, 256}, 1000), 2);
  EXPECT_NEAR(velocity.mean, 4, 0.1);
  EXPECT_LT(velocity.variance, 0.05);
}

TEST(Examples, UnderConditionalTransportKeepTheSourceIndependentOfTheClass) {
  Dense<float> data = points(4000, 1);
  Dense<float> classes(data.rows(), 1);
  for (std::size_t i = 0; i < data.rows(); i += 2) {
    classes(i, 0) = 1;
    data(i, 0) += 10;
  }
  const Matrix batch = draw_batch({}, {{{}, data, classes, classes}}, {Coupling::ot, 256}, 2000);
  double source_of_upper_class = 0;
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    ASSERT_NEAR(batch(i, 2), 10 * batch(i, 3), 3) << "the condition follows its row";
    source_of_upper_class += batch(i, 3) * (batch(i, 0) - batch(i, 1) * batch(i, 2)) / 1000;
  }
  EXPECT_NEAR(source_of_upper_class, 0, 0.15) << "pairing across classes would give 0.8";
}

TEST(Examples, OfATimeCourseGiveEachLegItsShareOfTime) {
  const Dense<float> first{{0}};
  const Dense<float> second{{1}};
  const Dense<float> third{{-2}};
  const Matrix batch = draw_batch({}, {{first, second}, {second, third}}, {}, 1000);
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    const double t = batch(i, 1);
    ASSERT_NEAR(batch(i, 0), t < 0.5 ? 2 * t : 1 - 6 * (t - 0.5), 1e-5);
    ASSERT_EQ(batch(i, 2), t < 0.5 ? 1 : -3);
  }
}

}  // namespace rectiflow::testing
