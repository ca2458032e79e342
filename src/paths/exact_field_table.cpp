#include "paths/exact_field_table.hpp"

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "core/ranks.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {
namespace {

constexpr std::array<std::string_view, 2> kEndNames = {"the data", "the source"};

/// Stores the rows of one tile from their raw `ends`, and leaves those as they were stored. Gives false if a number is
/// not finite or its square is too large.
template <class Stored>
bool store_tile(StatisticsTable& table, std::size_t tile, std::span<const Rows<double>> ends, Rows<Stored> statistics) {
  constexpr double kLargestSquare = std::is_same_v<Stored, float> ? 1e30 : 1e300;
  const std::size_t first = tile * StatisticsTable::kTileRows;
  const std::size_t count = ends[0].rows();
  const std::size_t dimension = table.dimension;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    const Rows<double> raw = ends[end];
    const double* centre = &table.centre[end * dimension];
    for (std::size_t i = 0; i < count; ++i) {
      Stored* out = &statistics(first + i, end * dimension);
      for (std::size_t k = 0; k < dimension; ++k) raw(i, k) = out[k] = static_cast<Stored>(raw(i, k) - centre[k]);
    }
  }
  for (std::size_t left = 0; left < ends.size(); ++left) {
    for (std::size_t right = left; right < ends.size(); ++right) {
      double largest = 0;
      for (std::size_t i = 0; i < count; ++i) {
        const double product = dot_product(ends[left].row(i), ends[right].row(i));
        if (!(std::abs(product) < kLargestSquare)) return false;
        table.products(first + i, left + right) = product;
        statistics(first + i, ends.size() * dimension + left + right) = static_cast<Stored>(product);
        largest = std::max(largest, product);
      }
      if (left == right) table.reach[tile][left] = std::sqrt(static_cast<float>(largest));
    }
  }
  return true;
}

}  // namespace

StatisticsTable::StatisticsTable(std::span<const MatrixView> end_rows, FieldPrecision precision, Team& team)
    : rows(end_rows[0].rows()), dimension(end_rows[0].cols()), ends(end_rows.size()) {
  if (rows == 0 || dimension == 0) fail("the data has no points.\n  Give at least one row and column.");
  for (const MatrixView& end : end_rows) {
    if (end.rows() != rows || end.cols() != dimension) {
      fail("listed pairs: the source is {} by {} and the data {} by {}.\n  Give both one shape.", end.rows(),
           end.cols(), rows, dimension);
    }
    const std::vector<double> middle = central_point(end);
    centre.insert(centre.end(), middle.begin(), middle.end());
  }
  products = product_storage.reshape(rows, 2 * ends - 1);
  reach.resize(divide_up(rows, kTileRows));
  if (precision == FieldPrecision::f32) {
    narrow = narrow_storage.reshape(rows, width());
  } else {
    wide = wide_storage.reshape(rows, width());
  }
  std::vector<double> largest(team.size());
  team.each_lane([&](std::size_t lane) {
    const auto [first_tile, own_tiles] = RowRange{0, tiles()}.part(lane, team.size());
    Matrix buffer(own_tiles > 0 ? ends * kTileRows : 0, dimension);
    std::vector<Rows<double>> raw(ends);
    for (std::size_t tile = first_tile; tile < first_tile + own_tiles; ++tile) {
      const std::size_t first = tile * kTileRows;
      const std::size_t count = std::min(kTileRows, rows - first);
      for (std::size_t end = 0; end < ends; ++end) {
        raw[end] = buffer.slice(end * kTileRows, count);
        end_rows[end].read(first, raw[end]);
      }
      if (is_narrow() ? store_tile(*this, tile, raw, narrow) : store_tile(*this, tile, raw, wide)) {
        const std::span<const double> stored = products.slice(first, count).flat();
        largest[lane] = std::max(largest[lane], *std::max_element(stored.begin(), stored.end()));
        continue;
      }
      for (std::size_t end = 0; end < ends; ++end) require_finite(end_rows[end], kEndNames[end]);
      fail("the rows lie so far apart that their squares overflow.\n  Rescale them{}.",
           is_narrow() ? ", or use f64" : "");
    }
  });
  largest_square = *std::max_element(largest.begin(), largest.end());
}

}  // namespace rectiflow
