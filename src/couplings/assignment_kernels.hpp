#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Scans of one row of costs. Lengths are multiples of the panel width, and a total is a cost plus a price.
namespace rectiflow {

struct BestOffer {
  std::uint32_t column;
  /// The least total of any other column.
  float runner_up;
};

/// Several rows at once, so that one row's scan overlaps the slow reduction of the row before.
void best_offers(std::span<const float* const> rows, std::span<const float> prices, BestOffer* offers);

/// Gives the least total, and raises each of `floors` to the price below which this row would prefer that column.
double least_total(const float* costs, std::span<const float> prices, double* floors);

/// One step of Dijkstra's search: shortens `distances` to `offset` plus the totals of `row` where that is less,
/// notes `row` there, and gives the nearest column.
[[nodiscard]] std::uint32_t relax_distances(const float* costs, std::span<const double> prices, double offset,
                                            std::int64_t row, double* distances, std::int64_t* came_from);

}  // namespace rectiflow
