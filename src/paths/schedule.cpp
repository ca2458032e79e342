#include "rectiflow/schedule.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/fail.hpp"
#include "paths/root.hpp"

namespace rectiflow {
namespace {

constexpr std::string_view kCustomScheduleName = "custom";

void check_schedule_formula(const Schedule::Formula& formula) {
  constexpr double kRounding = 1e-7;  // The root of a rounded zero is about 1e-8.
  constexpr int kChecks = 1024;
  if (!formula) fail("schedule: the function is empty.\n  Give one that returns (a, b) for a time.");
  for (const double t : {0.0, 1.0}) {
    const auto [a, b] = formula(Dual::variable(t));
    if (!(std::abs(a.value - (1 - t)) < kRounding && std::abs(b.value - t) < kRounding)) {
      fail("schedule: (a, b) is ({}, {}) at t = {}.\n  It must go from (1, 0) to (0, 1).", a.value, b.value, t);
    }
  }
  ScheduleValues before{1, 0};
  for (int i = 1; i < kChecks; ++i) {
    const double t = static_cast<double>(i) / kChecks;
    const ScheduleValues now = formula(Dual::variable(t));
    if (!isfinite(now.a) || !isfinite(now.b)) {
      fail("schedule: a value or derivative is not finite at t = {}.\n  Only the ends may be singular.", t);
    }
    if (now.a > before.a || now.b < before.b || now.a < 0 || now.b > 1) {
      fail("schedule: it is not monotone near t = {}.\n  a must fall from 1 to 0, and b rise from 0 to 1.", t);
    }
    before = now;
  }
}

ScheduleValues variance_preserving_values(Dual t) {
  constexpr double kRateAtData = 0.1;
  constexpr double kRateAtSource = 20;
  constexpr double kEasedUntil = 0.1;
  const auto log_data_weight = [](Dual age) {
    return -age * (kRateAtData + (kRateAtSource - kRateAtData) * age / 2) / 2;
  };
  Dual shortfall = -expm1(log_data_weight(1 - t));  // 1 - b, which keeps its digits near t = 1.
  if (t < kEasedUntil) shortfall += exp(log_data_weight(1)) * pow(1 - t / kEasedUntil, 3);
  return {sqrt(shortfall * (2 - shortfall)), 1 - shortfall};
}

double logit_normal_quantile(double u) {
  constexpr double kBeyondAnyDouble = 40;
  const double tail = std::min(u, 1 - u);
  const double z = find_root([&](Dual x) { return log(normal_cdf(x)) - std::log(tail); }, -kBeyondAnyDouble, 1);
  return 1 / (1 + std::exp(u < 0.5 ? -z : z));
}

}  // namespace

Schedule::Schedule() : Schedule("linear", [](Dual t) { return ScheduleValues{1 - t, t}; }) {}

Schedule::Schedule(Formula formula) : Schedule(std::string(kCustomScheduleName), std::move(formula)) {
  check_schedule_formula(formula_);
}

Schedule::Schedule(std::string name, Formula formula) : name_(std::move(name)), formula_(std::move(formula)) {}

Schedule Schedule::polynomial(double power) {
  constexpr double kSteepest = 32;
  if (!(power >= 1 / kSteepest && power <= kSteepest)) {
    fail("schedule: the polynomial's power is {0}.\n  Give one from 1/{1} to {1}, as in polynomial:2.", power,
         kSteepest);
  }
  return {fmt::format("polynomial:{}", power), [power](Dual t) {
            const Dual b = pow(t, power);
            return ScheduleValues{1 - b, b};
          }};
}

Schedule Schedule::cosine() {
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  return {"cosine", [](Dual t) { return ScheduleValues{sin(kQuarterTurn * (1 - t)), sin(kQuarterTurn * t)}; }};
}

Schedule Schedule::variance_preserving() { return {"variance-preserving", variance_preserving_values}; }

Schedule Schedule::parse(std::string_view name) {
  constexpr std::string_view kPolynomial = "polynomial:";
  if (name == "linear") return {};
  if (name == "cosine") return cosine();
  if (name == "variance-preserving" || name == "vp") return variance_preserving();
  if (name == "polynomial") return polynomial(2);
  if (name.starts_with(kPolynomial)) {
    double power = 0;
    const char* const end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + kPolynomial.size(), end, power);
    if (error == std::errc() && stop == end) return polynomial(power);
  }
  fail("schedule: \"{}\" is not known.\n  Choose linear, polynomial:POWER, cosine or variance-preserving.", name);
}

bool Schedule::is_builtin() const { return name_ != kCustomScheduleName; }

ScheduleValues Schedule::at(double t) const {
  const ScheduleValues values = (*this)(Dual::variable(t));
  if (!isfinite(values.a) || !isfinite(values.b)) {
    fail("the {} schedule has no finite derivative at t = {}.\n  Use a time strictly between 0 and 1.", name_, t);
  }
  return values;
}

ScheduleValues Schedule::operator()(Dual t) const {
  if (!(t >= 0 && t <= 1)) fail("t = {} is outside the path.\n  Use a time from 0 to 1.", t.value);
  ScheduleValues values = formula_(t);
  if (t == 0 || t == 1) {  // Exact ends: a rounded zero would turn a singular conversion into a huge finite one.
    const auto exact = [&](double rate) { return std::abs(rate) < 1e-14 * std::abs(t.derivative) ? 0 : rate; };
    values = {{1 - t.value, exact(values.a.derivative)}, {t.value, exact(values.b.derivative)}};
  }
  return values;
}

double time_quantile(TimeSampling sampling, double u) {
  if (!(u >= 0 && u <= 1)) fail("time sampling: {} is not a probability.\n  Give a number from 0 to 1.", u);
  if (sampling == TimeSampling::uniform || u == 0 || u == 1) return u;
  if (sampling == TimeSampling::logit_normal) return logit_normal_quantile(u);
  constexpr double kSharpness = 4;
  return std::clamp(0.5 + std::asinh((2 * u - 1) * std::sinh(kSharpness / 2)) / kSharpness, 0.0, 1.0);
}

}  // namespace rectiflow
