#pragma once

#include <cstddef>

#include "core/random.hpp"
#include "rectiflow/solver.hpp"

namespace rectiflow {

/// dx = (v + g^2 score / 2) dt + g dW by symmetric splitting: half of a step's noise, a midpoint step of the drift,
/// which is this field, then the other half. That has weak order 2. It needs g and the score's weights only in the
/// middle of a step, so never at an end of the path, where they may be singular.
class Diffusion final : public VelocityField {
 public:
  Diffusion(VelocityField& field, const SolveOptions& options);

  [[nodiscard]] std::size_t dimension() const override { return field_.dimension(); }
  void velocity(const FieldPoints& at, Rows<double> velocity) override;

  /// Adds the first half of this step's noise. One draw also covers the second half of the step before.
  void begin_step(Rows<double> x, double from, double to);
  /// Adds the second half of the last step's noise now, because `x` is about to be seen.
  void settle(Rows<double> x);

 private:
  void add_noise(Rows<double> x, double variance);

  VelocityField& field_;
  const SolveOptions& options_;
  RandomStream random_;
  std::vector<float> noise_;
  std::size_t draws_ = 0;
  double owed_variance_ = 0;
  double state_weight_ = 0;
  double velocity_weight_ = 1;
};

}  // namespace rectiflow
