#include "nets/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "nets/image_layers.hpp"

namespace rectiflow {
namespace {

using graph::Function;
using graph::Value;

Value plain_mlp(const NetworkSpec& spec, Weights& weights, const NetworkInput& input) {
  const Value joined = graph::concat({input.x, input.t, input.condition});
  Value h = dense(weights, joined, {"input", spec.width, Role::edge, 1, {.precise_operands = true}});
  h = map(Function::silu, with_jump(spec, weights, h, input));
  for (std::size_t layer = 1; layer < spec.depth; ++layer) {
    h = map(Function::silu, dense(weights, h, {fmt::format("hidden.{}", layer), spec.width, Role::hidden, 1.5}));
  }
  return output_layer(weights, h, "output", spec.dimension + spec.logits);
}

Value residual_mlp(const NetworkSpec& spec, Weights& weights, const NetworkInput& input) {
  const Value features = fourier_features(weights, input.x, input.t, input.condition, 1);
  Value h = with_jump(spec, weights, dense(weights, features, {"input", spec.width}), input);
  for (std::size_t layer = 1; layer < spec.depth; ++layer) {
    const Layer inner{fmt::format("hidden.{}", layer), spec.width, Role::hidden};
    h = h + map(Function::silu, dense(weights, emit(graph::Normalize{}, {h}), inner));
  }
  // Much of a velocity is a multiple of x. A gate carries that part past the hidden layers, however narrow they are.
  const Value out = output_layer(weights, h, "output", spec.dimension + 1);
  return graph::concat({emit(graph::Slice{0, spec.dimension}, {out}) + column(out, spec.dimension) * input.x,
                        spec.logits > 0 ? output_layer(weights, h, "logits", spec.logits) : Value{}});
}

/// Gives each feature a random direction in x, a frequency from a geometric ladder, and a low frequency in t.
void shape_frequencies(Rows<float> frequencies, double highest) {
  constexpr double kLowest = 0.1;
  constexpr double kInTime = 0.5;
  const std::size_t dimension = frequencies.rows() - 1;
  const double lowest = std::min(kLowest, highest / 2);
  for (std::size_t j = 0; j < frequencies.cols(); ++j) {
    double squares = 0;
    for (std::size_t i = 0; i < dimension; ++i) squares += frequencies(i, j) * frequencies(i, j);
    const double length = lowest * std::pow(highest / lowest, (j + 1.0) / frequencies.cols());
    for (std::size_t i = 0; i < dimension; ++i) frequencies(i, j) *= static_cast<float>(length / std::sqrt(squares));
    frequencies(dimension, j) *= static_cast<float>(kInTime);
  }
}

}  // namespace

Value apply_network(const NetworkSpec& spec, Weights& weights, const NetworkInput& input) {
  switch (spec.kind) {
    case Network::mlp: return plain_mlp(spec, weights, input);
    case Network::unet: return unet(spec, weights, input);
    case Network::dit: return dit(spec, weights, input);
    default: return residual_mlp(spec, weights, input);
  }
}

Value apply_critic(NetworkSpec spec, Weights& weights, const NetworkInput& input) {
  spec.mean_flow = false;
  weights.prefix = kCritic;
  const Value velocity = apply_network(spec, weights, input);
  weights.prefix.clear();
  return velocity;
}

std::vector<Parameter> parameters_of(const NetworkSpec& spec) {
  graph::Graph graph;
  Weights weights(graph, true);
  const auto rows = [&](std::size_t cols) { return cols == 0 ? Value{} : graph.input({graph::kBatch, cols}); };
  const NetworkInput input{rows(spec.dimension), rows(1), rows(spec.conditions)};
  static_cast<void>(apply_network(spec, weights, input));
  if (spec.has_critic) static_cast<void>(apply_critic(spec, weights, input));
  return weights.parameters();
}

AlignedVector<float> initial_weights(const NetworkSpec& spec, double frequency, std::uint64_t seed) {
  const std::vector<Parameter> parameters = parameters_of(spec);
  AlignedVector<float> buffer(buffer_size(parameters));
  for (const Parameter& parameter : parameters) {
    if (parameter.spread == 0) continue;
    const RandomStream random(seed, parameter.name);
    const std::span<float> values = parameter.within(std::span(buffer));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(parameter.spread * random.normal(i));
    if (spec.kind == Network::resmlp && parameter.name == kFrequencies) {
      shape_frequencies({values.data(), parameter.shape.rows, parameter.shape.cols}, frequency);
    }
  }
  return buffer;
}

}  // namespace rectiflow
