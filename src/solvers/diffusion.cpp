#include "solvers/diffusion.hpp"

#include <cmath>
#include <numeric>

#include "backends/cpu/kernels.hpp"

namespace rectiflow {

Diffusion::Diffusion(VelocityField& field, const SolveOptions& options)
    : field_(field), options_(options), random_(options.seed, "diffusion") {}

void Diffusion::velocity(const FieldPoints& at, Rows<double> velocity) {
  field_.velocity(at, velocity);
  for (std::size_t e = 0; e < velocity.size(); ++e) {
    velocity.data()[e] = state_weight_ * at.x.data()[e] + velocity_weight_ * velocity.data()[e];
  }
}

void Diffusion::begin_step(Rows<double> x, double from, double to) {
  const ScoreWeights score = options_.score(std::midpoint(from, to));
  const double diffusivity = std::pow(options_.noise * score.spread, 2) / 2;
  // The score must undo the noise in whichever direction time runs.
  const double pull = std::copysign(diffusivity, to - from);
  state_weight_ = pull * score.state;
  velocity_weight_ = 1 + pull * score.velocity;
  const double half_variance = diffusivity * std::abs(to - from);
  add_noise(x, owed_variance_ + half_variance);
  owed_variance_ = half_variance;
}

void Diffusion::settle(Rows<double> x) {
  add_noise(x, owed_variance_);
  owed_variance_ = 0;
}

void Diffusion::add_noise(Rows<double> x, double variance) {
  if (variance == 0) return;
  noise_.resize(x.size());
  cpu::fill_normal(random_.fork(draws_++), options_.first_row * x.cols(), noise_);
  const double deviation = std::sqrt(variance);
  for (std::size_t e = 0; e < x.size(); ++e) x.data()[e] += deviation * noise_[e];
}

}  // namespace rectiflow
