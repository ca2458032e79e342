// Arithmetic for results that will be rounded to bf16, compiled once for each instruction set.
#if defined(RECTIFLOW_CPU_ROUGH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RECTIFLOW_CPU_ROUGH_INL
#undef RECTIFLOW_CPU_ROUGH_INL
#else
#define RECTIFLOW_CPU_ROUGH_INL
#endif

#include "simd/vector-inl.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

/// Four vectors, good to 2e-4, that a formula takes in place of one. Its steps then run interleaved, which hides their
/// latency, and division and exp2 take a third of the instructions.
struct Rough {
  static constexpr std::size_t kVectors = 4;
  Real part[kVectors];

  HWY_INLINE Rough(Real all) : part{all, all, all, all} {}
  HWY_INLINE Rough(Real a, Real b, Real c, Real d) : part{a, b, c, d} {}
};

#define RECTIFLOW_EACH_PART(expression)                                \
  const auto one = [&](std::size_t k) HWY_ATTR { return expression; }; \
  return { one(0), one(1), one(2), one(3) }

HWY_INLINE Rough operator+(const Rough& a, const Rough& b) { RECTIFLOW_EACH_PART(a.part[k] + b.part[k]); }
HWY_INLINE Rough operator-(const Rough& a, const Rough& b) { RECTIFLOW_EACH_PART(a.part[k] - b.part[k]); }
HWY_INLINE Rough operator*(const Rough& a, const Rough& b) { RECTIFLOW_EACH_PART(a.part[k] * b.part[k]); }
HWY_INLINE Rough operator/(const Rough& a, const Rough& b) {
  RECTIFLOW_EACH_PART(a.part[k] * hn::ApproximateReciprocal(b.part[k]));
}
HWY_INLINE Rough multiply_add(const Rough& a, const Rough& b, const Rough& c) {
  RECTIFLOW_EACH_PART(multiply_add(a.part[k], b.part[k], c.part[k]));
}
HWY_INLINE Rough fraction_of(const Rough& x) {
  RECTIFLOW_EACH_PART(Real{_mm512_reduce_ps(x.part[k].raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)});
}

/// Overflow gives infinity.
HWY_INLINE Rough saturating_exp2(const Rough& x) {
  const Rough f = fraction_of(x);
  const Rough power = multiply_add(
      multiply_add(multiply_add(f, real(0.0780244471), real(0.226067996)), f, real(0.695832824)), f, real(0.999925334));
  RECTIFLOW_EACH_PART(Real{_mm512_scalef_ps(power.part[k].raw, x.part[k].raw)});
}

#undef RECTIFLOW_EACH_PART

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
