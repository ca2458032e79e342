// Loads and stores of tiles of either type, compiled once for each instruction set.
#if defined(RECTIFLOW_CPU_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_CPU_TILE_INL
#undef RECTIFLOW_CPU_TILE_INL
#else
#define RECTIFLOW_CPU_TILE_INL
#endif

#include <cstdint>

#include "backends/cpu/tile.hpp"
#include "graph/ops.hpp"
#include "simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

#define RECTIFLOW_FORMULA HWY_INLINE
#include "backends/formulas-inl.hpp"
#undef RECTIFLOW_FORMULA

template <class Run>
HWY_INLINE Real load(Run run, const float* from) {
  return run.load(from);
}
template <class Run>
HWY_INLINE void store(Run run, Real value, float* to) {
  run.store(value, to);
}
HWY_INLINE Real broadcast(const float* from) { return hn::Set(FloatTag(), *from); }

#if HWY_TARGET == HWY_AVX3
// bf16 is the upper half of an f32. A plan holds it only where `has_bf16()`, so the other targets leave it out.
using Bf16 = std::uint16_t;

HWY_INLINE Real widen(__m256i bits) {
  return Real{_mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16))};
}

/// Rounds to nearest, where Highway's conversion truncates. Its AVX-512 target does not name this instruction.
HWY_INLINE __m256i narrow(Real value) {
  __m256i bits;
  asm("vcvtneps2bf16 %1, %0" : "=v"(bits) : "v"(value.raw));
  return bits;
}

HWY_INLINE __mmask16 mask_of(Partial run) { return static_cast<__mmask16>((1U << run.count) - 1); }
HWY_INLINE Real load(Whole /*run*/, const Bf16* from) { return widen(_mm256_loadu_epi16(from)); }
HWY_INLINE Real load(Partial run, const Bf16* from) { return widen(_mm256_maskz_loadu_epi16(mask_of(run), from)); }
HWY_INLINE void store(Whole /*run*/, Real value, Bf16* to) { _mm256_storeu_epi16(to, narrow(value)); }
HWY_INLINE void store(Partial run, Real value, Bf16* to) { _mm256_mask_storeu_epi16(to, mask_of(run), narrow(value)); }
HWY_INLINE Real broadcast(const Bf16* from) {
  return hn::BitCast(FloatTag(), hn::ShiftLeft<16>(hn::Set(IntTag(), *from)));
}
#endif

/// Calls `body` with a typed pointer for each tile, so that no loop branches on a type.
template <class Body, class... More>
HWY_INLINE void with_types(const Body& body, const cpu::Tile& tile, const More&... more) {
  const auto next = [&](auto* pointer) HWY_ATTR {
    if constexpr (sizeof...(more) == 0) {
      body(pointer);
    } else {
      with_types([&](auto*... rest) HWY_ATTR { body(pointer, rest...); }, more...);
    }
  };
#if HWY_TARGET == HWY_AVX3
  if (tile.type == Dtype::bf16) return next(reinterpret_cast<Bf16*>(tile.data));
#endif
  next(tile.floats());
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
