#include "model/options/image_defaults.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow {

ImageDefaults image_defaults(Network network, std::size_t rows) {
  constexpr double kLargeSet = 60'000;
  const bool unet = network == Network::unet;
  ImageDefaults defaults{.width = unet ? 32U : 128U, .depth = unet ? 1U : 6U};
  // A small set is seen many more times even so, and dropout puts off learning it by heart.
  defaults.flops = 4e14 * std::min(1.0, std::pow(rows / kLargeSet, 0.6));
  if (rows < 10'000) defaults.dropout = 0.1;
  return defaults;
}

SampleOptions for_new_samples(const Model& model, SampleOptions options) {
  const std::size_t steps = options.steps.value_or(kImageSteps);
  if (!model.is_plain_image_flow() || options.solver || options.tolerance || options.grid || steps < kImageSteps)
    return options;
  options.solver = Method::stochastic;
  options.steps = steps;
  options.noise = options.noise.value_or(1.5);
  return options;
}

}  // namespace rectiflow
