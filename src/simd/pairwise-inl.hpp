// The one tiled kernel over pairs of points. Include it after <hwy/foreach_target.h>.
#if defined(RECTIFLOW_SIMD_PAIRWISE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_SIMD_PAIRWISE_INL
#undef RECTIFLOW_SIMD_PAIRWISE_INL
#else
#define RECTIFLOW_SIMD_PAIRWISE_INL
#endif

#include <hwy/cache_control.h>

#include "simd/pairwise.hpp"
#include "simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

/// For scratch that is padded to whole vectors.
HWY_INLINE Real load_whole(const float* from) { return Whole{}.load(from); }
HWY_INLINE void store_whole(Real value, float* to) { Whole{}.store(value, to); }

using DoubleTag = hn::ScalableTag<double>;
using Wide = hn::Vec<DoubleTag>;
inline constexpr std::size_t kWideLanes = hn::MaxLanes(DoubleTag());

HWY_INLINE Wide load_wide(const double* from) { return hn::LoadU(DoubleTag(), from); }
HWY_INLINE Wide load_wide(const float* from) {
  return hn::PromoteTo(DoubleTag(), hn::LoadU(hn::Rebind<float, DoubleTag>(), from));
}

struct DotProduct {
  static HWY_INLINE Real add_term(Real a, Real b, Real sum) { return multiply_add(a, b, sum); }
};

/// From differences, so that close points keep their digits.
struct SquaredDistance {
  static HWY_INLINE Real add_term(Real a, Real b, Real sum) { return multiply_add(a - b, a - b, sum); }
};

/// Points that are read one number at a time, so any strides will do.
struct StridedPoints {
  const float* data;
  std::size_t count;
  std::size_t depth;
  std::size_t point_stride;
  std::size_t depth_stride;
};

HWY_INLINE StridedPoints rows_of(Rows<const float> matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.cols(), 1};
}
HWY_INLINE StridedPoints columns_of(Rows<const float> matrix) {
  return {matrix.data(), matrix.cols(), matrix.rows(), 1, matrix.cols()};
}

template <class Measure, std::size_t kPoints, class Emit>
HWY_INLINE void pair_block(const StridedPoints& points, std::size_t first, const float* panel, const Emit& emit) {
  const float* next_block = points.data + std::min(first + kPoints, points.count - kPoints) * points.point_stride;
  for (std::size_t lane = 0; lane < kPanelWidth; lane += kStripVectors * kLanes) {
    Real sums[kPoints * kStripVectors];
#pragma GCC unroll 24
    for (Real& sum : sums) sum = real(0);
    const float* number = points.data + first * points.point_stride;
    for (std::size_t k = 0; k < points.depth; ++k, number += points.depth_stride) {
      hwy::Prefetch(next_block + k * kPoints);
#pragma GCC unroll 24
      for (std::size_t s = 0; s < kPoints * kStripVectors; ++s) {
        sums[s] = Measure::add_term(hn::Set(FloatTag(), number[s / kStripVectors * points.point_stride]),
                                    load_whole(panel + k * kPanelWidth + lane + s % kStripVectors * kLanes), sums[s]);
      }
    }
#pragma GCC unroll 24
    for (std::size_t s = 0; s < kPoints * kStripVectors; ++s) {
      emit(first + s / kStripVectors, lane + s % kStripVectors * kLanes, sums[s]);
    }
  }
}

/// Measures every point against every lane of a (depth, kPanelWidth) panel, and calls `emit(point, lane, vector)`.
/// Each lane sees the points in order.
template <class Measure, class Emit>
HWY_INLINE void for_each_pair(const StridedPoints points, const float* panel, const Emit& emit) {
  std::size_t first = 0;
  for (; first + 6 <= points.count; first += 6) pair_block<Measure, 6>(points, first, panel, emit);
  for (; first + 2 <= points.count; first += 2) pair_block<Measure, 2>(points, first, panel, emit);
  for (; first < points.count; ++first) pair_block<Measure, 1>(points, first, panel, emit);
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
