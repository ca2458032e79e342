// Vector arithmetic on f32, compiled once for each instruction set. Include it after <hwy/foreach_target.h>.
#if defined(RECTIFLOW_SIMD_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_SIMD_VECTOR_INL
#undef RECTIFLOW_SIMD_VECTOR_INL
#else
#define RECTIFLOW_SIMD_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Real = hn::Vec<FloatTag>;
inline constexpr std::size_t kLanes = hn::MaxLanes(FloatTag());
/// Six lines of this many vectors of sums, and their operands, fill the registers.
inline constexpr std::size_t kStripVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

HWY_INLINE Real real(double value) { return hn::Set(FloatTag(), static_cast<float>(value)); }
HWY_INLINE Real multiply_add(Real a, Real b, Real c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Real square_root(Real x) { return hn::Sqrt(x); }
HWY_INLINE Real minimum(Real a, Real b) { return hn::Min(a, b); }
HWY_INLINE float lane_sum(Real x) { return hn::GetLane(hn::SumOfLanes(FloatTag(), x)); }
HWY_INLINE float lane_max(Real x) { return hn::GetLane(hn::MaxOfLanes(FloatTag(), x)); }
HWY_INLINE float lane_min(Real x) { return hn::GetLane(hn::MinOfLanes(FloatTag(), x)); }

/// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
HWY_INLINE Real polynomial(Real x, double c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return real(c0);
  } else {
    return multiply_add(polynomial(x, higher...), x, real(c0));
  }
}

/// 2^x to 2e-7 for x up to 127. It is exactly 0 below -126.5, minus infinity included.
HWY_INLINE Real exp2(Real x) {
  // Adding 1.5 * 2^23 + 127 leaves the biased exponent in the low bits.
  const Real shifter = real(12583039.0);
  x = hn::Max(x, real(-127));
  const Real shifted = x + shifter;
  const Real power = hn::BitCast(FloatTag(), hn::ShiftLeft<23>(hn::BitCast(IntTag(), shifted)));
  return power *
         polynomial(x - (shifted - shifter), 1.0, 0.693146978, 0.24022242, 0.0555073377, 0.0096715204, 0.00132647461);
}

HWY_INLINE Real exp(Real x) { return exp2(x * real(1.4426950408889634)); }

/// The natural logarithm of a positive normal number.
HWY_INLINE Real log(Real x) {
  // x = 2^k m with m in [0.707, 1.414), and log m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = hn::BitCast(IntTag(), x);
  const auto k = hn::ShiftRight<23>(bits - hn::Set(IntTag(), 0x3F3504F3));
  const Real m = hn::BitCast(FloatTag(), bits - hn::ShiftLeft<23>(k));
  const Real z = (m - real(1)) / (m + real(1));
  const Real log_m = z * polynomial(z * z, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9);
  return multiply_add(hn::ConvertTo(FloatTag(), k), real(0.6931471805599453), log_m);
}

/// sin(2 pi x) to 3e-7.
HWY_INLINE Real sine_of_turns(Real x) {
  const Real turn = x - hn::Round(x);
  const Real folded = hn::CopySign(hn::Min(hn::Abs(turn), real(0.5) - hn::Abs(turn)), turn);
  return folded * polynomial(folded * folded, 6.28318516, -41.341655, 81.6010036, -76.5497707, 39.5366123);
}

/// A run of `kLanes` values.
struct Whole {
  [[nodiscard]] HWY_INLINE Real load(const float* from) const { return hn::LoadU(FloatTag(), from); }
  HWY_INLINE void store(Real value, float* to) const { hn::StoreU(value, FloatTag(), to); }
  [[nodiscard]] HWY_INLINE Real keep(Real value) const { return value; }
};

#if HWY_MEM_OPS_MIGHT_FAULT
// Without masks, the first `count` lanes move as a half, a quarter and so on.

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_first(Tag tag, const float* from, std::size_t count) {
  if constexpr (constexpr std::size_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf == 0) {
    return count > 0 ? hn::LoadU(tag, from) : hn::Zero(tag);
  } else {
    const hn::Half<Tag> half;
    const std::size_t whole = count >= kHalf ? kHalf : 0;
    const auto rest = load_first(half, from + whole, count - whole);
    return whole > 0 ? Combine(tag, rest, hn::LoadU(half, from)) : Combine(tag, hn::Zero(half), rest);
  }
}

template <class Tag>
HWY_INLINE void store_first(hn::Vec<Tag> value, Tag tag, float* to, std::size_t count) {
  if constexpr (constexpr std::size_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf == 0) {
    if (count > 0) hn::StoreU(value, tag, to);
  } else {
    const hn::Half<Tag> half;
    const std::size_t whole = count >= kHalf ? kHalf : 0;
    if (whole > 0) hn::StoreU(LowerHalf(half, value), half, to);
    store_first(whole > 0 ? UpperHalf(half, value) : LowerHalf(half, value), half, to + whole, count - whole);
  }
}
#endif

/// A shorter run. It touches no memory past its end, and loads zeros there.
struct Partial {
  std::size_t count;

  [[nodiscard]] HWY_INLINE Real load(const float* from) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    return load_first(FloatTag(), from, count);
#else
    return hn::MaskedLoad(hn::FirstN(FloatTag(), count), FloatTag(), from);
#endif
  }
  HWY_INLINE void store(Real value, float* to) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    store_first(value, FloatTag(), to, count);
#else
    hn::BlendedStore(value, hn::FirstN(FloatTag(), count), FloatTag(), to);
#endif
  }
  /// Zero past the end.
  [[nodiscard]] HWY_INLINE Real keep(Real value) const {
    return hn::IfThenElseZero(hn::FirstN(FloatTag(), count), value);
  }
};

/// The one driver for loads, tails and stores: calls `body(offset, run)` over `count` values.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, const Body& body) {
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole{});
  if (i < count) body(i, Partial{count - i});
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
