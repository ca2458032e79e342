#include "report/projection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow::report {
namespace {

std::vector<Axis> axes_of(const Schema& schema, std::span<const std::size_t> columns, const Encoding& units) {
  std::vector<Axis> axes;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (units.scale[j] == 0) continue;
    const std::string name = schema.names.empty() ? fmt::format("column {}", columns[j] + 1) : schema.names[columns[j]];
    const double bend = units.bend_of(j);
    axes.push_back(bend == 0 ? Axis{.label = name, .offset = units.offset[j], .scale = units.scale[j]}
                             : Axis{.label = fmt::format("asinh(({} {:+.3g}) / {:.3g})", name, -units.offset[j],
                                                         units.scale[j] / bend),
                                    .scale = bend});
  }
  return axes;
}

void add_multiple(std::span<double> sum, double weight, std::span<const double> term) {
  for (std::size_t j = 0; j < sum.size(); ++j) sum[j] += weight * term[j];
}

Matrix centred(Rows<const double> rows) {
  std::vector<double> mean(rows.cols());
  for (std::size_t i = 0; i < rows.rows(); ++i) add_multiple(mean, 1.0 / rows.rows(), rows.row(i));
  Matrix result(rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) add_multiple(result.row(i), -1, mean);
  return result;
}

/// Fills row `k` of `directions` by power iteration, which needs no matrix of columns by columns. Gives the sum of
/// squares along it.
double find_component(const Matrix& rows, double total, Matrix& directions, std::size_t k) {
  const std::span<double> direction = directions.row(k);
  for (std::size_t j = 0; j < direction.size(); ++j) direction[j] = RandomStream(k, "component").normal(j);
  double squares = 0;
  for (std::size_t round = 0; round < 40; ++round) {
    // A little of the old direction stays, so one survives even where the rows have no spread left.
    std::vector<double> next(direction.size());
    add_multiple(next, 1e-6 * total, direction);
    squares = 0;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      const double along = dot_product(rows.row(i), direction);
      add_multiple(next, along, rows.row(i));
      squares += along * along;
    }
    if (k > 0) add_multiple(next, -dot_product(next, directions.row(0)), directions.row(0));
    const double length = std::sqrt(dot_product(next, next));
    std::transform(next.begin(), next.end(), direction.begin(), [&](double value) { return value / length; });
  }
  return squares;
}

}  // namespace

std::vector<Axis> modelled_axes(const Schema& schema) { return axes_of(schema, schema.modelled(), schema.points); }

std::vector<Axis> given_axes(const Schema& schema) { return axes_of(schema, schema.given, schema.given_encoding); }

Projection::Projection(Rows<const double> rows, std::vector<Axis> columns)
    : directions_(std::min<std::size_t>(rows.cols(), 2), rows.cols()), axes_(std::move(columns)) {
  axes_.resize(directions_.rows());
  if (!reduces()) {
    for (std::size_t k = 0; k < dimension(); ++k) directions_(k, k) = 1;
    return;
  }
  constexpr std::size_t kMostRows = 2000;
  const Matrix spread = centred(rows.slice(0, std::min(rows.rows(), kMostRows)));
  const double total = std::max(dot_product(spread.flat(), spread.flat()), 1e-30);
  for (std::size_t k = 0; k < dimension(); ++k) {
    const double share = find_component(spread, total, directions_, k) / total;
    axes_[k] = {fmt::format("component {} ({:.0f}% of variance)", k + 1, 100 * share)};
  }
}

Matrix Projection::operator()(Rows<const double> rows) const {
  Matrix projected(rows.rows(), dimension());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    for (std::size_t k = 0; k < dimension(); ++k) projected(i, k) = dot_product(rows.row(i), directions_.row(k));
  }
  return projected;
}

std::vector<Axis> Projection::axes_around(std::span<const Matrix> sets, double tail) const {
  std::vector<Axis> axes = axes_;
  double length = 1e-3;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    axes[k].from = axes[k].to = NAN;
    for (const Matrix& set : sets) {
      std::vector<double> values(set.rows());
      for (std::size_t i = 0; i < set.rows(); ++i) values[i] = set(i, k);
      std::sort(values.begin(), values.end());
      const auto outliers = static_cast<std::size_t>(tail * values.size());
      axes[k].from = std::fmin(axes[k].from, values[outliers]);
      axes[k].to = std::fmax(axes[k].to, values[values.size() - 1 - outliers]);
    }
    length = std::max(length, 1.14 * (axes[k].to - axes[k].from));
  }
  for (Axis& axis : axes) {
    axis.from = (axis.from + axis.to - length) / 2;
    axis.to = axis.from + length;
  }
  return axes;
}

}  // namespace rectiflow::report
