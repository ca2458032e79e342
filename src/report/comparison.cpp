#include "report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/sampling/mover.hpp"
#include "model/timeline.hpp"
#include "report/projection.hpp"

namespace rectiflow::report {
namespace {

constexpr std::size_t kMostShownRows = 5000;
constexpr std::size_t kMostShownSnapshots = 12;
constexpr std::size_t kMostSnapshotRows = 1500;
constexpr std::array<Colour, 10> kClassColours{kRealColour, kModelColour, 0x23915a, 0xc7364a, 0x7d54b8,
                                               0x8a5a3c,    0xd667b5,     0x5f6875, 0xa3a018, 0x16a3b8};

/// Real and generated sets alternate.
struct ComparedSets {
  std::vector<std::string> titles;
  std::vector<Matrix> rows;

  void add(std::string title, Matrix set) {
    titles.push_back(std::move(title));
    rows.push_back(std::move(set));
  }
};

/// Puts the given columns first, since a conditional model is right only if it has their joint law right.
Matrix after_given(const Subject& subject, Rows<const double> points) {
  const std::size_t given = subject.model.schema.given_encoding.dimension();
  Matrix joined(points.rows(), given + points.cols());
  for (std::size_t i = 0; i < joined.rows(); ++i) {
    for (std::size_t j = 0; j < joined.cols(); ++j) {
      joined(i, j) = j < given ? subject.real.conditions(i, j) : points(i, j - given);
    }
  }
  return joined;
}

ComparedSets sampled_sets(const Subject& subject) {
  const std::size_t count = std::min({kMostShownRows, subject.real.points.rows(), subject.starts.rows()});
  Matrix generated(subject.starts.slice(0, count));
  Mover(subject.model, subject.options, {.rows = count}, subject.monitor).move(generated, subject.conditions);
  ComparedSets sets;
  sets.add("Real", after_given(subject, Matrix(subject.real.points.slice(0, count))));
  sets.add("Generated", after_given(subject, generated));
  return sets;
}

/// Rows come from the latest earlier snapshot that the model was trained on, as in `evaluate`.
ComparedSets moved_sets(const Subject& subject) {
  const TimeColumn& course = subject.model.schema.time.value();
  const auto some_of = [](const Matrix& rows) {
    return Matrix(rows.slice(0, std::min(rows.rows(), kMostSnapshotRows)));
  };
  const std::size_t arrivals = subject.snapshots.size() - 1;
  ComparedSets sets;
  auto from = subject.snapshots.begin();
  std::size_t visited = 0;
  for (auto to = std::next(from); to != subject.snapshots.end(); ++to) {
    const bool trained = std::binary_search(course.snapshots.begin(), course.snapshots.end(), to->first);
    if (++visited * kMostShownSnapshots / arrivals > sets.rows.size() / 2) {
      const double start = model_time(subject.model.schema, from->first);
      const double end = model_time(subject.model.schema, to->first);
      Matrix moved = subject.modelled(some_of(from->second), start);
      Mover(subject.model, subject.options, {{start, end}, moved.rows()}, subject.monitor).move(moved, {});
      sets.add(fmt::format("Real at {}{}", to->first, trained ? "" : " (not trained on)"), some_of(to->second));
      sets.add(fmt::format("Moved from {} to {}", from->first, to->first), subject.pictured(std::move(moved), end));
    }
    if (trained) from = to;
  }
  return sets;
}

/// The outline of the bars, each as high as its percentage of `total` rows.
Matrix histogram(const Matrix& values, const Axis& axis, std::size_t bins, std::size_t total) {
  const double width = (axis.to - axis.from) / bins;
  std::vector<double> x(2 * bins);
  std::vector<double> y(2 * bins);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = axis.from + width * std::ceil(i / 2.0);
  for (const double value : values.flat()) {
    const double place = (value - axis.from) / width;
    if (place < 0 || place >= bins) continue;
    const auto bin = static_cast<std::size_t>(place);
    y[2 * bin + 1] = y[2 * bin] += 100.0 / total;
  }
  return line_through(x, y);
}

/// A layer for each class, if they are few enough to tell apart by colour.
std::vector<Layer> point_layers(const Subject& subject, const Matrix& rows, Colour colour) {
  const std::vector<std::string>& classes = subject.model.schema.classes;
  const double size = std::clamp(130 / std::sqrt(rows.rows()), 2.4, 6.0);
  if (classes.empty() || classes.size() > kClassColours.size()) return {{Mark::points, {colour, size, 0.6}, {rows}}};
  std::vector<Layer> layers;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    std::vector<double> members;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      if (subject.real.classes(i, 0) == k) members.insert(members.end(), rows.row(i).begin(), rows.row(i).end());
    }
    const Matrix frame(members.size() / rows.cols(), rows.cols(), members);
    layers.push_back({Mark::points, {kClassColours.at(k), size, 0.6}, {frame}, classes[k]});
  }
  return layers;
}

void turn_into_histograms(std::vector<Chart>& charts, const ComparedSets& sets) {
  const auto bins = static_cast<std::size_t>(std::clamp(1.5 * std::sqrt(sets.rows[0].rows()), 10.0, 80.0));
  double tallest = 0;
  for (std::size_t i = 0; i < charts.size(); ++i) {
    for (Layer& layer : charts[i].layers) {
      const Matrix bars = histogram(layer.frames[0], charts[i].x, bins, sets.rows[i].rows());
      for (std::size_t j = 1; j < bars.cols(); j += 2) tallest = std::max(tallest, bars(0, j));
      layer = {Mark::areas, {layer.pen.colour, 1.5}, {bars}, layer.label};
    }
  }
  for (Chart& chart : charts) {
    chart.y = {"% of rows", 0, 1.08 * tallest};
    chart.shape = 0.62;
  }
}

}  // namespace

std::vector<Chart> comparison_charts(const Subject& subject) {
  const Schema& schema = subject.model.schema;
  std::vector<Axis> columns = given_axes(schema);
  for (Axis& axis : modelled_axes(schema)) columns.push_back(std::move(axis));
  const Projection project(after_given(subject, Matrix(subject.real.points.view())), std::move(columns));

  ComparedSets sets = schema.time ? moved_sets(subject) : sampled_sets(subject);
  for (Matrix& rows : sets.rows) rows = project(rows);
  const std::vector<Axis> axes = project.axes_around(sets.rows, 0.002);
  std::vector<Chart> charts;
  for (std::size_t i = 0; i < sets.rows.size(); ++i) {
    charts.push_back({sets.titles[i], axes.front(), axes.back(),
                      point_layers(subject, sets.rows[i], i % 2 == 0 ? kRealColour : kModelColour)});
  }
  if (project.dimension() == 1) turn_into_histograms(charts, sets);
  return charts;
}

}  // namespace rectiflow::report
