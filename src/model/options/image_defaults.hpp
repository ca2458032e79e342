#pragma once

#include "model/model.hpp"

namespace rectiflow {

struct ImageDefaults {
  std::size_t width = 0;
  std::size_t depth = 0;
  std::size_t batch = 64;
  /// With Muon.
  double lr = 0.01;
  double dropout = 0;
  TimeSampling times = TimeSampling::logit_normal;
  /// The operations to spend where neither steps nor a budget are given.
  double flops = 0;
};

/// For training a U-Net or a DiT on `rows` images.
[[nodiscard]] ImageDefaults image_defaults(Network network, std::size_t rows);

inline constexpr std::size_t kImageSteps = 16;
/// Chooses the stochastic solver for new images where it applies and the options leave room. Its noise mends the
/// network's own errors, which more deterministic steps cannot.
[[nodiscard]] SampleOptions for_new_samples(const Model& model, SampleOptions options);
/// For dopri5 and likelihoods. An image has so many values that their errors average out.
inline constexpr double kImageTolerance = 1e-3;
inline constexpr std::size_t kImageProbes = 2;

/// For `reflow` and `distill`, where a trajectory costs as much as several rows of training.
struct ImageRetraining {
  /// Of the teacher's training.
  static constexpr double kWork = 1;
  /// The share of that work which draws trajectories, and the midpoint steps of each.
  static constexpr double kDrawing = 0.25;
  static constexpr std::size_t kPairSteps = 5;
  /// The mean cost of a row, over that of a plain one, where half of the rows also pass the teacher and a critic.
  static constexpr double kCostWithCritic = 5.0 / 3;
  /// With Muon.
  static constexpr double kLr = 0.01;
  /// The share of a distilled model's training rows that go from the start to the end in one jump.
  static constexpr double kWholeJumps = 0.75;
};

}  // namespace rectiflow
