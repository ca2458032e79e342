#pragma once

#include <optional>

#include "rectiflow/dual.hpp"
#include "rectiflow/schedule.hpp"
#include "rectiflow/score_weights.hpp"

namespace rectiflow {

/// With (a, b) from the schedule and eps standard normal:
enum class PathKind {
  /// x_t = a x0 + b x1.
  rectified,
  /// x_t = a x0 + b x1 + sigma eps. Both ends are smoothed.
  two_sided,
  /// x_t = (start_mean a + b) x1 + (start_scale a + sigma_min b) eps. There is no x0.
  one_sided,
  /// x_t = a x0 + b x1 + sigma sqrt(t (1 - t)) eps.
  bridge,
};

/// x_t = source x0 + data x1 + noise eps, and its velocity is the same sum with the derivatives.
struct PathCoefficients {
  Dual source;
  Dual data;
  Dual noise;
};

/// The sum source x0 + data x1 + noise eps.
struct PathWeights {
  double source = 0;
  double data = 0;
  double noise = 0;
};

/// The built-in conditional paths.
struct GaussianPath {
  PathKind kind = PathKind::rectified;
  Schedule schedule = {};
  double sigma = 0;
  double sigma_min = 0;
  double start_mean = 0;
  double start_scale = 1;

  /// Refuses numbers that are out of range, or that this kind of path would ignore.
  void validate() const;

  /// Throws at an end where a derivative is infinite, as at both ends of a bridge; `position` never does.
  [[nodiscard]] PathCoefficients at(double t) const;
  /// x_t without its velocity. `position(0)` is the true starting law: it takes data rows if its `data` is not zero.
  [[nodiscard]] PathWeights position(double t) const;
  /// The standard deviation of x_t given x1 alone, for an independent N(0, I) source.
  [[nodiscard]] Dual spread(double t) const;
  /// One coordinate of u_t(x | x0, x1). A one-sided path ignores `x0`.
  [[nodiscard]] double conditional_velocity(double t, double x, double x0, double x1) const;
};

/// What a network is trained to give. Writing x_t = spread z + data x1, `data` is x1 and `noise` is z.
enum class Prediction { velocity, data, noise };

/// The regression target for `prediction`.
[[nodiscard]] PathWeights target_weights(const GaussianPath& path, Prediction prediction, double t);

/// wanted = state * x + known * y, for a prediction y at the point x.
struct Conversion {
  double state = 0;
  double known = 1;
};

/// How any one prediction gives any other. Throws where it does not, as for the data from the noise at t = 0.
[[nodiscard]] Conversion convert_prediction(const GaussianPath& path, Prediction known, Prediction wanted, double t);

/// v(x, t) = state * x + output * network(input_scale * x, time).
struct Readout {
  double time = 0;
  double input_scale = 1;
  double state = 0;
  double output = 1;
};

/// How to get the velocity at `t` from a network trained on `path`. With `new_schedule`, it is the velocity of the
/// same path under that schedule. Throws where the prediction does not determine the velocity.
[[nodiscard]] Readout velocity_readout(const GaussianPath& path, Prediction prediction,
                                       const std::optional<Schedule>& new_schedule, double t);

/// How to get the score from the velocity that `velocity_readout` gives. Throws where it is not determined.
[[nodiscard]] ScoreWeights score_weights(const GaussianPath& path, double t,
                                         const std::optional<Schedule>& new_schedule = {});

struct Interval {
  double from = 0;
  double to = 1;
};

/// [0, 1], less 0.01 at each end where the readout or the path's own velocity is singular, or nearly so.
[[nodiscard]] Interval regular_interval(const GaussianPath& path, Prediction prediction,
                                        const std::optional<Schedule>& new_schedule);

/// Conversions rest on how the pairs were drawn, which a path does not know. Each of these throws, with the reason,
/// unless its conversion holds. `independent_gaussian` says that x0 was N(0, I) and drawn independently of x1.
void check_prediction(const GaussianPath& path, Prediction prediction, bool independent_gaussian);
void check_schedule_change(const GaussianPath& path, bool independent_gaussian);
void check_score(const GaussianPath& path, bool independent_gaussian);

}  // namespace rectiflow
