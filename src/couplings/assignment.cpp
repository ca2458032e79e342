#include "couplings/assignment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace rectiflow {

std::span<const std::uint32_t> Assignment::solve(const CostMatrix& costs, std::size_t optional) {
  costs_ = &costs;
  const std::size_t size = costs.cols();
  filler_.assign(costs.stride(), HUGE_VALF);
  std::fill_n(filler_.data() + size - optional, optional, 0.0F);
  column_of_.assign(size, kNobody);
  row_of_.assign(size, kNobody);
  bids_.assign(costs.stride(), 0);
  outbid_.reserve(size);
  reached_.reserve(size);
  run_auction();
  keep_tight_pairs();
  for (std::uint32_t row = 0; row < size; ++row) {
    if (column_of_[row] == kNobody) augment(row);
  }
  return {column_of_.data(), costs.rows()};
}

void Assignment::match(std::uint32_t row, std::uint32_t column) {
  column_of_[row] = column;
  row_of_[column] = row;
}

void Assignment::release(std::uint32_t row) {
  if (column_of_[row] != kNobody) row_of_[column_of_[row]] = kNobody;
  column_of_[row] = kNobody;
}

/// Large steps settle the prices of whole regions, and smaller ones the detail.
void Assignment::run_auction() {
  constexpr float kShrink = 4;
  constexpr float kLeastStep = 1e-14F;
  const std::size_t size = column_of_.size();
  for (auto step = static_cast<float>(costs_->squared_diameter() / 100); step > kLeastStep; step /= kShrink) {
    earlier_column_of_ = column_of_;
    earlier_row_of_ = row_of_;
    lower_all_bids();
    bid_until_settled(step);
    // A step near 1 / size is fine enough, unless outliers or far clusters have set the unit.
    if (step * size < 1 && 2 * count_real_moves() <= size) break;
  }
}

/// Prices have risen together. Taking a typical one off them all frees digits for a smaller step.
void Assignment::lower_all_bids() {
  std::array<float, 9> sample;
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = bids_[i * column_of_.size() / sample.size()];
  std::sort(sample.begin(), sample.end());
  for (float& price : bids_) price -= sample[sample.size() / 2];
}

/// The rows that changed column at the latest step, but not between duplicates, which trade places at any step.
std::size_t Assignment::count_real_moves() const {
  std::size_t moves = 0;
  for (std::size_t row = 0; row < column_of_.size(); ++row) {
    const std::uint32_t column = column_of_[row];
    if (column == kNobody) continue;
    const auto costs_the_same = [&](std::size_t other_row, std::size_t other_column) {
      return std::max(other_row, other_column) != kNobody && costs_of(other_row)[other_column] == costs_of(row)[column];
    };
    if (!costs_the_same(row, earlier_column_of_[row]) && !costs_the_same(earlier_row_of_[column], column)) ++moves;
  }
  return moves;
}

/// Leaves all but a few rows within `step` of their best offers. The last few would take the most bids.
void Assignment::bid_until_settled(float step) {
  constexpr std::size_t kStragglers = 4;
  constexpr std::size_t kMostBidsPerRow = 300;
  constexpr std::size_t kBatch = 8;
  bidders_.resize(column_of_.size());
  std::iota(bidders_.begin(), bidders_.end(), 0);
  std::array<const float*, kBatch> rows;
  std::array<BestOffer, kBatch> offers;
  for (std::size_t bids = 0; bidders_.size() > kStragglers && bids < kMostBidsPerRow * column_of_.size();) {
    bids += bidders_.size();
    stopper_.count(bidders_.size() * bids_.size());
    outbid_.clear();
    for (std::size_t first = 0; first < bidders_.size(); first += kBatch) {
      const std::size_t count = std::min(kBatch, bidders_.size() - first);
      for (std::size_t i = 0; i < count; ++i) rows[i] = costs_of(bidders_[first + i]);
      best_offers({rows.data(), count}, bids_, offers.data());
      for (std::size_t i = 0; i < count; ++i) bid(bidders_[first + i], offers[i], step);
    }
    bidders_.swap(outbid_);
  }
}

/// Prices may have risen since `offer` was found.
void Assignment::bid(std::uint32_t row, BestOffer offer, float step) {
  const float* costs = costs_of(row);
  const auto total = [&](std::uint32_t column) { return costs[column] + bids_[column]; };
  if (total(offer.column) > offer.runner_up) best_offers({&costs, 1}, bids_, &offer);
  // A smaller rise would be lost to rounding.
  step = std::max(step, 0x1p-22F * (costs[offer.column] + std::abs(bids_[offer.column])));
  if (column_of_[row] != kNobody && total(column_of_[row]) <= total(offer.column) + step) return;
  release(row);
  bids_[offer.column] += std::max(offer.runner_up - total(offer.column), step);
  if (const std::uint32_t loser = row_of_[offer.column]; loser != kNobody) {
    column_of_[loser] = kNobody;
    outbid_.push_back(loser);
  }
  match(row, offer.column);
}

/// Lowers each price until some row is indifferent to it, and keeps only the pairs that are then a best offer.
void Assignment::keep_tight_pairs() {
  const std::size_t size = column_of_.size();
  prices_.assign(bids_.size(), -HUGE_VAL);
  least_totals_.resize(size);
  for (std::size_t row = 0; row < size; ++row) least_totals_[row] = least_total(costs_of(row), bids_, prices_.data());
  std::fill(prices_.data() + size, prices_.data() + prices_.size(), 0.0);
  for (std::uint32_t row = 0; row < size; ++row) {
    const std::uint32_t held = column_of_[row];
    if (held != kNobody && least_totals_[row] - costs_of(row)[held] < prices_[held]) release(row);
  }
  // A discount far below the rounding of a cost ends a search at a free column, when many are equally near.
  for (std::size_t column = 0; column < size; ++column) {
    if (row_of_[column] == kNobody) prices_[column] -= 0x1p-46 * (1 + std::abs(prices_[column]));
  }
}

/// Dijkstra's search from a free row to the nearest free column, with lengths that the prices make non-negative.
void Assignment::augment(std::uint32_t free_row) {
  distances_.assign(prices_.size(), HUGE_VAL);
  came_from_.resize(prices_.size());
  reached_.clear();
  std::uint32_t row = free_row;
  std::uint32_t column = 0;
  for (double offset = 0;;) {
    column = relax_distances(costs_of(row), prices_, offset, row, distances_.data(), came_from_.data());
    row = row_of_[column];
    if (row == kNobody) break;
    reached_.push_back({column, distances_[column], prices_[column]});
    offset = distances_[column] - (costs_of(row)[column] + prices_[column]);
    distances_[column] = prices_[column] = HUGE_VAL;  // Out of the search.
  }
  stopper_.count(reached_.size() * prices_.size());
  for (const Reached& step : reached_) prices_[step.column] = step.price + (distances_[column] - step.distance);
  while (column != kNobody) {
    row = static_cast<std::uint32_t>(came_from_[column]);
    const std::uint32_t vacated = column_of_[row];
    match(row, column);
    column = vacated;
  }
}

}  // namespace rectiflow
