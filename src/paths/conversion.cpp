// Conversions between velocity, data, noise and score. The state x = spread z + data x1 is one equation in the
// posterior means of z and x1 and a prediction is another, so every conversion is the same 2x2 solve.

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/fail.hpp"
#include "paths/coefficients.hpp"
#include "paths/held_readout.hpp"
#include "paths/root.hpp"
#include "rectiflow/path.hpp"

namespace rectiflow {
namespace {

/// The quantity noise z + data x1.
struct Blend {
  double noise = 0;
  double data = 0;
};

Blend predicted_blend(const TwoTerms& terms, Prediction prediction) {
  switch (prediction) {
    case Prediction::data: return {0, 1};
    case Prediction::noise: return {1, 0};
    default: return {terms.spread.derivative, terms.data.derivative};
  }
}

/// Empty where x and the `known` quantity y do not determine `wanted`.
std::optional<Conversion> convert_blend(const TwoTerms& terms, Blend known, Blend wanted) {
  const auto cross = [](Blend left, Blend right) { return left.noise * right.data - left.data * right.noise; };
  const Blend state{terms.spread.value, terms.data.value};
  const double determinant = cross(state, known);
  const Conversion result{cross(wanted, known) / determinant, cross(state, wanted) / determinant};
  if (std::isfinite(determinant) && std::isfinite(result.state) && std::isfinite(result.known)) return result;
  return std::nullopt;
}

/// The time at which the path, under its own schedule, is a multiple of what `schedule` makes it at `t`.
double matching_time(const GaussianPath& path, const Schedule& schedule, double t) {
  if (t == 0 || t == 1) return t;
  const auto direction = [&](const Schedule& which, Dual time) {
    if (path.kind != PathKind::one_sided) return unchecked_terms(path, which, time);
    // A one-sided path is a times its start plus b times its end, and b / a rises whatever those ends are.
    const auto [a, b] = which(time);
    return TwoTerms{a, b};
  };
  const TwoTerms wanted = direction(schedule, t);
  const auto mismatch = [&](Dual time) {
    const TwoTerms own = direction(path.schedule, time);
    return own.data * wanted.spread.value - own.spread * wanted.data.value;
  };
  return find_root(mismatch, 0, 1);
}

std::optional<Readout> try_readout(const GaussianPath& path, Prediction prediction,
                                   const std::optional<Schedule>& new_schedule, double t) {
  const Schedule& schedule = new_schedule ? *new_schedule : path.schedule;
  const TwoTerms sampled = unchecked_terms(path, schedule, Dual::variable(t));
  const bool changed = new_schedule && !(schedule.is_builtin() && schedule.name() == path.schedule.name());
  if (!changed && prediction == Prediction::velocity) return Readout{.time = t};

  const double time = changed ? matching_time(path, schedule, t) : t;
  const TwoTerms trained = changed ? unchecked_terms(path, path.schedule, Dual::variable(time)) : sampled;
  const auto conversion =
      convert_blend(trained, predicted_blend(trained, prediction), predicted_blend(sampled, Prediction::velocity));
  if (!conversion) return std::nullopt;
  const auto size = [](const TwoTerms& terms) { return terms.spread.value + std::abs(terms.data.value); };
  const double scale = size(trained) / size(sampled);
  return Readout{time, scale, conversion->state * scale, conversion->known};
}

std::string_view prediction_name(Prediction prediction) {
  if (prediction == Prediction::velocity) return "velocity";
  return prediction == Prediction::data ? "data" : "noise";
}

void require_two_terms(const GaussianPath& path, bool independent_gaussian, std::string_view what) {
  if (path.sigma == 0 || independent_gaussian) return;
  fail(
      "{} needs sigma = 0, or a Gaussian source with independent pairs: otherwise the source and the added noise are "
      "separate unknowns.\n  Use the rectified path, or predict the velocity and keep the schedule.",
      what);
}

}  // namespace

PathWeights target_weights(const GaussianPath& path, Prediction prediction, double t) {
  if (prediction == Prediction::velocity) {
    const auto [source, data, noise] = path.at(t);
    return {source.derivative, data.derivative, noise.derivative};
  }
  const PathWeights position = path.position(t);
  if (prediction == Prediction::data) return {.data = 1};
  if (path.kind == PathKind::one_sided) return {.noise = 1};
  if (path.sigma == 0) return {.source = 1};
  const double spread = std::hypot(position.source, position.noise);
  if (spread == 0) fail("the path holds no noise to predict at t = {}.\n  Use an earlier time.", t);
  return {position.source / spread, 0, position.noise / spread};
}

Conversion convert_prediction(const GaussianPath& path, Prediction known, Prediction wanted, double t) {
  const TwoTerms terms = unchecked_terms(path, path.schedule, Dual::variable(t));
  if (known == wanted) return {};
  if (const auto result = convert_blend(terms, predicted_blend(terms, known), predicted_blend(terms, wanted))) {
    return *result;
  }
  fail("the {} does not determine the {} at t = {}.\n  Use a time strictly between 0 and 1.", prediction_name(known),
       prediction_name(wanted), t);
}

Readout velocity_readout(const GaussianPath& path, Prediction prediction, const std::optional<Schedule>& new_schedule,
                         double t) {
  if (const auto readout = try_readout(path, prediction, new_schedule, t)) return *readout;
  fail(
      "a {} prediction under the {} schedule does not determine the velocity{} at t = {}.\n  Use a time strictly "
      "between 0 and 1.",
      prediction_name(prediction), path.schedule.name(),
      new_schedule ? fmt::format(" under the {} schedule", new_schedule->name()) : "", t);
}

ScoreWeights score_weights(const GaussianPath& path, double t, const std::optional<Schedule>& new_schedule) {
  const TwoTerms terms = unchecked_terms(path, new_schedule ? *new_schedule : path.schedule, Dual::variable(t));
  const double spread = terms.spread.value;
  // With no data in it the state is Gaussian, whatever the velocity says.
  if (terms.data == 0) return {-1 / (spread * spread), 0, spread};
  const auto conversion = convert_blend(terms, predicted_blend(terms, Prediction::velocity), {.noise = -1 / spread});
  if (!conversion) {
    fail("the velocity does not determine the score at t = {}.\n  Use a time strictly between 0 and 1.", t);
  }
  return {conversion->state, conversion->known, spread};
}

Interval regular_interval(const GaussianPath& path, Prediction prediction,
                          const std::optional<Schedule>& new_schedule) {
  constexpr double kMargin = 0.01;
  const auto margin_at = [&](double end) {
    const auto readout = try_readout(path, prediction, new_schedule, end);
    // A tiny sigma-min leaves the weights finite, but larger than a true pole makes them at the margin.
    const bool regular = readout && std::max(std::abs(readout->state), std::abs(readout->output)) <= 1 / kMargin &&
                         is_finite(unchecked_coefficients(path, path.schedule, Dual::variable(end)));
    return regular ? 0 : kMargin;
  };
  return {margin_at(0), 1 - margin_at(1)};
}

Readout held_readout(const GaussianPath& path, Prediction prediction, const std::optional<Schedule>& new_schedule,
                     Interval regular, double t) {
  const Schedule& schedule = new_schedule ? *new_schedule : path.schedule;
  if (t >= regular.from || isfinite(schedule(Dual::variable(0)).b)) {
    return velocity_readout(path, prediction, new_schedule, std::clamp(t, regular.from, regular.to));
  }
  // The schedule sets off at infinite speed, so the field at the margin's edge would fall short. Take the one from
  // halfway along b, at the mean speed of b.
  constexpr double kFarthest = 1.0 / 3;
  const double covered = schedule(regular.from).b.value;
  if (covered > kFarthest) {
    fail(
        "the {} schedule goes {:.0f}% of its way before t = {}, too fast for a sampler to follow.\n  Sample with "
        "--schedule linear.",
        schedule.name(), 100 * covered, regular.from);
  }
  const double halfway = find_root([&](Dual time) { return schedule(time).b - covered / 2; }, 0, regular.from);
  const double pace = covered / regular.from / schedule.at(halfway).b.derivative;
  const Readout there = velocity_readout(path, prediction, new_schedule, halfway);
  return {there.time, there.input_scale, pace * there.state, pace * there.output};
}

void check_prediction(const GaussianPath& path, Prediction prediction, bool independent_gaussian) {
  if (prediction == Prediction::velocity) return;
  if (prediction == Prediction::noise && path.start_mean < 0) {
    fail(
        "with a start-mean below zero the path holds no data at some time on its way, and there the noise does not "
        "determine the velocity.\n  Predict the velocity or the data.");
  }
  require_two_terms(path, independent_gaussian, fmt::format("{} prediction", prediction_name(prediction)));
}

void check_schedule_change(const GaussianPath& path, bool independent_gaussian) {
  require_two_terms(path, independent_gaussian, "a change of schedule");
}

void check_score(const GaussianPath& path, bool independent_gaussian) {
  if (path.kind == PathKind::one_sided || independent_gaussian) return;
  fail(
      "the score follows from the velocity only for a Gaussian source with independent pairs, so not after optimal "
      "transport, reflow or a source file.\n  Use a deterministic solver.");
}

}  // namespace rectiflow
