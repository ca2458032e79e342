#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rectiflow/dual.hpp"

namespace rectiflow {

/// `a` weights the source and `b` the data.
struct ScheduleValues {
  Dual a;
  Dual b;
};

/// How fast a path moves: (a, b) goes from exactly (1, 0) at t = 0 to exactly (0, 1) at t = 1.
class Schedule {
 public:
  using Formula = std::function<ScheduleValues(Dual t)>;

  /// Linear: (1 - t, t).
  Schedule();
  /// A user's own. It is refused unless it has the right ends, `a` never rises and `b` never falls.
  /// `formula` is called from several threads.
  explicit Schedule(Formula formula);

  /// (1 - t^power, t^power).
  [[nodiscard]] static Schedule polynomial(double power);
  /// (cos, sin) of pi t / 2.
  [[nodiscard]] static Schedule cosine();
  /// a^2 + b^2 = 1, from the diffusion whose rate runs linearly from 0.1 at the data to 20 at the source. That
  /// diffusion still holds 0.0066 of the data at t = 0, so b is eased to zero over t < 0.1 and the start is the source.
  [[nodiscard]] static Schedule variance_preserving();
  /// "linear", "polynomial:POWER", "cosine" or "variance-preserving" ("vp" for short).
  [[nodiscard]] static Schedule parse(std::string_view name);

  /// What `parse` reads back, or "custom".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_builtin() const;

  /// Values and time derivatives. Throws outside [0, 1], and at an end where a derivative is infinite.
  [[nodiscard]] ScheduleValues at(double t) const;
  /// For use inside other formulas on duals: as `at`, but an infinite derivative is passed on.
  [[nodiscard]] ScheduleValues operator()(Dual t) const;

 private:
  Schedule(std::string name, Formula formula);

  std::string name_;
  Formula formula_;
};

/// How training times are drawn.
enum class TimeSampling {
  uniform,
  /// The logistic function of a standard normal: dense in the middle.
  logit_normal,
  /// Density proportional to cosh(4 (t - 1/2)): dense at both ends.
  u_shaped,
};

/// The time below which a share `u` of the draws lie.
[[nodiscard]] double time_quantile(TimeSampling sampling, double u);

}  // namespace rectiflow
