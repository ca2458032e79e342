#include "report/motion.hpp"

#include <algorithm>
#include <cmath>

#include "model/sampling/mover.hpp"
#include "model/timeline.hpp"

namespace rectiflow::report {
namespace {

/// Model times, which fall on the snapshots unless there are too many.
std::vector<double> frame_times(const Subject& subject) {
  constexpr std::size_t kMostGaps = 32;
  const Schema& schema = subject.model.schema;
  const double from = schema.time ? model_time(schema, subject.snapshots.begin()->first) : 0;
  const std::size_t gaps = schema.legs() > kMostGaps ? kMostGaps : kMostGaps - kMostGaps % schema.legs();
  std::vector<double> times(gaps + 1);
  for (std::size_t i = 0; i <= gaps; ++i) times[i] = std::lerp(from, 1.0, static_cast<double>(i) / gaps);
  return times;
}

/// Of the pictured rows, in model time. Where stages have their own units, those move too.
Matrix pictured_velocity(const Subject& subject, const Matrix& x, Matrix velocity, double t) {
  if (subject.model.schema.stages.empty()) return velocity;
  const double step = t < 1 ? 1e-7 : -1e-7;
  for (std::size_t i = 0; i < x.size(); ++i) velocity.flat()[i] = x.flat()[i] + step * velocity.flat()[i];
  const Matrix now = subject.pictured(x, t);
  Matrix later = subject.pictured(std::move(velocity), t + step);
  for (std::size_t i = 0; i < x.size(); ++i) later.flat()[i] = (later.flat()[i] - now.flat()[i]) / step;
  return later;
}

/// In one dimension, time runs along the horizontal axis.
Chart chart_through(const Motion& motion, std::string title, const std::vector<std::size_t>& frames) {
  const bool flat = motion.axes.size() == 1;
  const std::size_t count = std::min<std::size_t>(motion.positions[0].rows(), flat ? 100 : 200);
  const double elapsed = motion.times.back() - motion.times.front();
  Matrix lines(count, 2 * frames.size());
  Matrix starts(count, 2);
  Matrix ends(count, 2);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < frames.size(); ++k) {
      const std::span<const double> at = motion.positions[frames[k]].row(i);
      lines(i, 2 * k) = flat ? motion.times[frames[k]] : at.front();
      lines(i, 2 * k + 1) = at.back();
    }
    std::copy_n(lines.row(i).begin(), 2, starts.row(i).begin());
    std::copy_n(lines.row(i).end() - 2, 2, ends.row(i).begin());
  }
  const Axis time{motion.time_name, motion.times.front() - 0.02 * elapsed, motion.times.back() + 0.02 * elapsed};
  return {std::move(title),
          flat ? time : motion.axes.front(),
          motion.axes.back(),
          {{Mark::lines, {kInk, 0.8, 0.4}, {lines}},
           {Mark::points, {kGrey, 4}, {starts}, "start"},
           {Mark::points, {kModelColour, 4.5}, {ends}, "end"}},
          flat ? 0.75 : 1};
}

}  // namespace

Motion::Motion(const Subject& subject)
    : projection(Matrix(subject.real.points.view()), modelled_axes(subject.model.schema)) {
  const Schema& schema = subject.model.schema;
  if (schema.time) time_name = schema.time->name.empty() ? "time" : schema.time->name;
  const std::vector<double> stops = frame_times(subject);
  // The frames show the field itself, whatever solver draws the samples.
  const SampleOptions options{.solver = Method::midpoint,
                              .guidance = subject.options.guidance,
                              .schedule = subject.options.schedule,
                              .threads = subject.options.threads,
                              .device = subject.options.device,
                              .precision = subject.options.precision};
  Matrix x = subject.starts;
  Matrix velocity = x;
  Mover mover(subject.model, options, {stops, x.rows()}, subject.monitor);
  for (std::size_t frame = 0; frame < stops.size(); ++frame) {
    if (frame > 0) mover.move(x, subject.conditions, 0, frame - 1);
    mover.field().set_conditions(subject.conditions);
    mover.field().velocity({x, std::vector(x.rows(), stops[frame])}, velocity);
    const Dual time = users_time(schema, stops[frame]);
    times.push_back(time.value);
    positions.push_back(projection(subject.pictured(x, stops[frame])));
    velocities.push_back(projection(pictured_velocity(subject, x, velocity, stops[frame])));
    for (double& value : velocities.back().flat()) value /= time.derivative;
    subject.monitor.advance({"following trajectories", frame + 1, stops.size()});
  }
  axes = projection.axes_around(positions, 0.01);
}

std::vector<Chart> trajectory_charts(const Motion& motion) {
  std::vector<std::size_t> frames(motion.times.size());
  for (std::size_t k = 0; k < frames.size(); ++k) frames[k] = k;
  return {chart_through(motion, "Along the learnt field", frames),
          chart_through(motion, "The same ends, joined straight", {0, frames.back()})};
}

}  // namespace rectiflow::report
