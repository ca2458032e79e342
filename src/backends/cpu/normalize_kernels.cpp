#include "backends/cpu/kernels.hpp"

#include <algorithm>
#include <numeric>

#include "core/aligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/normalize_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

using cpu::Tile;
using cpu::Tiles;

// Each pass takes x alone for the function, and x and v for its Jacobian.

/// Sums of x, x x, v and x v.
HWY_INLINE void add_moments(Real* sums, Real x) {
  sums[0] += x;
  sums[1] = multiply_add(x, x, sums[1]);
}
HWY_INLINE void add_moments(Real* sums, Real x, Real v) {
  add_moments(sums, x);
  sums[2] += v;
  sums[3] = multiply_add(x, v, sums[3]);
}

template <bool kJacobian, class Mean>
HWY_INLINE Normalizer normalizer_from(const Mean& mean) {
  if constexpr (kJacobian) return normalizer(mean(0), mean(1), mean(2), mean(3));
  return normalizer(mean(0), mean(1));
}

HWY_INLINE Real apply(const Normalizer& by, Real x) { return multiply_add(by.scale, x, by.shift); }
HWY_INLINE Real apply(const Normalizer& by, Real x, Real v) { return multiply_add(by.pull, x, apply(by, v)); }

/// Lane i is the sum of the lanes of `lines[i]`. Each sum is taken in the same order, wherever its line lies.
template <std::size_t kCount = kLanes>
HWY_INLINE Real totals_of(const Real* lines) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kCount > 1) {
    const Real low = totals_of<kCount / 2>(lines);
    const Real high = totals_of<kCount / 2>(lines + kCount / 2);
    return hn::ConcatEven(FloatTag(), high, low) + hn::ConcatOdd(FloatTag(), high, low);
  }
#endif
  return *lines;
}

/// Lines go in groups of one for each lane, so that a group shares its additions across lanes, its root and its
/// division.
template <bool kCentred>
[[gnu::flatten]] void normalize_lines(Tiles in, const Tile& out) {
  const std::size_t cols = out.cols;
  const std::size_t rows = out.rows;
  const Real per_column = real(1.0 / cols);
  const auto pass = [=](auto* to, auto*... from) HWY_ATTR {
    constexpr std::size_t kMoments = 2 * sizeof...(from);
    const auto needed = [](std::size_t k) { return k < kMoments && (kCentred || k % 2 == 1); };
    for (std::size_t first = 0; first < rows; first += kLanes) {
      const std::size_t count = std::min(kLanes, rows - first);
      Real moments[4][kLanes];
      for (std::size_t line = 0, at = first * cols; line < kLanes; ++line, at += cols) {
        Real sums[4] = {real(0), real(0), real(0), real(0)};
        for_each_vector(line < count ? cols : 0,
                        [&](std::size_t j, auto run) HWY_ATTR { add_moments(sums, load(run, from + at + j)...); });
        for (std::size_t k = 0; k < 4; ++k) {
          if (needed(k)) moments[k][line] = sums[k];
        }
      }
      const Normalizer all = normalizer_from<kMoments == 4>(
          [&](std::size_t k) HWY_ATTR { return needed(k) ? totals_of(moments[k]) * per_column : real(0); });
      float scale[kLanes], shift[kLanes], pull[kLanes];
      store(Whole{}, all.scale, scale);
      store(Whole{}, all.shift, shift);
      store(Whole{}, all.pull, pull);
      for (std::size_t line = 0, at = first * cols; line < count; ++line, at += cols) {
        const Normalizer own(broadcast(scale + line), kCentred ? broadcast(shift + line) : real(0),
                             broadcast(pull + line));
        for_each_vector(cols, [&](std::size_t j, auto run)
                                  HWY_ATTR { store(run, apply(own, load(run, from + at + j)...), to + at + j); });
      }
    }
  };
  in.size() == 1 ? with_types(pass, out, in[0]) : with_types(pass, out, in[0], in[1]);
}

[[gnu::flatten]] void normalize_groups(std::size_t groups, Tiles in, const Tile& out) {
  const std::size_t cols = out.cols;
  const std::size_t places = out.places;
  const std::size_t members = cols / groups;
  thread_local AlignedVector<float> scratch;
  scratch.resize(std::max(scratch.size(), 4 * cols));
  float* const means = scratch.data();
  const auto pass = [=](auto* to, auto*... from) HWY_ATTR {
    constexpr std::size_t kMoments = 2 * sizeof...(from);
    for (std::size_t first = 0; first < out.size(); first += places * cols) {
      sum_columns<kMoments>(
          places, cols,
          [=](Real* sums, std::size_t at, auto run) HWY_ATTR { add_moments(sums, load(run, from + first + at)...); },
          [=](std::size_t k, Real sum, std::size_t j, auto run) HWY_ATTR { store(run, sum, means + k * cols + j); });
      for (float* group = means; group < means + kMoments * cols; group += members) {
        std::fill_n(group, members, std::accumulate(group, group + members, 0.0F) / (places * members));
      }
      for_each_strip(cols, [=](auto width, std::size_t j, auto run) HWY_ATTR {
        Normalizer by[width];
        for (std::size_t v = 0; v < width; ++v) {
          by[v] = normalizer_from<kMoments == 4>([&](std::size_t k)
                                                     HWY_ATTR { return load(run, means + k * cols + j + v * kLanes); });
        }
        for (std::size_t place = 0, at = first + j; place < places; ++place, at += cols) {
          for (std::size_t v = 0; v < width; ++v) {
            store(run, apply(by[v], load(run, from + at + v * kLanes)...), to + at + v * kLanes);
          }
        }
      });
    }
  };
  in.size() == 1 ? with_types(pass, out, in[0]) : with_types(pass, out, in[0], in[1]);
}

void normalize_kernel(const graph::Normalize& op, Tiles in, const Tile& out) {
  switch (op.kind) {
    case graph::Normalize::Kind::rms: return normalize_lines<false>(in, out);
    case graph::Normalize::Kind::layer: return normalize_lines<true>(in, out);
    case graph::Normalize::Kind::group: return normalize_groups(op.groups, in, out);
  }
}

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(normalize_kernel);

void cpu::run_normalize(const graph::Normalize& op, Tiles in, const Tile& out) {
  HWY_DYNAMIC_DISPATCH(normalize_kernel)(op, in, out);
}

}  // namespace rectiflow
#endif
