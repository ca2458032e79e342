// Loads and stores of tiles of either type, compiled once for each instruction set.
#if defined(RECTIFLOW_CPU_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_CPU_TILE_INL
#undef RECTIFLOW_CPU_TILE_INL
#else
#define RECTIFLOW_CPU_TILE_INL
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/tile.hpp"
#include "core/blocks.hpp"
#include "core/ranks.hpp"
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

template <std::size_t kValue>
using Constant = std::integral_constant<std::size_t, kValue>;

/// Calls `body(width, offset, run)` over `cols` columns in strips of 4, 2 or 1 vectors. A pass down a strip then uses
/// whole cache lines.
template <class Body>
HWY_INLINE void for_each_strip(std::size_t cols, const Body& body) {
  std::size_t j = 0;
  for (; j + 4 * kLanes <= cols; j += 4 * kLanes) body(Constant<4>(), j, Whole{});
  for (; j + 2 * kLanes <= cols; j += 2 * kLanes) body(Constant<2>(), j, Whole{});
  for (; j < cols; j += kLanes) body(Constant<1>(), j, Partial{std::min(kLanes, cols - j)});
}

/// Calls `body(range)` on nearly equal parts of `total`, in multiples of `grain` and up to `most` if that is one.
template <class Body>
HWY_INLINE void for_each_part(std::size_t total, std::size_t most, std::size_t grain, const Body& body) {
  const std::size_t size = round_up(divide_up(total, divide_up(total, most)), grain);
  for (std::size_t first = 0; first < total; first += size) body(RowRange{first, std::min(size, total - first)});
}

/// A pass down many long lines would outrun the cache and its prefetcher, so those are taken a few at a time.
template <class Body>
HWY_INLINE void for_each_band(std::size_t lines, std::size_t cols, const Body& body) {
  constexpr std::size_t kLongLine = 512;
  const std::size_t height = cols >= kLongLine ? 4 : lines;
  for (std::size_t first = 0; first < lines; first += height) body(RowRange{first, std::min(height, lines - first)});
}

/// Calls `body(width, offset, run, band)`.
template <class Body>
HWY_INLINE void for_each_strip_in_bands(std::size_t lines, std::size_t cols, const Body& body) {
  for_each_band(lines, cols, [&](RowRange band) HWY_ATTR {
    for_each_strip(cols, [&](auto width, std::size_t j, auto run) HWY_ATTR { body(width, j, run, band); });
  });
}

/// `kSums` sums down each column. `add(sums, offset, run)` takes in one vector, and `done(k, sum, column, run)` is
/// given each result.
template <std::size_t kSums, class Add, class Done>
HWY_INLINE void sum_columns(std::size_t lines, std::size_t cols, const Add& add, const Done& done) {
  for_each_strip(cols, [&](auto width, std::size_t j, auto run) HWY_ATTR {
    // Four running sums hide the latency of addition, so a narrow strip takes several lines at once.
    constexpr std::size_t kLines = 4 / width;
    Real sums[4][kSums];
    for (auto& running : sums) std::fill_n(running, kSums, real(0));
    std::size_t i = 0;
    for (; i + kLines <= lines; i += kLines) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < 4; ++v) add(sums[v], (i + v / width) * cols + j + v % width * kLanes, run);
    }
    for (; i < lines; ++i) {
      for (std::size_t v = 0; v < width; ++v) add(sums[v], i * cols + j + v * kLanes, run);
    }
    for (std::size_t k = 0; k < kSums; ++k) {
      for (std::size_t v = width; v < 4; ++v) sums[v % width][k] += sums[v][k];
      for (std::size_t v = 0; v < width; ++v) done(k, sums[v][k], j + v * kLanes, run);
    }
  });
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
