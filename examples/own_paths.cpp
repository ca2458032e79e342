// Two conditional paths that are not built in: each is checked, trained and sampled.
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>

#include "rectiflow/flow.hpp"
#include "rectiflow/metrics.hpp"

using namespace rectiflow;

namespace {

/// Flow first. The map rises with the noise, so it is invertible, and sinh gives it heavy tails on the way.
void heavy_tailed(Dual t, const Ends& ends, std::span<const double> noise, std::span<Dual> x) {
  for (std::size_t j = 0; j < x.size(); ++j) {
    const Dual bent = (1 - t) * noise[j] + t * std::sinh(noise[j]);
    x[j] = t * ends.x1[j] + (1 - 0.99 * t) * bent;
  }
}

/// Density first: a logistic distribution that narrows onto the data row.
Tails logistic(Dual t, Dual x, const Ends& ends, std::size_t j) {
  const Dual z = (x - t * ends.x1[j]) / (0.55 * (1 - 0.99 * t));
  return {.below = 1 / (1 + exp(-z)), .above = 1 / (1 + exp(z))};
}

bool works(const char* name, const std::shared_ptr<const ConditionalPath>& path, const Data& data,
           const Inputs& inputs) {
  const double residual = continuity_residual(*path, 0.4, {}, std::array{1.0, -0.5});
  const Flow flow = fit(data, {.steps = 1000, .threads = 1, .own_path = path});
  const double distance = sliced_wasserstein(flow.sample(4000, {}, inputs), data.values, {.power = 1});
  std::printf("%s: continuity residual %.1e, sliced Wasserstein distance %.3f\n", name, residual, distance);
  return residual < 1e-6 && distance < 0.06;
}

}  // namespace

int main() try {
  const Data moons = read_data("builtin:moons:4000");
  const bool map_works = works("invertible map", flow_path(Sides::one, heavy_tailed), moons, {});
  // This start is not Gaussian. Only the path knows what it depends on, so sampling takes the data again.
  const bool density_works = works("density path", density_path(Sides::one, logistic), moons, {.data = moons});
  return map_works && density_works ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
