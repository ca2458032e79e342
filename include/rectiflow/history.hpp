#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace rectiflow {

/// Mean squared errors over rows and coordinates, in standardised units.
struct LossPoint {
  std::size_t step = 0;
  /// The mean over the batches since the point before.
  double training = 0;
  /// Of the averaged weights.
  std::optional<double> held_out = {};
};

/// How a model was trained.
struct History {
  std::size_t steps = 0;
  /// Less than `steps` in a checkpoint.
  std::size_t done = 0;
  /// The step whose averaged weights the model holds.
  std::size_t best_step = 0;
  /// In matrix products.
  double flops = 0;
  std::vector<LossPoint> losses = {};
  /// These two describe the last call alone and are not saved.
  std::size_t resumed_from = 0;
  double marginal_error = 0;

  /// Of the weights that the model holds, if rows were held out.
  [[nodiscard]] std::optional<double> held_out_loss() const {
    for (const LossPoint& point : losses) {
      if (point.step == best_step) return point.held_out;
    }
    return std::nullopt;
  }
};

}  // namespace rectiflow
