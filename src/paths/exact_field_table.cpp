#include "paths/exact_field_table.hpp"

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {
namespace {

constexpr std::array<std::string_view, 2> kEndNames = {"the data", "the source"};

/// Stores one row from its raw `ends`. Gives false if a number is not finite or its square is too large.
template <class Stored>
bool store_row(StatisticsTable& table, std::size_t row, Rows<double> ends, Rows<Stored> statistics) {
  constexpr double kLargestSquare = std::is_same_v<Stored, float> ? 1e30 : 1e300;
  const auto coordinates = ends.flat();
  Stored* out = &statistics(row, 0);
  for (std::size_t k = 0; k < coordinates.size(); ++k) out[k] = static_cast<Stored>(coordinates[k] - table.centre[k]);
  std::copy_n(out, coordinates.size(), coordinates.begin());
  for (std::size_t left = 0; left < table.ends; ++left) {
    for (std::size_t right = left; right < table.ends; ++right) {
      const double product = dot_product(ends.row(left), ends.row(right));
      if (!(std::abs(product) < kLargestSquare)) return false;
      table.products(row, left + right) = product;
      out[coordinates.size() + left + right] = static_cast<Stored>(product);
    }
    float& reach = table.reach[row / StatisticsTable::kTileRows][left];
    reach = std::max(reach, std::sqrt(static_cast<float>(table.products(row, 2 * left))));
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
  products = Matrix(rows, 2 * ends - 1);
  reach.resize(divide_up(rows, kTileRows));
  if (precision == FieldPrecision::f32) {
    narrow = narrow_storage.reshape(rows, width());
  } else {
    wide = wide_storage.reshape(rows, width());
  }
  constexpr std::size_t kTaskRows = 16 * kTileRows;
  team.each_task(divide_up(rows, kTaskRows), [&](std::size_t task, std::size_t /*lane*/) {
    Matrix raw(ends, dimension);
    for (std::size_t row = task * kTaskRows; row < std::min(rows, (task + 1) * kTaskRows); ++row) {
      for (std::size_t end = 0; end < ends; ++end) end_rows[end].read(row, raw.slice(end, 1));
      if (is_narrow() ? store_row(*this, row, raw, narrow) : store_row(*this, row, raw, wide)) continue;
      for (std::size_t end = 0; end < ends; ++end) require_finite(end_rows[end], kEndNames[end]);
      fail("the rows lie so far apart that their squares overflow.\n  Rescale them{}.",
           is_narrow() ? ", or use f64" : "");
    }
  });
  largest_square = *std::max_element(products.flat().begin(), products.flat().end());
}

}  // namespace rectiflow
