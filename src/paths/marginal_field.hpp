#pragma once

#include "rectiflow/exact_field.hpp"

namespace rectiflow {

/// The components of `path` given the data row alone, for an independent N(0, I) source.
[[nodiscard]] ComponentPath components_given_data(const GaussianPath& path);
/// The components of `path` given both ends.
[[nodiscard]] ComponentPath components_given_pairs(const GaussianPath& path);

[[noreturn]] void fail_without_density(double t);
/// Refuses components whose derivatives are not finite, as at the ends of a bridge.
void require_finite_speed(const Components& components, double t);

}  // namespace rectiflow
