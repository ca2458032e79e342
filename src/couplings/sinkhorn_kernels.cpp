#include "couplings/sinkhorn_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "couplings/sinkhorn_kernels.cpp"
#include <hwy/foreach_target.h>

#include "simd/pairwise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

void fill_gibbs_row(const float* costs, std::span<const float> potentials, float sharpness, float* out) {
  const auto gain = [=](std::size_t j) HWY_ATTR { return load_whole(&potentials[j]) - load_whole(costs + j); };
  Real top = real(-HUGE_VAL);
  for (std::size_t j = 0; j < potentials.size(); j += 2 * kLanes)
    top = hn::Max(top, hn::Max(gain(j), gain(j + kLanes)));
  top = hn::MaxOfLanes(FloatTag(), top);
  for (std::size_t j = 0; j < potentials.size(); j += kLanes) {
    store_whole(exp2(hn::Max((gain(j) - top) * real(sharpness), real(-70))), out + j);
  }
}

/// One loop adds a group of rows, which is in cache, while it takes the dot products of the next, which is not.
[[gnu::flatten]] void normalise_and_add(Rows<const float> rows, const float* scalings, float* weights, float* sums) {
  constexpr std::size_t kGroup = 4;
  const std::size_t cols = rows.cols();
  const float* finished[kGroup];
  Real finished_weights[kGroup];
  const auto pass = [&](std::size_t first, auto adds, auto dots) HWY_ATTR {
    const float* next[kGroup];
    Real masses[kGroup];
    // Past the end, a group repeats the last row with no weight.
    for (std::size_t r = 0; r < kGroup; ++r) next[r] = &rows(std::min(first + r, rows.rows() - 1), 0);
    for (Real& mass : masses) mass = real(0);
    for (std::size_t j = 0; j < cols; j += kLanes) {
      Real sum = load_whole(sums + j);
      for (std::size_t r = 0; r < kGroup; ++r) {
        if (dots) masses[r] = multiply_add(load_whole(next[r] + j), load_whole(scalings + j), masses[r]);
        if (adds) sum = multiply_add(load_whole(finished[r] + j), finished_weights[r], sum);
      }
      if (adds) store_whole(sum, sums + j);
    }
    for (std::size_t r = 0; dots && r < kGroup; ++r) {
      finished[r] = next[r];
      finished_weights[r] = real(first + r < rows.rows() ? weights[first + r] = 1 / lane_sum(masses[r]) : 0);
    }
  };
  pass(0, std::false_type(), std::true_type());
  for (std::size_t first = kGroup; first < rows.rows(); first += kGroup)
    pass(first, std::true_type(), std::true_type());
  pass(0, std::true_type(), std::false_type());
}

float find_excess(const float* sums, const float* scalings, float share, std::span<float> excess, float* scales) {
  Real total = real(0);
  for_each_vector(excess.size(), [&](std::size_t j, auto run) HWY_ATTR {
    const Real mass = hn::Max(run.load(sums + j) * run.load(scalings + j) * real(1 / share), real(1e-30));
    const Real gap = mass - real(1);
    total = total + run.keep(hn::Abs(gap));
    run.store(gap, &excess[j]);
    run.store(hn::IfThenElse(gap == real(0), real(1), log(mass) / gap), scales + j);
  });
  return lane_sum(total) / static_cast<float>(excess.size());
}

float move_and_centre(std::span<const float> move, float* logs, float* scalings) {
  Real lowest = real(0);
  Real highest = real(0);
  for_each_vector(move.size(), [&](std::size_t j, auto run) HWY_ATTR {
    const Real moved = run.load(logs + j) + run.load(&move[j]);
    lowest = hn::Min(lowest, moved);
    highest = hn::Max(highest, moved);
    run.store(moved, logs + j);
  });
  const float middle = (lane_min(lowest) + lane_max(highest)) / 2;
  for_each_vector(move.size(), [&](std::size_t j, auto run) HWY_ATTR {
    const Real centred = run.load(logs + j) - real(middle);
    run.store(centred, logs + j);
    run.store(exp(centred), scalings + j);
  });
  return lane_max(highest) - middle;
}

/// Narrows the search to a panel, then to a vector, then to a column.
std::size_t find_column_at(const float* entries, std::span<const float> scalings, double left, double negligible) {
  std::size_t first = 0;
  std::size_t end = scalings.size();
  const auto narrow = [&](std::size_t width, const auto& mass_at) HWY_ATTR {
    std::size_t chosen = first;
    double left_at_chosen = left;
    for (std::size_t j = first; j < end && left >= 0; j += width) {
      const double here = mass_at(j);
      if (here > negligible * width) {
        chosen = j;
        left_at_chosen = left;
      }
      left -= here;
    }
    first = chosen;
    end = std::min(end, first + width);
    left = left_at_chosen;
  };
  const auto masses = [&](std::size_t j) HWY_ATTR { return load_whole(entries + j) * load_whole(scalings.data() + j); };
  narrow(kPanelWidth, [&](std::size_t j) HWY_ATTR {
    Real sum = masses(j);
    for (std::size_t lane = kLanes; lane < kPanelWidth; lane += kLanes) sum = sum + masses(j + lane);
    return lane_sum(sum);
  });
  narrow(kLanes, [&](std::size_t j) HWY_ATTR { return lane_sum(masses(j)); });
  narrow(1, [&](std::size_t j) HWY_ATTR { return entries[j] * scalings[j]; });
  return first;
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(fill_gibbs_row);
HWY_EXPORT(normalise_and_add);
HWY_EXPORT(find_excess);
HWY_EXPORT(move_and_centre);
HWY_EXPORT(find_column_at);

void gibbs_row(const float* costs, std::span<const float> potentials, float sharpness, float* out) {
  HWY_DYNAMIC_DISPATCH(fill_gibbs_row)(costs, potentials, sharpness, out);
}

void add_normalised_rows(Rows<const float> rows, const float* scalings, float* weights, float* sums) {
  HWY_DYNAMIC_DISPATCH(normalise_and_add)(rows, scalings, weights, sums);
}

float weigh_columns(const float* sums, const float* scalings, float share, std::span<float> excess, float* scales) {
  return HWY_DYNAMIC_DISPATCH(find_excess)(sums, scalings, share, excess, scales);
}

float move_scalings(std::span<const float> move, float* logs, float* scalings) {
  return HWY_DYNAMIC_DISPATCH(move_and_centre)(move, logs, scalings);
}

std::size_t column_at(const float* entries, std::span<const float> scalings, double mass, double negligible) {
  return HWY_DYNAMIC_DISPATCH(find_column_at)(entries, scalings, mass, negligible);
}

}  // namespace rectiflow
#endif
