#pragma once

#include <cstddef>
#include <span>

#include "core/aligned.hpp"
#include "paths/exact_field_table.hpp"

namespace rectiflow {

struct TileRange {
  std::size_t first;
  std::size_t end;
};

/// Fills a row of `sums`, laid out as `SoftmaxSums`, for each of up to `kPanelWidth` queries.
/// The rows may stop short of the products.
void sum_posterior(const StatisticsTable& table, TileRange tiles, std::span<const TableQuery> queries,
                   Rows<double> sums, AlignedVector<float>& scratch);

/// Writes the logits of one tile, in f64, to their columns of `logits`, which is shaped (queries, table rows).
void tile_logits(const StatisticsTable& table, std::size_t tile, std::span<const TableQuery> queries,
                 Rows<double> logits);

}  // namespace rectiflow
