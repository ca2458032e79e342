#pragma once

#include "model/populations.hpp"

namespace rectiflow {

/// A network resolves about a hundredth of a standard deviation. Where the rows of `sets`, in the order that the flow
/// passes them, are much finer than that deviation, this bends long tails and gives each set its own units. What is
/// left gets a note.
void resolve_detail(Model& model, std::span<const MatrixView> sets, bool one_scale, const Monitor& monitor);

/// With room for the noise and for tails that the rows happen to lack. It is rounded, so that it gives away no row.
[[nodiscard]] double reach_of(const GaussianPath& path, const Populations& all);

}  // namespace rectiflow
