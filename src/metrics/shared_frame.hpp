#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/blocks.hpp"
#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// One origin and one unit of length for two sets, in which no offset costs digits and no square overflows.
class SharedFrame {
 public:
  /// Refuses sets that cannot be compared.
  SharedFrame(MatrixView first, MatrixView second, std::size_t most_rows, std::string_view first_name = "the first set",
              std::string_view second_name = "the second set");

  /// A power of two, so that dividing by it is exact.
  [[nodiscard]] double unit() const { return unit_; }

  template <class T>
  [[nodiscard]] Dense<T> place(MatrixView points) const {
    Dense<T> placed(points.rows(), points.cols());
    for_each_block(points, [&](std::size_t first, Rows<const double> block) {
      for (std::size_t i = 0; i < block.rows(); ++i) {
        for (std::size_t k = 0; k < block.cols(); ++k) {
          placed(first + i, k) = static_cast<T>((block(i, k) - origin_[k]) / unit_);
        }
      }
    });
    return placed;
  }

 private:
  std::vector<double> origin_;
  double unit_ = 1;
};

}  // namespace rectiflow
