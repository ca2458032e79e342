#pragma once

#include <cmath>
#include <compare>
#include <numbers>

namespace rectiflow {

/// A number and its derivative in time. Write a formula on duals and its derivative comes with it.
///
/// Call the functions unqualified: `exp(t)`, not `std::exp(t)`. Where first derivatives do not settle the answer, as
/// for the root of a zero that is not moving, the derivative is NaN rather than a guess; paths report that as an error.
struct Dual {
  double value = 0;
  double derivative = 0;

  constexpr Dual() = default;
  /// A plain number converts to a constant.
  constexpr Dual(double number, double rate = 0) : value(number), derivative(rate) {}
  /// The variable that derivatives are taken in.
  [[nodiscard]] static constexpr Dual variable(double number) { return {number, 1}; }

  friend constexpr Dual operator-(Dual x) { return {-x.value, -x.derivative}; }
  friend constexpr Dual operator+(Dual x, Dual y) { return {x.value + y.value, x.derivative + y.derivative}; }
  friend constexpr Dual operator-(Dual x, Dual y) { return x + -y; }
  friend constexpr Dual operator*(Dual x, Dual y) {
    return {x.value * y.value, x.derivative * y.value + x.value * y.derivative};
  }
  friend constexpr Dual operator/(Dual x, Dual y) {
    const double ratio = x.value / y.value;
    return {ratio, (x.derivative - ratio * y.derivative) / y.value};
  }
  constexpr Dual& operator+=(Dual other) { return *this = *this + other; }
  constexpr Dual& operator-=(Dual other) { return *this = *this - other; }
  constexpr Dual& operator*=(Dual other) { return *this = *this * other; }
  constexpr Dual& operator/=(Dual other) { return *this = *this / other; }

  /// Comparisons look at values alone, so a formula branches as it would on plain numbers.
  friend constexpr bool operator==(Dual x, Dual y) { return x.value == y.value; }
  friend constexpr std::partial_ordering operator<=>(Dual x, Dual y) { return x.value <=> y.value; }
  /// Whether the value and the derivative both are.
  friend bool isfinite(Dual x) { return std::isfinite(x.value) && std::isfinite(x.derivative); }

  friend Dual abs(Dual x) { return x.value < 0 ? -x : x; }
  friend Dual exp(Dual x) {
    const double power = std::exp(x.value);
    return x.chain(power, power);
  }
  friend Dual expm1(Dual x) { return x.chain(std::expm1(x.value), std::exp(x.value)); }
  friend Dual log(Dual x) { return x.chain(std::log(x.value), 1 / x.value); }
  friend Dual log1p(Dual x) { return x.chain(std::log1p(x.value), 1 / (1 + x.value)); }
  friend Dual sqrt(Dual x) {
    const double root = std::sqrt(x.value);
    return x.chain(root, 0.5 / std::abs(root));  // The root of -0.0 is -0.0, and its slope is still positive.
  }
  friend Dual pow(Dual x, Dual y) {
    Dual result = std::pow(x.value, y.value);
    // Each term is left out where it is exactly zero, since its other factor may be infinite or undefined there.
    if (y.value != 0) result.derivative += y.value * std::pow(x.value, y.value - 1) * x.derivative;
    if (y.derivative != 0 && result.value != 0) result.derivative += result.value * std::log(x.value) * y.derivative;
    return result;
  }
  friend Dual sin(Dual x) { return x.chain(std::sin(x.value), std::cos(x.value)); }
  friend Dual cos(Dual x) { return x.chain(std::cos(x.value), -std::sin(x.value)); }
  friend Dual tan(Dual x) { return sin(x) / cos(x); }
  friend Dual atan(Dual x) { return x.chain(std::atan(x.value), 1 / (1 + x.value * x.value)); }
  friend Dual sinh(Dual x) { return x.chain(std::sinh(x.value), std::cosh(x.value)); }
  friend Dual cosh(Dual x) { return x.chain(std::cosh(x.value), std::sinh(x.value)); }
  friend Dual tanh(Dual x) { return x.chain(std::tanh(x.value), std::pow(std::cosh(x.value), -2)); }
  friend Dual asinh(Dual x) { return x.chain(std::asinh(x.value), 1 / std::hypot(1.0, x.value)); }
  friend Dual erf(Dual x) { return x.chain(std::erf(x.value), x.erf_slope()); }
  friend Dual erfc(Dual x) { return x.chain(std::erfc(x.value), -x.erf_slope()); }

 private:
  [[nodiscard]] constexpr Dual chain(double result, double slope) const { return {result, slope * derivative}; }
  [[nodiscard]] double erf_slope() const { return 2 * std::numbers::inv_sqrtpi * std::exp(-value * value); }
};

/// The standard normal distribution function, accurate far into the lower tail.
[[nodiscard]] inline Dual normal_cdf(Dual x) { return 0.5 * erfc(-x / std::numbers::sqrt2); }

}  // namespace rectiflow
