#include "rectiflow/parts.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.hpp"
#include "core/blocks.hpp"
#include "core/random.hpp"
#include "model/options/option_text.hpp"
#include "model/sampling/solver_choice.hpp"

namespace rectiflow {
namespace {

SolveOptions own_field_solver(const SampleOptions& options, double from, double to, bool with_density) {
  text::check_ranges(sample_options(), options);
  if (options.schedule || options.guidance || options.device != Device::cpu ||
      options.precision != Precision::automatic) {
    fail("--schedule, --guidance, --device and --precision apply only to a model.\n  Leave them out.");
  }
  SolveOptions solve = chosen_solver(options, with_density);
  solve.from = from;
  solve.to = to;
  return solve;
}

void check_ends(const std::optional<MatrixView>& x0, MatrixView x1, std::span<const double> t) {
  if (x0 && (x0->rows() != x1.rows() || x0->cols() != x1.cols())) {
    fail("x0 is {} x {} and x1 is {} x {}.\n  Give them one shape.", x0->rows(), x0->cols(), x1.rows(), x1.cols());
  }
  if (t.size() != x1.rows()) fail("there are {} times for {} rows.\n  Give one a row.", t.size(), x1.rows());
  for (const double time : t) {
    if (!(time >= 0 && time <= 1)) fail("a path has no time {}.\n  Give times from 0 to 1.", time);
  }
}

}  // namespace

PathSampler::PathSampler(GaussianPath path, TimeSampling times, Prediction prediction, std::uint64_t seed)
    : path_(std::move(path)), times_(times), prediction_(prediction), seed_(seed) {
  path_.validate();
  check_prediction(path_, prediction_, true);
}

std::vector<double> PathSampler::draw_times(std::size_t count) {
  constexpr float kEdge = 0x1p-24F;
  const RandomStream random = RandomStream(seed_, "path times").fork(calls_++);
  std::vector<double> times(count);
  for (std::size_t i = 0; i < count; ++i) {
    times[i] = std::clamp(static_cast<float>(time_quantile(times_, random.uniform(i))), kEdge, 1 - kEdge);
  }
  return times;
}

template <std::floating_point T>
void PathSampler::draw(std::optional<MatrixView> x0, MatrixView x1, std::span<const double> t, Rows<T> x,
                       Rows<T> target) {
  check_ends(x0, x1, t);
  if (x.size() != x1.rows() * x1.cols() || target.size() != x.size()) {
    fail("the results do not have the shape of x1.\n  Give them {} x {} values each.", x1.rows(), x1.cols());
  }
  const RandomStream random = RandomStream(seed_, "path noise").fork(calls_++);
  const bool one_sided = path_.kind == PathKind::one_sided;
  std::vector<double> source;
  std::vector<float> noise;
  for_each_block(x1, [&](std::size_t first, Rows<const double> data) {
    source.resize(data.size());
    noise.resize(data.size());
    if (x0) {
      x0->read(first, {source.data(), data.rows(), data.cols()});
    } else {
      cpu::fill_normal(random.fork(0), first * data.cols(), noise);
      std::copy(noise.begin(), noise.end(), source.begin());
    }
    if (path_.sigma > 0) cpu::fill_normal(random, first * data.cols(), noise);
    for (std::size_t i = 0; i < data.rows(); ++i) {
      const auto blend = [&](PathWeights weights, std::span<T> out) {
        if (one_sided) std::swap(weights.source, weights.noise);
        for (std::size_t j = 0, k = i * data.cols(); j < data.cols(); ++j, ++k) {
          out[j] = static_cast<T>(weights.source * source[k] + weights.data * data(i, j) + weights.noise * noise[k]);
        }
      };
      blend(path_.position(t[first + i]), x.row(first + i));
      blend(target_weights(path_, prediction_, t[first + i]), target.row(first + i));
    }
  });
  const auto bad = std::find_if(x.flat().begin(), x.flat().end(), [](T value) { return !std::isfinite(value); });
  if (bad == x.flat().end()) return;
  fail("row {} of x0 or x1 is not finite.\n  Replace the value or remove the row.",
       (bad - x.flat().begin()) / x.cols() + 1);
}

template void PathSampler::draw(std::optional<MatrixView>, MatrixView, std::span<const double>, Rows<float>,
                                Rows<float>);
template void PathSampler::draw(std::optional<MatrixView>, MatrixView, std::span<const double>, Rows<double>,
                                Rows<double>);

void transport(VelocityField& field, MatrixView start, const Journey& journey, const SampleOptions& options,
               const std::optional<GaussianPath>& path, const RowSink& sink) {
  SolveOptions how = own_field_solver(options, journey.from.value_or(0), journey.to.value_or(1), false);
  if (path.has_value() != (how.method == Method::stochastic)) {
    fail("the stochastic solver needs the field's path, and no other does.\n  Give both or neither.");
  }
  if (path) {
    check_score(*path, true);
    how.score = [&](double t) { return score_weights(*path, t); };
  }
  if (journey.frames) {
    how.times = frame_times(how.from, how.to, *journey.frames);
    how.on_time = [&](std::size_t /*index*/, Rows<const double> rows) { sink.write(rows); };
  }
  Matrix x = start.to_matrix();
  sink.begin({.rows = x.rows(), .cols = x.cols(), .frames = journey.frames, .numbers = OutputLayout::Numbers::f64});
  solve(field, x, how);
  if (!journey.frames) sink.write(x);
}

DensityChange transport_with_density(VelocityField& field, Rows<double> x, double from, double to,
                                     const SampleOptions& options) {
  return solve_with_density(field, x, own_field_solver(options, from, to, true), chosen_trace(options, x.cols()));
}

}  // namespace rectiflow
