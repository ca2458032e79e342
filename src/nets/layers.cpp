#include "nets/layers.hpp"

#include <cmath>

#include "core/blocks.hpp"

namespace rectiflow {

using graph::Value;

namespace {

/// In f32, so that the features keep detail that bf16 would round away. Many dimensions have no detail so fine, and
/// there only the time needs it.
Value phases_of(Value x, Value t, Value frequencies, Value phase) {
  constexpr std::size_t kMostPreciseDimensions = 64;
  constexpr graph::Product kPrecise{.precise_operands = true};
  if (!x || x.cols() <= kMostPreciseDimensions) return emit(kPrecise, {graph::concat({x, t}), frequencies, phase});
  graph::Graph& graph = *x.graph;
  const Value time_axis = graph::concat({constant(graph, {1, x.cols()}, 0), constant(graph, {}, 1)});
  const Value at_time_zero = graph::concat({x, constant(graph, t.shape(), 0)});
  return emit(graph::Product{.precise_result = true}, {at_time_zero, frequencies, phase}) +
         t * emit(kPrecise, {time_axis, frequencies});
}

}  // namespace

graph::Values operands_of(Weights& weights, Value x, const Layer& layer, std::size_t taps) {
  const std::size_t inputs = taps * x.cols();
  const double spread = layer.gain / std::sqrt(inputs);
  graph::Values operands{x, weights.use({layer.name + ".weight", {inputs, layer.width}, layer.role, spread})};
  if (layer.bias) operands.push_back(weights.use({layer.name + ".bias", {1, layer.width}}));
  return operands;
}

Value dense(Weights& weights, Value x, const Layer& layer) {
  return emit(layer.precision, operands_of(weights, x, layer));
}

Value output_layer(Weights& weights, Value hidden, const std::string& name, std::size_t width) {
  return dense(weights, hidden, {name, width, Role::edge, 0, {.precise_result = true}});
}

Value fourier_features(Weights& weights, Value x, Value t, Value condition, double spread) {
  // Their number makes the result a multiple of 16 wide.
  const std::size_t dimension = x ? x.cols() : 0;
  const std::size_t plain = dimension + 1 + (condition ? condition.cols() : 0);
  const std::size_t count = round_up(plain + 48, 16) - plain;
  const Value frequencies = weights.use({kFrequencies, {dimension + 1, count}, Role::fixed, spread});
  const Value phase = weights.use({"features.phase", {1, count}, Role::fixed, 1});
  return graph::concat({x, t, condition, map(graph::Function::sine, phases_of(x, t, frequencies, phase))});
}

Value with_jump(const NetworkSpec& spec, Weights& weights, Value first_layer, const NetworkInput& input) {
  if (!spec.mean_flow) return first_layer;
  const Value matrix = weights.use({"jump.weight", {3, first_layer.cols()}});
  if (!input.jump) return first_layer;
  const Value terms = graph::concat({input.jump, input.jump * input.jump, input.jump * input.t});
  return first_layer + emit(graph::Product{.precise_operands = true}, {terms, matrix});
}

}  // namespace rectiflow
