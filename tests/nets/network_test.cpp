#include "nets/network.hpp"

#include <gtest/gtest.h>

#include <numbers>

#include "backends/reference/reference.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

/// The network at one point, with every weight random.
std::vector<float> output_at(const NetworkSpec& spec, std::vector<float> x, float t) {
  graph::Graph graph;
  Weights weights(graph, true);
  const NetworkInput input{graph.input({graph::kBatch, spec.dimension}), graph.input({graph::kBatch, 1})};
  const graph::Value output = apply_network(spec, weights, input);
  const auto program = reference::prepare(graph::make_plan({output}, {}, Dtype::f32));
  const Dense<float> buffer(normal_matrix(1, buffer_size(weights.parameters()), 1).view());
  std::vector<float> result(spec.dimension);
  weights.bind(*program, buffer.data());
  program->bind(input.x, x.data());
  program->bind(input.t, &t);
  program->bind(output, result.data());
  program->run({});
  return result;
}

}  // namespace

TEST(Mlp, IsThePlainNetworkOfThePapers) {
  EXPECT_EQ(trained_count(parameters_of({Network::mlp, 2, 0, 64, 3})), 3 * 64 + 64 + 2 * (64 * 64 + 64) + 64 * 2 + 2);

  const NetworkSpec spec{Network::mlp, 1, 0, 1, 1};
  const std::vector<Parameter> parameters = parameters_of(spec);
  const Matrix buffer = normal_matrix(1, buffer_size(parameters), 1);
  const auto weight = [&](std::size_t parameter, std::size_t i = 0) {
    return buffer(0, parameters[parameter].offset + i);
  };
  const double z = 0.7 * weight(0) + 0.2 * weight(0, 1) + weight(1);
  EXPECT_NEAR(output_at(spec, {0.7F}, 0.2F)[0], z / (1 + std::exp(-z)) * weight(2) + weight(3), 1e-6);
}

TEST(ResidualMlp, PassesEveryCoordinateThroughHoweverNarrowItIs) {
  const std::vector<float> output = output_at({Network::resmlp, 5, 0, 1, 2}, {1, 2, 3, 4, 5}, 0.5F);
  const std::vector<float> moved = output_at({Network::resmlp, 5, 0, 1, 2}, {1, 2, 3, 4, 5.001F}, 0.5F);
  EXPECT_NE(output[4], moved[4]);
  EXPECT_EQ(parameters_of({Network::resmlp, 5, 0, 1, 2}).back().shape.cols, 6) << "five outputs and the gate";
}

TEST(ResidualMlp, HasTheSameFeaturesInFewDimensionsAndInMany) {
  for (const std::size_t dimension : {3, 70}) {
    const NetworkSpec spec{Network::resmlp, dimension, 0, 1, 1};
    const std::vector<Parameter> parameters = parameters_of(spec);
    const Matrix buffer = normal_matrix(1, buffer_size(parameters), 1);
    const auto weight = [&](std::size_t k, std::size_t i, std::size_t j) {
      return buffer(0, parameters[k].offset + i * parameters[k].shape.cols + j);
    };
    // Each x is 0.01, and t is 0.3.
    const auto place = [&](std::size_t i) { return i < dimension ? 0.01 : 0.3; };
    double h = weight(3, 0, 0);
    for (std::size_t i = 0; i <= dimension; ++i) h += place(i) * weight(2, i, 0);
    for (std::size_t j = 0; j < parameters[0].shape.cols; ++j) {
      double turns = weight(1, 0, j);
      for (std::size_t i = 0; i <= dimension; ++i) turns += place(i) * weight(0, i, j);
      h += std::sin(2 * std::numbers::pi * turns) * weight(2, dimension + 1 + j, 0);
    }
    const auto out = [&](std::size_t j) { return h * weight(4, 0, j) + weight(5, 0, j); };
    EXPECT_NEAR(output_at(spec, std::vector(dimension, 0.01F), 0.3F)[0], out(0) + 0.01 * out(dimension), 1e-4);
  }
}

class ImageNetwork : public ::testing::TestWithParam<Network> {};

TEST_P(ImageNetwork, LetsEachCornerOfAnOddSizedImageSeeTheOther) {
  const ImageShape image{13, 9, 2};
  const NetworkSpec spec{.kind = GetParam(), .dimension = image.size(), .width = 6, .depth = 1, .image = image};
  const Dense<float> pixels(normal_matrix(1, image.size(), 2).view());
  std::vector<float> x(pixels.flat().begin(), pixels.flat().end());
  const std::vector<float> output = output_at(spec, x, 0.5F);
  x.back() += 1;
  const std::vector<float> moved = output_at(spec, x, 0.5F);
  EXPECT_NE(output.front(), moved.front());
  EXPECT_TRUE(std::all_of(output.begin(), output.end(), [](float value) { return std::isfinite(value); }));
}

INSTANTIATE_TEST_SUITE_P(Nets, ImageNetwork, ::testing::Values(Network::unet, Network::dit));

TEST(InitialWeights, DependOnTheSeedAndKeepFrequenciesUnderTheLimit) {
  const NetworkSpec spec{Network::resmlp, 3, 0, 16, 3};
  const AlignedVector<float> weights = initial_weights(spec, 2, 1);
  EXPECT_EQ(weights, initial_weights(spec, 2, 1));
  EXPECT_NE(weights, initial_weights(spec, 2, 2));
  const Parameter frequencies = parameters_of(spec).front();
  const Rows<const float> matrix(&weights[frequencies.offset], frequencies.shape.rows, frequencies.shape.cols);
  double highest = 0;
  for (std::size_t j = 0; j < matrix.cols(); ++j)
    highest = std::max<double>(highest, std::hypot(matrix(0, j), matrix(1, j), matrix(2, j)));
  EXPECT_NEAR(highest, 2, 1e-5);
}

}  // namespace rectiflow::testing
