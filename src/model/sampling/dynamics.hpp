#pragma once

#include <optional>

#include "model/model.hpp"

namespace rectiflow {

/// How a model's network gives the velocity at each time, perhaps under a new schedule.
class Dynamics {
 public:
  Dynamics(const Model& model, std::optional<Schedule> new_schedule, std::optional<double> guidance = {});

  /// The network's output, with any guidance. A readout is linear in it, so that guides the velocity too.
  [[nodiscard]] graph::Value output(Weights& weights, const NetworkInput& input) const {
    return apply_guided(model_.network(), weights, input, guidance_);
  }
  [[nodiscard]] Readout readout(double t) const { return plain_ ? Readout{.time = t, .output = legs_} : converted(t); }
  /// Whether the velocity is the network's output times a constant.
  [[nodiscard]] bool plain() const { return plain_; }
  /// Whether the field changes so fast near an end that steps should be short there.
  [[nodiscard]] bool steep() const { return regular_.from > 0 || regular_.to < 1; }
  /// Refuses if the score does not follow from the velocity.
  [[nodiscard]] std::function<ScoreWeights(double)> score() const;

 private:
  [[nodiscard]] Readout converted(double t) const;

  const Model& model_;
  GaussianPath path_;
  std::optional<Schedule> new_schedule_;
  Guidance guidance_;
  bool plain_;
  /// The network learns each leg's velocity in that leg's own time.
  double legs_;
  Interval regular_;
};

}  // namespace rectiflow
