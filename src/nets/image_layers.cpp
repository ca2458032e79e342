#include "nets/image_layers.hpp"

#include <algorithm>

namespace rectiflow {

using graph::Value;

std::size_t even_pieces(std::size_t count, std::size_t most) {
  std::size_t pieces = std::max<std::size_t>(most, 1);
  while (count % pieces != 0) --pieces;
  return pieces;
}

ImageLayers::ImageLayers(const NetworkSpec& spec, Weights& weights, const NetworkInput& input,
                         std::size_t embedding_width)
    : spec_(spec), weights_(weights), input_(input) {
  // Low frequencies keep the network smooth in time, which large solver steps and mean flows rely on.
  constexpr double kTurns = 0.7;
  // One class among some fifty features would otherwise start almost unheard.
  constexpr double kConditionGain = 4;
  const Value features = fourier_features(weights, {}, input.t, kConditionGain * input.condition, kTurns);
  const Value first = with_jump(spec, weights, dense(weights, features, {"embedding.0", embedding_width}), input);
  const Layer second{"embedding.1", embedding_width, Role::hidden, 1.5};
  embedding_ = map(graph::Function::silu, dense(weights, map(graph::Function::silu, first), second));
}

Value ImageLayers::pixels() const { return emit(graph::Reshape{spec_.image.pixels()}, {input_.x}); }

Value ImageLayers::placed(Value x) {
  const std::size_t places = x.shape().places;
  return x + emit(graph::Reshape{places}, {weights_.use({"position", {1, places * x.cols()}, Role::edge, 0.3})});
}

graph::Values ImageLayers::steering(const std::string& name, std::size_t width, std::size_t count) {
  const Value all = output_layer(weights_, embedding_, name + ".steering", count * width);
  graph::Values parts;
  for (std::size_t i = 0; i < count; ++i) parts.push_back(emit(graph::Slice{i * width, width}, {all}));
  return parts;
}

Value ImageLayers::modulate(Value x, Value scale, Value shift) {
  return graph::mix({{1, x, graph::mix({{1, scale}}, 1)}, {1, shift}});
}

Value ImageLayers::attend(const std::string& name, Value x, double gain) {
  constexpr std::size_t kHeadWidth = 32;
  const Value packed =
      dense(weights_, x, {.name = name + ".qkv", .width = 3 * x.cols(), .role = Role::hidden, .bias = false});
  const Value mixed = emit(graph::Attention{even_pieces(x.cols(), x.cols() / kHeadWidth)}, {packed});
  return dense(weights_, mixed, {name + ".merge", x.cols(), Role::hidden, gain});
}

Value ImageLayers::drop(Value x) {
  // Far above the streams that examples draw from.
  constexpr std::uint64_t kFirstStream = 1 << 16;
  if (input_.dropout == 0) return x;
  const double keep = 1 - input_.dropout;
  const Value mask = x.graph->add(graph::Mask{.size = x.shape(), .keep = keep, .stream = kFirstStream + masks_++});
  return graph::mix({{1 / keep, x, mask}});
}

Value ImageLayers::finish(Value image) {
  // Much of a velocity is a multiple of x. A gate carries that part past the hidden layers, at full precision.
  return emit(graph::Reshape{1}, {image}) + input_.x * output_layer(weights_, embedding_, "gate", 1);
}

}  // namespace rectiflow
