#pragma once

namespace rectiflow {

/// What a path tells the stochastic sampler about one time: grad log p_t(x) = state * x + velocity * v(x, t).
struct ScoreWeights {
  double state = 0;
  double velocity = 0;
  /// The standard deviation of x_t given its data row. The sampler's noise is proportional to it.
  double spread = 1;
};

}  // namespace rectiflow
