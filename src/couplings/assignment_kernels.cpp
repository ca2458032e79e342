#include "couplings/assignment_kernels.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "couplings/assignment_kernels.cpp"
#include <hwy/foreach_target.h>

#include "simd/pairwise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

/// The two least values that each lane has seen, and where the least was.
template <class Tag>
struct Podium {
  using Value = hn::Vec<Tag>;

  Value best;
  Value second;
  Value place;

  HWY_INLINE void enter(Value value, Value where) {
    place = hn::IfThenElse(value < best, where, place);
    second = hn::Min(second, hn::Max(best, value));
    best = hn::Min(best, value);
  }
  /// The least of the best values, in every lane.
  [[nodiscard]] HWY_INLINE Value winner() const { return hn::MinOfLanes(Tag(), best); }
  [[nodiscard]] HWY_INLINE Value place_of(Value value) const {
    return hn::MinOfLanes(Tag(), hn::IfThenElse(best == value, place, hn::Set(Tag(), HUGE_VALF)));
  }
};

/// Ranks `value_at(j)` over `count` places. Two podiums hide the latency of a comparison.
template <class Tag, class ValueAt>
HWY_INLINE Podium<Tag> rank(std::size_t count, const ValueAt& value_at) {
  constexpr std::size_t kStep = hn::MaxLanes(Tag());
  const auto step = hn::Set(Tag(), kStep);
  auto where = hn::Iota(Tag(), 0);
  Podium<Tag> even{hn::Set(Tag(), HUGE_VALF), hn::Set(Tag(), HUGE_VALF), where};
  Podium<Tag> odd = even;
  for (std::size_t j = 0; j < count; j += 2 * kStep, where = where + (step + step)) {
    even.enter(value_at(j), where);
    odd.enter(value_at(j + kStep), where);
  }
  even.enter(odd.best, odd.place + step);
  even.second = hn::Min(even.second, odd.second);
  return even;
}

void find_best_offers(std::span<const float* const> rows, std::span<const float> prices, BestOffer* offers) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const float* costs = rows[i];
    const float* next = rows[std::min(i + 1, rows.size() - 1)];
    const auto podium = rank<FloatTag>(prices.size(), [=](std::size_t j) HWY_ATTR {
      hwy::Prefetch(next + j);
      return load_whole(costs + j) + load_whole(&prices[j]);
    });
    const Real column = podium.place_of(podium.winner());
    const Real others = hn::IfThenElse(podium.place == column, podium.second, podium.best);
    offers[i] = {static_cast<std::uint32_t>(hn::GetLane(column)), lane_min(others)};
  }
}

double find_least_total(const float* costs, std::span<const float> prices, double* floors) {
  const auto least = rank<DoubleTag>(prices.size(), [=](std::size_t j) HWY_ATTR {
                       return load_wide(costs + j) + load_wide(&prices[j]);
                     }).winner();
  for (std::size_t j = 0; j < prices.size(); j += kWideLanes) {
    hn::StoreU(hn::Max(load_wide(floors + j), least - load_wide(costs + j)), DoubleTag(), floors + j);
  }
  return hn::GetLane(least);
}

std::uint32_t relax_row(const float* costs, std::span<const double> prices, double offset, std::int64_t row,
                        double* distances, std::int64_t* came_from) {
  const hn::RebindToSigned<DoubleTag> rows;
  const auto podium = rank<DoubleTag>(prices.size(), [=](std::size_t j) HWY_ATTR {
    const Wide known = load_wide(distances + j);
    const Wide through_row = load_wide(costs + j) + load_wide(&prices[j]) + hn::Set(DoubleTag(), offset);
    const auto shorter = hn::RebindMask(rows, through_row < known);
    hn::StoreU(hn::IfThenElse(shorter, hn::Set(rows, row), hn::LoadU(rows, came_from + j)), rows, came_from + j);
    const Wide distance = hn::Min(known, through_row);
    hn::StoreU(distance, DoubleTag(), distances + j);
    return distance;
  });
  return static_cast<std::uint32_t>(hn::GetLane(podium.place_of(podium.winner())));
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(find_best_offers);
HWY_EXPORT(find_least_total);
HWY_EXPORT(relax_row);

void best_offers(std::span<const float* const> rows, std::span<const float> prices, BestOffer* offers) {
  HWY_DYNAMIC_DISPATCH(find_best_offers)(rows, prices, offers);
}

double least_total(const float* costs, std::span<const float> prices, double* floors) {
  return HWY_DYNAMIC_DISPATCH(find_least_total)(costs, prices, floors);
}

std::uint32_t relax_distances(const float* costs, std::span<const double> prices, double offset, std::int64_t row,
                              double* distances, std::int64_t* came_from) {
  return HWY_DYNAMIC_DISPATCH(relax_row)(costs, prices, offset, row, distances, came_from);
}

}  // namespace rectiflow
#endif
