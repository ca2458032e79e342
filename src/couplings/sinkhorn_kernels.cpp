#include "couplings/sinkhorn_kernels.hpp"

#include <array>
#include <cmath>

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

float add_and_dot(const float* finished, float weight, float* sums, const float* next,
                  std::span<const float> scalings) {
  std::array<Real, 4> dots = {real(0), real(0), real(0), real(0)};
  for (std::size_t j = 0; j < scalings.size();) {
    for (Real& dot : dots) {
      dot = multiply_add(load_whole(next + j), load_whole(&scalings[j]), dot);
      store_whole(multiply_add(load_whole(finished + j), real(weight), load_whole(sums + j)), sums + j);
      j += kLanes;
    }
  }
  return lane_sum((dots[0] + dots[1]) + (dots[2] + dots[3]));
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(fill_gibbs_row);
HWY_EXPORT(add_and_dot);

void gibbs_row(const float* costs, std::span<const float> potentials, float sharpness, float* out) {
  HWY_DYNAMIC_DISPATCH(fill_gibbs_row)(costs, potentials, sharpness, out);
}

float add_row_and_dot_next(const float* finished, float weight, float* sums, const float* next,
                           std::span<const float> scalings) {
  return HWY_DYNAMIC_DISPATCH(add_and_dot)(finished, weight, sums, next, scalings);
}

}  // namespace rectiflow
#endif
