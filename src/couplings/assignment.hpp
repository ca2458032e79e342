#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/aligned.hpp"
#include "couplings/assignment_kernels.hpp"
#include "couplings/cost_matrix.hpp"
#include "couplings/stopper.hpp"

namespace rectiflow {

/// The linear assignment problem. An auction in f32 finds good prices quickly, and shortest augmenting paths in f64
/// then make the result exact, so the auction affects only speed.
class Assignment {
 public:
  explicit Assignment(Stopper stopper = Stopper()) : stopper_(std::move(stopper)) {}

  /// Gives each row a column of its own at the least total cost. Only the last `optional` columns may go unused.
  std::span<const std::uint32_t> solve(const CostMatrix& costs, std::size_t optional);

 private:
  static constexpr std::uint32_t kNobody = UINT32_MAX;

  /// Filler rows, which all have the same costs, take the unused columns and make the problem square.
  [[nodiscard]] const float* costs_of(std::size_t row) const {
    return row < costs_->rows() ? costs_->row(row) : filler_.data();
  }
  void match(std::uint32_t row, std::uint32_t column);
  void release(std::uint32_t row);
  void run_auction();
  void lower_all_bids();
  [[nodiscard]] std::size_t count_real_moves() const;
  void bid_until_settled(float step);
  void bid(std::uint32_t row, BestOffer offer, float step);
  void keep_tight_pairs();
  void augment(std::uint32_t free_row);

  Stopper stopper_;
  const CostMatrix* costs_ = nullptr;
  AlignedVector<float> filler_;
  std::vector<std::uint32_t> column_of_;
  std::vector<std::uint32_t> row_of_;

  AlignedVector<float> bids_;
  std::vector<std::uint32_t> earlier_column_of_;
  std::vector<std::uint32_t> earlier_row_of_;
  std::vector<std::uint32_t> bidders_;
  std::vector<std::uint32_t> outbid_;

  struct Reached {
    std::uint32_t column;
    double distance;
    double price;
  };
  AlignedVector<double> prices_;
  std::vector<double> least_totals_;
  AlignedVector<double> distances_;
  AlignedVector<std::int64_t> came_from_;
  std::vector<Reached> reached_;
};

}  // namespace rectiflow
