#pragma once

#include <cstdint>
#include <vector>

#include "core/aligned.hpp"
#include "nets/weights.hpp"
#include "rectiflow/image.hpp"
#include "rectiflow/options.hpp"

namespace rectiflow {

[[nodiscard]] inline bool is_for_images(Network network) { return network == Network::unet || network == Network::dit; }

struct NetworkSpec {
  Network kind = Network::resmlp;
  std::size_t dimension = 1;
  /// The width of the condition, or 0.
  std::size_t conditions = 0;
  std::size_t width = 64;
  /// Hidden layers; for a U-Net, the residual blocks at each level on the way down; for a DiT, its blocks.
  std::size_t depth = 3;
  /// It also takes the length of a jump in time, and gives the mean velocity over it.
  bool mean_flow = false;
  /// Outputs after the velocity, for a table's classes.
  std::size_t logits = 0;
  /// What a row is, for a U-Net or a DiT.
  ImageShape image = {};
  /// While it is distilled, the weights of a critic follow its own.
  bool has_critic = false;
};

/// Each has a row for each row of the batch. An image network without a condition may be given one time and jump for
/// all.
struct NetworkInput {
  graph::Value x;
  graph::Value t;
  graph::Value condition = {};
  /// For a mean flow. Empty means 0, which gives the instantaneous velocity.
  graph::Value jump = {};
  /// The share of the hidden values that a U-Net or a DiT drops, in training.
  double dropout = 0;
};

[[nodiscard]] graph::Value apply_network(const NetworkSpec& spec, Weights& weights, const NetworkInput& input);

/// A second network of the same kind, which learns the field that would give the first one's samples.
[[nodiscard]] graph::Value apply_critic(NetworkSpec spec, Weights& weights, const NetworkInput& input);
inline constexpr std::string_view kCritic = "critic.";

[[nodiscard]] std::vector<Parameter> parameters_of(const NetworkSpec& spec);

/// `frequency` is the highest of the Fourier features, in turns for each standard deviation of the data.
[[nodiscard]] AlignedVector<float> initial_weights(const NetworkSpec& spec, double frequency, std::uint64_t seed);

}  // namespace rectiflow
