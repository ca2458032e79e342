#pragma once

#include "rectiflow/path.hpp"

namespace rectiflow {

/// x_t = spread z + data x1, where z gathers the source and the noise.
struct TwoTerms {
  Dual spread;
  Dual data;
};

/// As `GaussianPath::at` and `spread`, with `schedule` in place of the path's own. Values are always right; a
/// derivative may be infinite or NaN at an end.
[[nodiscard]] PathCoefficients unchecked_coefficients(const GaussianPath& path, const Schedule& schedule, Dual t);
[[nodiscard]] TwoTerms unchecked_terms(const GaussianPath& path, const Schedule& schedule, Dual t);

[[nodiscard]] inline bool is_finite(const PathCoefficients& c) {
  return isfinite(c.source) && isfinite(c.data) && isfinite(c.noise);
}

}  // namespace rectiflow
