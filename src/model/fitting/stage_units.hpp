#pragma once

#include "model/schema.hpp"

namespace rectiflow {

/// Centres each of `sets` on its own mean and scales it by about its own spread, with long tails bent. As far as they
/// can, the scales of two sets are in one proportion. `shared` says which columns are constant throughout.
[[nodiscard]] std::vector<Stage> fit_stages(const Encoding& shared, std::span<const MatrixView> sets);

/// Centres each set, but keeps one scale of at least `sigma` for all of them and all columns, as isotropic noise needs.
[[nodiscard]] std::vector<Stage> centre_stages(const Encoding& shared, std::span<const MatrixView> sets, double sigma);

}  // namespace rectiflow
