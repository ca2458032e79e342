#include "train/optimizer.hpp"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <Eigen/SVD>

#include "backends/cpu/cpu.hpp"
#include "backends/reference/reference.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

/// Minimises <w, slope> + |w|^2 / 2, whose gradient is slope + w, from w = 0.
struct Bowl {
  Bowl(const OptimizerRecipe& recipe, graph::Shape shape, Role role)
      : slope(normal_matrix(shape.rows, shape.cols, 1).view()),
        state(AlignedVector<float>(slope.size())),
        fed(graph.input(shape)),
        w(weights.use({"w", shape, role})),
        optimizer(recipe, weights, dot(w, fed) + 0.5 * dot(w, w)) {}

  void run(const std::function<std::unique_ptr<graph::Program>(graph::Plan)>& prepare, std::size_t steps) {
    const auto program = prepare(graph::make_plan({}, optimizer.updates(), Dtype::f32));
    weights.bind(*program, state.weights.data());
    optimizer.bind(*program, state);
    program->bind(fed, slope.data());
    for (std::size_t step = 0; step < steps; ++step) {
      optimizer.set_step(step, 1000);
      program->run({});
    }
  }
  void run_on_cpu(std::size_t steps, std::size_t lanes = 1) {
    Team team(lanes);
    run([&](graph::Plan plan) { return cpu::prepare(std::move(plan), team, {.poison = true}); }, steps);
  }

  graph::Graph graph;
  Weights weights{graph, false};
  Dense<float> slope;
  OptimizerState state;
  graph::Value fed, w;
  OptimizerGraph optimizer;
};

Rows<const float> as_row(const AlignedVector<float>& buffer) { return {buffer.data(), 1, buffer.size()}; }

}  // namespace

TEST(LearningRate, RisesStaysLevelAndFallsToAlmostNothing) {
  EXPECT_NEAR(learning_rate_factor(0, 1000, 9), 0.1, 1e-12);
  EXPECT_EQ(learning_rate_factor(9, 1000, 9), 1);
  EXPECT_EQ(learning_rate_factor(299, 1000, 9), 1);
  EXPECT_NEAR(learning_rate_factor(650, 1000, 9), 0.5, 1e-12);
  EXPECT_NEAR(learning_rate_factor(999, 1000, 9), 1.0 / 700, 1e-12);
}

TEST(AdamW, FollowsTheTextbookWithClippingDecayAndAveraging) {
  constexpr std::size_t kSteps = 20;
  const OptimizerRecipe recipe{Optimizer::adamw, 0.1, 0, 0.3, 2, 0.5};
  const Matrix slope = normal_matrix(1, 21, 1);
  Matrix w(1, 21), m(1, 21), v(1, 21), average(1, 21);
  for (std::size_t step = 1; step <= kSteps; ++step) {
    double norm = 0;
    for (std::size_t j = 0; j < w.size(); ++j) norm = std::hypot(norm, slope(0, j) + w(0, j));
    for (std::size_t j = 0; j < w.size(); ++j) {
      const double g = (slope(0, j) + w(0, j)) * std::min(1.0, 2 / norm);
      m(0, j) = 0.9 * m(0, j) + 0.1 * g;
      v(0, j) = 0.99 * v(0, j) + 0.01 * g * g;
      const double adam =
          m(0, j) / (1 - std::pow(0.9, step)) / (std::sqrt(v(0, j) / (1 - std::pow(0.99, step))) + 1e-8);
      w(0, j) = w(0, j) * (1 - 0.1 * 0.3) - 0.1 * adam;
      average(0, j) += (w(0, j) - average(0, j)) / std::max(1.0, 0.5 * step);
    }
  }
  on_each_instruction_set([&] {
    Bowl bowl(recipe, {1, 21}, Role::edge);
    bowl.run_on_cpu(kSteps);
    EXPECT_LT(largest_difference(as_row(bowl.state.weights), w), 1e-4);
    EXPECT_LT(largest_difference(as_row(bowl.state.average), average), 1e-4);
  });
}

TEST(Muon, StepsAlongTheNearestOrthogonalMatrixToTheGradient) {
  for (const graph::Shape shape : {graph::Shape{30, 12}, graph::Shape{12, 30}}) {
    Bowl bowl({Optimizer::muon, 1}, shape, Role::hidden);
    bowl.run_on_cpu(1);
    const auto matrix = [&](const float* values) -> Eigen::MatrixXf {
      return Eigen::Map<const Eigen::MatrixXf>(values, static_cast<int>(shape.cols), static_cast<int>(shape.rows));
    };
    const Eigen::JacobiSVD<Eigen::MatrixXf, Eigen::HouseholderQRPreconditioner> svd(
        matrix(bowl.slope.data()), Eigen::ComputeThinU | Eigen::ComputeThinV);
    const float scale = shape.cols > shape.rows ? std::sqrt(30.F / 12) : 1;
    const Eigen::MatrixXf core = -svd.matrixU().transpose() * matrix(bowl.state.weights.data()) * svd.matrixV() / scale;
    EXPECT_TRUE(core.isDiagonal(1e-3F));
    EXPECT_LT((core.diagonal().array() - 1).abs().maxCoeff(), 0.35);
  }
}

TEST(Muon, MatchesTheReferenceWhenItsProductsAreSharedAmongLanes) {
  const OptimizerRecipe recipe{Optimizer::muon, 0.05, 0, 0.1};
  Bowl expected(recipe, {400, 70}, Role::hidden);
  expected.run(reference::prepare, 2);
  on_each_instruction_set([&] {
    Bowl found(recipe, {400, 70}, Role::hidden);
    found.run_on_cpu(2, 3);
    EXPECT_LT(largest_difference(as_row(found.state.weights), as_row(expected.state.weights)), 1e-5);
  });
}

}  // namespace rectiflow::testing
