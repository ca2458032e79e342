#pragma once

#include <cstddef>
#include <span>

#include "rectiflow/matrix.hpp"

// Passes over the Gibbs kernel, whose rows are multiples of the panel width long, and over its column scalings.
namespace rectiflow {

/// out = 2^(sharpness (potentials - costs)), scaled to a largest entry of 1. No entry is 0 or subnormal.
/// `out` may be `costs`.
void gibbs_row(const float* costs, std::span<const float> potentials, float sharpness, float* out);

/// Finds the `weights` that make each row's dot product with `scalings` 1, and adds the weighted rows to `sums`.
void add_normalised_rows(Rows<const float> rows, const float* scalings, float* weights, float* sums);

/// A column's mass is `sums * scalings / share`, and should be 1. Writes mass - 1 to `excess`, and to `scales` what
/// turns that into log(mass). Gives the mean size of the excess.
[[nodiscard]] float weigh_columns(const float* sums, const float* scalings, float share, std::span<float> excess,
                                  float* scales);

/// Adds `move` to `logs`, centres their range on zero, and gives half its width. `scalings` become their exponentials.
[[nodiscard]] float move_scalings(std::span<const float> move, float* logs, float* scalings);

/// The column at which the running sum of entries times scalings passes `mass`. What rounding leaves over goes to the
/// last column that holds more than `negligible`. `scalings` is followed by zeros up to a whole panel.
[[nodiscard]] std::size_t column_at(const float* entries, std::span<const float> scalings, double mass,
                                    double negligible);

}  // namespace rectiflow
