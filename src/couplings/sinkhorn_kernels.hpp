#pragma once

#include <span>

// Passes over one row of the Gibbs kernel. Lengths are multiples of the panel width.
namespace rectiflow {

/// out = 2^(sharpness (potentials - costs)), scaled to a largest entry of 1. No entry is 0 or subnormal.
void gibbs_row(const float* costs, std::span<const float> potentials, float sharpness, float* out);

/// Adds `weight` times `finished` to `sums` and gives the dot product of `next` with `scalings`.
/// One loop over two rows keeps the reads from memory going while the row in cache is added.
[[nodiscard]] float add_row_and_dot_next(const float* finished, float weight, float* sums, const float* next,
                                         std::span<const float> scalings);

}  // namespace rectiflow
