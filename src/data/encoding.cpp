#include "data/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/blocks.hpp"
#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// Calls `visit(column, value)` with every value of every set.
template <class Visit>
void for_each_value(std::span<const MatrixView> sets, Visit&& visit) {
  for (const MatrixView& set : sets) {
    for_each_block(set, [&](std::size_t /*first*/, Rows<const double> block) {
      for (std::size_t i = 0; i < block.rows(); ++i) {
        for (std::size_t j = 0; j < block.cols(); ++j) visit(j, block(i, j));
      }
    });
  }
}

std::size_t pooled_rows(std::span<const MatrixView> sets) {
  std::size_t rows = 0;
  for (const MatrixView& set : sets) {
    if (set.cols() != sets[0].cols()) {
      fail("one data set has {} columns and another has {}.\n  Give them the same columns.", sets[0].cols(),
           set.cols());
    }
    require_finite(set, "the data");
    rows += set.rows();
  }
  if (rows == 0) fail("the data has no rows.\n  Give at least one.");
  return rows;
}

template <class T>
void encode_values(const Encoding& encoding, std::span<const double> row, T* next) {
  for (std::size_t j = 0; j < row.size(); ++j) {
    if (encoding.scale[j] == 0) continue;
    const double straight = (row[j] - encoding.offset[j]) / encoding.scale[j];
    const double bend = encoding.bend_of(j);
    *next++ = static_cast<T>(bend == 0 ? straight : std::asinh(bend * straight) / bend);
  }
}

double straightened(double z, double bend) {
  if (bend == 0) return z;
  const double straight = std::sinh(bend * z) / bend;
  if (std::isinf(straight)) {
    fail<Error>(
        "a result lies too far out in its column's tail to be written.\n  Check that the rows to start from are in "
        "range.");
  }
  return straight;
}

void require_encoded_shapes(const Encoding& encoding, Rows<const double> user, Rows<const double> model) {
  if (user.cols() != encoding.columns()) {
    fail("the data has {} columns, but the model was trained on {}.\n  Give it the same columns.", user.cols(),
         encoding.columns());
  }
  if (model.rows() != user.rows() || model.cols() != encoding.dimension()) {
    fail<Error>("{} rows take {} x {} values in model space, not {} x {}.", user.rows(), user.rows(),
                encoding.dimension(), model.rows(), model.cols());
  }
}

}  // namespace

std::size_t Encoding::dimension() const {
  return scale.size() - static_cast<std::size_t>(std::count(scale.begin(), scale.end(), 0.0));
}

void Encoding::share_scale() {
  const auto root_count = std::sqrt(static_cast<double>(dimension()));
  double shared = 0;
  for (const double own : scale) shared = std::hypot(shared, own / root_count);
  for (double& own : scale) own = own > 0 ? shared : 0;
}

void Encoding::encode(Rows<const double> in, Rows<double> out) const {
  require_encoded_shapes(*this, in, out);
  for (std::size_t i = 0; i < in.rows(); ++i) encode_values(*this, in.row(i), out.row(i).data());
}

void Encoding::encode_row(std::span<const double> in, std::span<float> out) const {
  encode_values(*this, in, out.data());
}

void Encoding::decode(Rows<const double> in, Rows<double> out) const {
  require_encoded_shapes(*this, out, in);
  const double* next = in.data();
  for (std::size_t i = 0; i < out.rows(); ++i) {
    for (std::size_t j = 0; j < out.cols(); ++j)
      out(i, j) = scale[j] != 0 ? offset[j] + scale[j] * straightened(*next++, bend_of(j)) : offset[j];
  }
}

Dense<float> Encoding::encode_all(MatrixView values) const {
  Dense<float> result(values.rows(), dimension());
  Matrix encoded;
  for_each_block(values, [&](std::size_t first, Rows<const double> block) {
    if (encoded.rows() != block.rows()) encoded = Matrix(block.rows(), result.cols());
    encode(block, encoded);
    std::transform(encoded.flat().begin(), encoded.flat().end(), result.row(first).begin(),
                   [](double value) { return static_cast<float>(value); });
  });
  return result;
}

void Encoding::restore_proportions(Rows<float> rows, double unit) const {
  constexpr double kFarthest = 1e15;
  float* next = rows.data();
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    for (std::size_t j = 0; j < columns(); ++j) {
      if (scale[j] == 0) continue;
      *next = static_cast<float>(std::clamp(scale[j] / unit * straightened(*next, bend_of(j)), -kFarthest, kFarthest));
      ++next;
    }
  }
}

double Encoding::log_stretch(std::span<const double> z) const {
  const double* next = z.data();
  double sum = 0;
  for (std::size_t j = 0; j < columns(); ++j) {
    if (scale[j] == 0) continue;
    const double angle = std::abs(bend_of(j) * *next++);
    // The logarithm of a cosh, which cannot overflow in this form.
    sum += std::log(scale[j]) + (angle == 0 ? 0 : angle + std::log1p(std::expm1(-2 * angle) / 2));
  }
  return sum;
}

bool Encoding::f32_suffices() const {
  using F32 = std::numeric_limits<float>;
  constexpr double kResolution = 1e-5;
  // In units of the scale: where the bulk of a column ends, and where its farthest outlier could lie.
  constexpr double kBulk = 4;
  constexpr double kOutlier = 1e6;
  if (!bend.empty()) return false;
  for (std::size_t j = 0; j < columns(); ++j) {
    const double centre = std::abs(offset[j]);
    if (centre + kOutlier * scale[j] > F32::max()) return false;
    const double rounding = std::max<double>((centre + kBulk * scale[j]) * F32::epsilon() / 2, F32::min());
    if (scale[j] == 0 ? static_cast<float>(centre) != centre : rounding > kResolution * scale[j]) return false;
  }
  return true;
}

