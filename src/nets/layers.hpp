#pragma once

#include <string>

#include "nets/network.hpp"

// The pieces that several networks are made of.
namespace rectiflow {

struct Layer {
  std::string name;
  std::size_t width = 1;
  Role role = Role::edge;
  /// The first weights have this over the root of the input's width as their standard deviation.
  double gain = 1;
  graph::Product precision = {};
  bool bias = true;
};

/// The operands of a layer that reads `taps` places of x at once: x, its matrix and any bias.
[[nodiscard]] graph::Values operands_of(Weights& weights, graph::Value x, const Layer& layer, std::size_t taps = 1);
[[nodiscard]] graph::Value dense(Weights& weights, graph::Value x, const Layer& layer);
/// It starts at zero, and its result is f32.
[[nodiscard]] graph::Value output_layer(Weights& weights, graph::Value hidden, const std::string& name,
                                        std::size_t width);

inline constexpr const char* kFrequencies = "features.frequency";

/// x, t and the condition beside sines of (x, t), of random phase and of frequencies with this `spread`. x may be
/// empty.
[[nodiscard]] graph::Value fourier_features(Weights& weights, graph::Value x, graph::Value t, graph::Value condition,
                                            double spread);

/// The jump enters beside the first layer with weights that start at zero, so a flow's weights can start a mean flow.
[[nodiscard]] graph::Value with_jump(const NetworkSpec& spec, Weights& weights, graph::Value first_layer,
                                     const NetworkInput& input);

}  // namespace rectiflow
