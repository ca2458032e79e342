// The linear maps of Winograd's F(4, 3), compiled once for each instruction set. Four outputs of a filter g on six
// inputs d are ToSquare(FromWeights(g) * FromWindow(d)). FromSquare and ToWeights are the transposes, for g's gradient.
#if defined(RECTIFLOW_CPU_WINOGRAD_TRANSFORMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_CPU_WINOGRAD_TRANSFORMS_INL
#undef RECTIFLOW_CPU_WINOGRAD_TRANSFORMS_INL
#else
#define RECTIFLOW_CPU_WINOGRAD_TRANSFORMS_INL
#endif

#include "simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

inline constexpr std::size_t kSquare = 4;
inline constexpr std::size_t kWindow = 6;

// Polynomials are taken at 0, +-kNear, +-kFar and infinity. These round far less than the usual 1 and 2.
inline constexpr double kNear = 0.625;
inline constexpr double kFar = 1.5;
inline constexpr double kNear2 = kNear * kNear;
inline constexpr double kFar2 = kFar * kFar;
// One over the product of each point's differences from the other finite points.
inline constexpr double kZeroScale = 1 / (kNear2 * kFar2);
inline constexpr double kNearScale = 1 / (2 * kNear2 * (kNear2 - kFar2));
inline constexpr double kFarScale = 1 / (2 * kFar2 * (kFar2 - kNear2));

HWY_INLINE Real plus(Real a, double weight, Real b) { return multiply_add(real(weight), b, a); }

/// The values at `point` and at its negative of even + x odd.
HWY_INLINE void on_both_sides(Real even, double point, Real odd, Real* to) {
  to[0] = plus(even, point, odd);
  to[1] = hn::NegMulAdd(real(point), odd, even);
}

struct FromWindow {
  static constexpr std::size_t kFrom = kWindow, kTo = kWindow;
  static HWY_INLINE void apply(const Real* d, Real* to) {
    to[0] = plus(plus(d[4], -kNear2 - kFar2, d[2]), kNear2 * kFar2, d[0]);
    on_both_sides(plus(d[4], -kFar2, d[2]), kNear, plus(d[3], -kFar2, d[1]), to + 1);
    on_both_sides(plus(d[4], -kNear2, d[2]), kFar, plus(d[3], -kNear2, d[1]), to + 3);
    to[5] = plus(plus(d[5], -kNear2 - kFar2, d[3]), kNear2 * kFar2, d[1]);
  }
};

struct FromSquare {
  static constexpr std::size_t kFrom = kSquare, kTo = kWindow;
  static HWY_INLINE void apply(const Real* y, Real* to) {
    to[0] = y[0];
    on_both_sides(plus(y[0], kNear2, y[2]), kNear, plus(y[1], kNear2, y[3]), to + 1);
    on_both_sides(plus(y[0], kFar2, y[2]), kFar, plus(y[1], kFar2, y[3]), to + 3);
    to[5] = y[3];
  }
};

struct ToSquare {
  static constexpr std::size_t kFrom = kWindow, kTo = kSquare;
  static HWY_INLINE void apply(const Real* m, Real* y) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = plus(real(kNear) * (m[1] - m[2]), kFar, m[3] - m[4]);
    y[2] = plus(real(kNear2) * (m[1] + m[2]), kFar2, m[3] + m[4]);
    y[3] = plus(plus(m[5], kNear * kNear2, m[1] - m[2]), kFar * kFar2, m[3] - m[4]);
  }
};

struct FromWeights {
  static constexpr std::size_t kFrom = 3, kTo = kWindow;
  static HWY_INLINE void apply(const Real* g, Real* to) {
    to[0] = real(kZeroScale) * g[0];
    on_both_sides(real(kNearScale) * plus(g[0], kNear2, g[2]), kNear * kNearScale, g[1], to + 1);
    on_both_sides(real(kFarScale) * plus(g[0], kFar2, g[2]), kFar * kFarScale, g[1], to + 3);
    to[5] = g[2];
  }
};

struct ToWeights {
  static constexpr std::size_t kFrom = kWindow, kTo = 3;
  static HWY_INLINE void apply(const Real* m, Real* g) {
    g[0] = plus(plus(real(kZeroScale) * m[0], kNearScale, m[1] + m[2]), kFarScale, m[3] + m[4]);
    g[1] = plus(real(kNear * kNearScale) * (m[1] - m[2]), kFar * kFarScale, m[3] - m[4]);
    g[2] = plus(plus(m[5], kNear2 * kNearScale, m[1] + m[2]), kFar2 * kFarScale, m[3] + m[4]);
  }
};

/// Applies a map down and then across a square, whose entries `get(k)` and `put(k, value)` number line by line.
template <class Map, class Get, class Put>
HWY_INLINE void transform(const Get& get, const Put& put) {
  Real columns[Map::kFrom][Map::kTo];
  Real from[Map::kFrom];
  Real to[Map::kTo];
#pragma GCC unroll 6
  for (std::size_t x = 0; x < Map::kFrom; ++x) {
#pragma GCC unroll 6
    for (std::size_t y = 0; y < Map::kFrom; ++y) from[y] = get(y * Map::kFrom + x);
    Map::apply(from, columns[x]);
  }
#pragma GCC unroll 6
  for (std::size_t y = 0; y < Map::kTo; ++y) {
#pragma GCC unroll 6
    for (std::size_t x = 0; x < Map::kFrom; ++x) from[x] = columns[x][y];
    Map::apply(from, to);
#pragma GCC unroll 6
    for (std::size_t x = 0; x < Map::kTo; ++x) put(y * Map::kTo + x, to[x]);
  }
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
