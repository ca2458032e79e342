// Products of matrices that lie in the cache, compiled once for each instruction set.
#if defined(RECTIFLOW_CPU_PANEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_CPU_PANEL_INL
#undef RECTIFLOW_CPU_PANEL_INL
#else
#define RECTIFLOW_CPU_PANEL_INL
#endif

#include <algorithm>

#include "backends/cpu/tile-inl.hpp"
#include "core/aligned.hpp"
#include "core/blocks.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

/// An f32 matrix. Unless a `run` says otherwise, its lines are padded to whole vectors, and to be transposed so are its
/// columns. What the padding holds reaches only the padding of a result.
struct Panel {
  float* data = nullptr;
  std::size_t down = 0;
  std::size_t across = 1;

  [[nodiscard]] Panel from(std::size_t line) const { return {data + line * down, down, across}; }
  /// For the left side of a product.
  [[nodiscard]] Panel transposed() const { return {data, across, down}; }
};

struct Sizes {
  std::size_t lines;
  std::size_t cols;
  std::size_t inner;
};

inline constexpr std::size_t kStrip = kStripVectors * kLanes;

/// `kLines` lines of `kWidth` vectors of start + a b, summed in registers. A `start` without data is zero. In it and in
/// c, the last vector of a line is a `run`.
template <std::size_t kLines, std::size_t kWidth, class Run, class Add>
HWY_INLINE void multiply_block(Panel a, Panel b, Panel start, Panel c, std::size_t inner, Run run, const Add& add) {
  Real sums[kLines * kWidth];
  const auto place = [](Panel in, std::size_t s) { return in.from(s / kWidth).data + s % kWidth * kLanes; };
#pragma GCC unroll 32
  for (std::size_t s = 0; s < kLines * kWidth; ++s) {
    sums[s] = real(0);
    if (start.data != nullptr)
      sums[s] = (s + 1) % kWidth == 0 ? run.load(place(start, s)) : Whole{}.load(place(start, s));
  }
#pragma GCC unroll 2
  for (std::size_t k = 0; k < inner; ++k, a.data += a.across, b.data += b.down) {
#pragma GCC unroll 32
    for (std::size_t s = 0; s < kLines * kWidth; ++s) {
      sums[s] = add(broadcast(a.from(s / kWidth).data), Whole{}.load(b.data + s % kWidth * kLanes), sums[s]);
    }
  }
#pragma GCC unroll 32
  for (std::size_t s = 0; s < kLines * kWidth; ++s) {
    (s + 1) % kWidth == 0 ? run.store(sums[s], place(c, s)) : Whole{}.store(sums[s], place(c, s));
  }
}

/// The same for any number of lines.
template <std::size_t kWidth, class Run, class Add>
[[gnu::flatten]] HWY_NOINLINE void multiply_strip(Panel a, Panel b, Panel start, Panel c, Sizes sizes, Run run,
                                                  const Add& add) {
  std::size_t i = 0;
  const auto blocks = [&](auto lines) HWY_ATTR {
    for (; i + lines <= sizes.lines; i += lines) {
      multiply_block<lines, kWidth>(a.from(i), b, start.from(i), c.from(i), sizes.inner, run, add);
    }
  };
  blocks(Constant<std::min<std::size_t>(6 * kStripVectors / kWidth, 8)>());
  blocks(Constant<4>());
  blocks(Constant<2>());
  blocks(Constant<1>());
}

template <class Add>
HWY_INLINE void multiply_with(Panel a, Panel b, Panel c, Sizes sizes, bool keep, const Add& add) {
  std::size_t j = 0;
  const auto strips = [&](auto width) HWY_ATTR {
    for (; j + (width - 1) * kLanes < sizes.cols; j += width * kLanes) {
      const Panel part{c.data + j, c.down};
      multiply_strip<width>(a, {b.data + j, b.down}, keep ? part : Panel{}, part, sizes, Whole{}, add);
    }
  };
  strips(Constant<kStripVectors>());
  strips(Constant<2>());
  strips(Constant<1>());
}

struct AddProduct {
  HWY_INLINE Real operator()(Real x, Real y, Real sum) const { return multiply_add(x, y, sum); }
};

#if HWY_TARGET == HWY_AVX3
// The bf16 instruction multiplies pairs of neighbours along the inner index, each pair in the place of one f32.

HWY_INLINE __m512i narrow(Real low, Real high) {
  __m512i bits;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(bits) : "v"(low.raw), "v"(high.raw));
  return bits;
}

