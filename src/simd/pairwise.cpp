#include "simd/pairwise.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace rectiflow {

void Panels::assign(Rows<const float> points) {
  points_ = points.rows();
  dimension_ = points.cols();
  values_.assign(size() * dimension_ * kPanelWidth, 0);
  for (std::size_t i = 0; i < points_; ++i) {
    float* lane = values_.data() + i / kPanelWidth * dimension_ * kPanelWidth + i % kPanelWidth;
    for (std::size_t k = 0; k < dimension_; ++k) lane[k * kPanelWidth] = points(i, k);
  }
}

std::vector<double> central_point(MatrixView points) {
  constexpr std::size_t kSampleRows = 31;
  Matrix sample(std::min(points.rows(), kSampleRows), points.cols());
  for (std::size_t i = 0; i < sample.rows(); ++i) points.read(i * points.rows() / sample.rows(), sample.slice(i, 1));
  std::vector<double> centre(points.cols());
  std::vector<double> column(sample.rows());
  const auto middle = column.begin() + std::ssize(column) / 2;
  for (std::size_t k = 0; k < centre.size(); ++k) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = std::isfinite(sample(i, k)) ? sample(i, k) : 0;
    std::nth_element(column.begin(), middle, column.end());
    centre[k] = *middle;
  }
  return centre;
}

void require_comparable(MatrixView first, std::string_view first_name, MatrixView second, std::string_view second_name,
                        std::size_t most_rows) {
  for (const auto& [set, name] : {std::pair{first, first_name}, std::pair{second, second_name}}) {
    if (set.rows() == 0 || set.cols() == 0) fail("{}: there are no points.\n  Give at least one row and column.", name);
    if (set.rows() > most_rows) {
      fail("{}: {} rows are more than the limit of {}.\n  Use a random subset, or work in batches.", name, set.rows(),
           most_rows);
    }
  }
  if (first.cols() != second.cols()) {
    fail("{} has {} columns and {} has {}.\n  Give both the same columns.", first_name, first.cols(), second_name,
         second.cols());
  }
}

}  // namespace rectiflow
