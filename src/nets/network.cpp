#include "nets/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/blocks.hpp"

namespace rectiflow {
namespace {

using graph::Function;
using graph::Value;

constexpr const char* kFrequencies = "features.frequency";
constexpr const char* kPhases = "features.phase";

struct Layer {
  std::string name;
  std::size_t width = 1;
  Role role = Role::edge;
  /// The first weights have this over the root of the input's width as their standard deviation.
  double gain = 1;
  graph::Product precision = {};
};

Value dense(Weights& weights, Value x, const Layer& layer) {
  const double spread = layer.gain / std::sqrt(x.cols());
  const Value matrix = weights.use({layer.name + ".weight", {x.cols(), layer.width}, layer.role, spread});
  return emit(layer.precision, {x, matrix, weights.use({layer.name + ".bias", {1, layer.width}})});
}

Value output_layer(Weights& weights, Value hidden, const std::string& name, std::size_t width) {
  return dense(weights, hidden, {name, width, Role::edge, 0, {.precise_result = true}});
}

/// The jump enters beside the first layer with weights that start at zero, so a flow's weights can start a mean flow.
Value with_jump(const NetworkSpec& spec, Weights& weights, Value first_layer, const NetworkInput& input) {
  if (!spec.mean_flow) return first_layer;
  const Value matrix = weights.use({"jump.weight", {3, spec.width}});
  if (!input.jump) return first_layer;
  const Value terms = graph::concat({input.jump, input.jump * input.jump, input.jump * input.t});
  return first_layer + emit(graph::Product{.precise_operands = true}, {terms, matrix});
}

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
  // Phases are computed in f32, so the features keep detail that bf16 would round out of x. Their number makes the
  // first layer's input a multiple of 16 wide.
  const Value place = graph::concat({input.x, input.t});
  const std::size_t plain = place.cols() + spec.conditions;
  const std::size_t count = round_up(plain + 48, 16) - plain;
  const Value phases = emit(graph::Product{.precise_operands = true},
                            {place, weights.use({kFrequencies, {place.cols(), count}, Role::fixed, 1}),
                             weights.use({kPhases, {1, count}, Role::fixed, 1})});
  const Value features = graph::concat({place, input.condition, map(Function::sine, phases)});

  Value h = with_jump(spec, weights, dense(weights, features, {"input", spec.width}), input);
  for (std::size_t layer = 1; layer < spec.depth; ++layer) {
    const Layer inner{fmt::format("hidden.{}", layer), spec.width, Role::hidden};
    h = h + map(Function::silu, dense(weights, map(Function::rms_norm, h), inner));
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
  return spec.kind == Network::mlp ? plain_mlp(spec, weights, input) : residual_mlp(spec, weights, input);
}

std::vector<Parameter> parameters_of(const NetworkSpec& spec) {
  graph::Graph graph;
  Weights weights(graph, true);
  const auto rows = [&](std::size_t cols) { return cols == 0 ? Value{} : graph.input({graph::kBatch, cols}); };
  static_cast<void>(apply_network(spec, weights, {rows(spec.dimension), rows(1), rows(spec.conditions)}));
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
    if (parameter.name == kFrequencies) {
      shape_frequencies({values.data(), parameter.shape.rows, parameter.shape.cols}, frequency);
    }
  }
  return buffer;
}

}  // namespace rectiflow