inline Panel pair_columns(Panel from, std::size_t lines, std::size_t cols, float* to) {
  const Panel pairs{to, round_up(cols, 2 * kLanes) / 2};
  for (std::size_t j = 0; j < cols; j += 2 * kLanes) {
    const Partial low{std::min(cols - j, kLanes)};
    const Partial high{std::min(cols - j - low.count, kLanes)};
    for (std::size_t i = 0; i < lines; ++i) {
      const float* line = from.from(i).data + j;
      _mm512_storeu_si512(pairs.from(i).data + j / 2, narrow(low.load(line), high.load(line + kLanes)));
    }
  }
  return pairs;
}

inline Panel pair_lines(Panel from, std::size_t lines, std::size_t cols, float* to) {
  const Panel pairs{to, round_up(cols, kLanes)};
  const __m512i interleaved =
      (hn::Iota(IntTag(), 0) * hn::Set(IntTag(), 0x10001) + hn::Set(IntTag(), kLanes << 16)).raw;
  for (std::size_t i = 0; i < lines; i += 2) {
    for (std::size_t j = 0; j < cols; j += kLanes) {
      const Real below = i + 1 < lines ? Whole{}.load(from.from(i + 1).data + j) : real(0);
      const __m512i both = narrow(Whole{}.load(from.from(i).data + j), below);
      _mm512_storeu_si512(pairs.from(i / 2).data + j, _mm512_permutexvar_epi16(interleaved, both));
    }
  }
  return pairs;
}
#endif

/// c = a b, or with `keep`, c += a b. The operands are first rounded to the given type.
inline void multiply([[maybe_unused]] Dtype operands, Panel a, Panel b, Panel c, Sizes sizes, bool keep = false) {
#if HWY_TARGET == HWY_AVX3
  if (operands == Dtype::bf16) {
    const std::size_t pairs = round_up(sizes.inner, 2 * kLanes) / 2;
    const std::size_t left_size = pairs * round_up(sizes.lines, kLanes);
    thread_local AlignedVector<float> scratch;
    scratch.resize(std::max(scratch.size(), left_size + pairs * round_up(sizes.cols, kLanes)));
    const Panel left = a.across == 1
                           ? pair_columns(a, sizes.lines, sizes.inner, scratch.data())
                           : pair_lines(a.transposed(), sizes.inner, sizes.lines, scratch.data()).transposed();
    const Panel right = pair_lines(b, sizes.inner, sizes.cols, scratch.data() + left_size);
    sizes.inner = divide_up(sizes.inner, 2);
    return multiply_with(left, right, c, sizes, keep, [](Real x, Real y, Real sum) HWY_ATTR {
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(y.raw));
      return sum;
    });
  }
#endif
  multiply_with(a, b, c, sizes, keep, AddProduct{});
}

/// Of `kLanes` vectors, in place.
HWY_INLINE void transpose([[maybe_unused]] Real* square) {
#if HWY_TARGET == HWY_AVX2
  // Interleaving stays within each half of a vector, so the halves change places first.
  Real next[kLanes];
  for (std::size_t k = 0; k < 4; ++k) {
    next[k] = hn::ConcatLowerLower(FloatTag(), square[k + 4], square[k]);
    next[k + 4] = hn::ConcatUpperUpper(FloatTag(), square[k + 4], square[k]);
  }
  const auto interleave = [](const Real* from, Real* to) HWY_ATTR {
    for (const std::size_t k : {0, 1, 4, 5}) {
      to[k + k % 2] = hn::InterleaveLower(FloatTag(), from[k], from[k + 2]);
      to[k + k % 2 + 1] = hn::InterleaveUpper(FloatTag(), from[k], from[k + 2]);
    }
  };
  Real last[kLanes];
  interleave(next, last);
  interleave(last, square);
#elif HWY_TARGET != HWY_SCALAR
  // Taking the even numbers and then the odd ones turns the bits of each number's index by one place.
#pragma GCC unroll 4
  for (std::size_t turned = 1; turned < kLanes; turned *= 2) {
    Real next[kLanes];
    for (std::size_t k = 0; k < kLanes / 2; ++k) {
      next[k] = hn::ConcatEven(FloatTag(), square[2 * k + 1], square[2 * k]);
      next[kLanes / 2 + k] = hn::ConcatOdd(FloatTag(), square[2 * k + 1], square[2 * k]);
    }
    for (std::size_t k = 0; k < kLanes; ++k) square[k] = next[k];
  }
#endif
}

inline void transpose(Panel from, std::size_t lines, std::size_t cols, Panel to) {
  for (std::size_t i = 0; i < lines; i += kLanes) {
    for (std::size_t j = 0; j < cols; j += kLanes) {
      Real square[kLanes];
      for (std::size_t k = 0; k < kLanes; ++k) square[k] = Whole{}.load(from.from(i + k).data + j);
      transpose(square);
      for (std::size_t k = 0; k < kLanes; ++k) Whole{}.store(square[k], to.from(j + k).data + i);
    }
  }
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
