#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/matrix_buffer.hpp"
#include "core/team.hpp"
#include "rectiflow/matrix.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {

enum class GroundCost : std::uint8_t { squared_distance, distance };

/// The f32 costs between two sets of points, in units that put a typical cost near 1.
class CostMatrix {
 public:
  /// Rows are shared among threads in blocks of this height, whatever the number of threads.
  static constexpr std::size_t kBlockRows = 128;

  /// The columns are `copies` runs of the targets. The points must be centred.
  void assign(Rows<const double> source, Rows<const double> target, std::size_t copies, GroundCost cost);
  /// Computes and keeps every row, unless that is done already.
  void store(Team& team);
  /// As many rows from `first` on as `spare` holds. They are computed there if they are not stored.
  Rows<const float> band(std::size_t first, Rows<float> spare) const;

  [[nodiscard]] std::size_t rows() const { return rounded_source_.rows(); }
  [[nodiscard]] std::size_t dimension() const { return rounded_source_.cols(); }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  /// The columns, rounded up to whole panels. The padding holds infinity.
  [[nodiscard]] std::size_t stride() const { return panels_.size() * kPanelWidth; }
  /// Once they are stored.
  [[nodiscard]] const float* row(std::size_t i) const { return values_.row(i).data(); }
  /// The length that a cost of 1 stands for.
  [[nodiscard]] double unit() const { return unit_; }
  /// No squared distance exceeds this.
  [[nodiscard]] double squared_diameter() const { return squared_diameter_; }

  [[nodiscard]] std::size_t blocks() const { return divide_up(rows(), kBlockRows); }
  /// Calls `work(block, first_row, end_row)` for each block. A lane gets the same blocks every time, so a pass
  /// `backwards` starts on those that the pass before has left in its cache.
  template <class Work>
  void each_block(Team& team, const Work& work, bool backwards = false) const {
    if (blocks() == 1) return work(0, 0, rows());
    team.each_lane([&](std::size_t lane) {
      const std::size_t first = blocks() * lane / team.size();
      const std::size_t end = blocks() * (lane + 1) / team.size();
      for (std::size_t k = first; k < end; ++k) {
        const std::size_t block = backwards ? first + end - 1 - k : k;
        work(block, block * kBlockRows, std::min(rows(), (block + 1) * kBlockRows));
      }
    });
  }

 private:
  MatrixBuffer<float> source_;
  MatrixBuffer<float> target_;
  Rows<float> rounded_source_;
  Panels panels_;
  GroundCost cost_ = GroundCost::squared_distance;
  bool stored_ = false;
  MatrixBuffer<float> storage_;
  Rows<float> values_;
  std::size_t cols_ = 0;
  double unit_ = 1;
  double squared_diameter_ = 0;
};

}  // namespace rectiflow