Encoding fit_encoding(std::span<const MatrixView> sets, bool shared_scale) {
  const auto rows = static_cast<double>(pooled_rows(sets));
  const std::size_t cols = sets[0].cols();
  std::vector<double> low(cols, HUGE_VAL);
  std::vector<double> high(cols, -HUGE_VAL);
  for_each_value(sets, [&](std::size_t j, double value) {
    low[j] = std::min(low[j], value);
    high[j] = std::max(high[j], value);
  });

  // Moments are taken with each column mapped onto [0, 1], so that no offset cancels and no square leaves the range.
  std::vector<double> range(cols);
  for (std::size_t j = 0; j < cols; ++j) {
    range[j] = high[j] > low[j] ? high[j] - low[j] : 1;
    if (std::isinf(range[j])) {
      fail("column {}: the range from {} to {} overflows double precision.\n  Rescale the column.", j + 1, low[j],
           high[j]);
    }
  }
  const auto unit = [&](std::size_t j, double value) { return (value - low[j]) / range[j]; };
  std::vector<double> mean(cols);
  for_each_value(sets, [&](std::size_t j, double value) { mean[j] += unit(j, value); });
  for (double& sum : mean) sum /= rows;
  std::vector<double> squares(cols);
  for_each_value(sets, [&](std::size_t j, double value) { squares[j] += std::pow(unit(j, value) - mean[j], 2); });

  Encoding encoding{.offset = low, .scale = std::vector<double>(cols)};
  for (std::size_t j = 0; j < cols; ++j) {
    if (high[j] == low[j]) continue;
    encoding.offset[j] += range[j] * mean[j];
    encoding.scale[j] = std::max(range[j] * std::sqrt(squares[j] / rows), std::numeric_limits<double>::min());
  }
  if (shared_scale) encoding.share_scale();
  return encoding;
}

Encoding blend(const Encoding& from, const Encoding& to, double share) {
  Encoding between = to;
  if (!from.bend.empty()) between.bend.resize(to.columns());
  for (std::size_t j = 0; j < to.columns(); ++j) {
    between.offset[j] = std::lerp(from.offset[j], to.offset[j], share);
    between.scale[j] = std::lerp(from.scale[j], to.scale[j], share);
    if (!between.bend.empty()) between.bend[j] = std::lerp(from.bend_of(j), to.bend_of(j), share);
  }
  return between;
}

std::vector<SqueezedColumn> squeezed_columns(const Encoding& encoding, std::span<const MatrixView> sets, double bulks) {
  const std::size_t per_set = divide_up(256, sets.size());
  Matrix sample(per_set * sets.size(), encoding.columns());
  std::size_t filled = 0;
  for (const MatrixView& set : sets) {
    const std::size_t count = std::min(set.rows(), per_set);
    for (std::size_t i = 0; i < count; ++i) set.read(i * set.rows() / count, sample.slice(filled++, 1));
  }
  std::vector<SqueezedColumn> squeezed;
  std::vector<double> values(filled);
  const auto ranked = [&](std::size_t rank) {
    const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank);
    std::nth_element(values.begin(), place, values.end());
    return *place;
  };
  for (std::size_t j = 0; j < sample.cols(); ++j) {
    for (std::size_t i = 0; i < filled; ++i) values[i] = sample(i, j);
    const double low = ranked(filled / 10);
    const double high = ranked(filled - 1 - filled / 10);
    const double median = ranked(filled / 2);
    const double side = std::min(median - low, high - median);
    // Few rows are lopsided by chance, and so are two narrow modes with the median in one of them.
    constexpr std::size_t kRowsForASide = 64;
    const double bulk = std::max(2 * side, (filled < kRowsForASide ? 1 : 0.3) * (high - low));
    if (bulk > 0 && encoding.scale[j] > bulks * bulk) squeezed.push_back({j, median, high - low, side});
  }
  return squeezed;
}

Encoding bend_tails(Encoding encoding, std::span<const MatrixView> sets) {
  // z is asinh((x - median) / knee) over its root mean square. The knee is two thirds of a normal bulk's deviation,
  // and less for a lopsided one.
  std::vector<double> knees(encoding.columns());
  for (const auto& [column, median, span, side] : squeezed_columns(encoding, sets, 2)) {
    constexpr double kWidestRange = 1e300;
    knees[column] = std::max({side / 2, span / 40, encoding.scale[column] / kWidestRange});
    encoding.offset[column] = median;
    encoding.bend.resize(knees.size());
  }
  if (encoding.bend.empty()) return encoding;
  for_each_value(sets, [&](std::size_t j, double value) {
    if (knees[j] > 0) encoding.bend[j] += std::pow(std::asinh((value - encoding.offset[j]) / knees[j]), 2);
  });
  double rows = 0;
  for (const MatrixView& set : sets) rows += set.rows();
  for (std::size_t j = 0; j < knees.size(); ++j) {
    encoding.bend[j] = std::sqrt(encoding.bend[j] / rows);
    if (knees[j] > 0) encoding.scale[j] = knees[j] * encoding.bend[j];
  }
  return encoding;
}

}  // namespace rectiflow
