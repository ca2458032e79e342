#include "report/marginals.hpp"

#include <algorithm>
#include <cmath>

#include "rectiflow/exact_field.hpp"

namespace rectiflow::report {
namespace {

Matrix cell_centres(const std::vector<Axis>& axes, std::size_t side) {
  Matrix nodes(axes.size() == 1 ? side : side * side, axes.size());
  for (std::size_t i = 0; i < nodes.rows(); ++i) {
    for (std::size_t k = 0, place = i; k < axes.size(); ++k, place /= side) {
      nodes(i, k) = std::lerp(axes[k].from, axes[k].to, (place % side + 0.5) / side);
    }
  }
  return nodes;
}

void add_frame(Marginal& marginal, ExactField& field, const Matrix& nodes, double t) {
  const std::span<double> density = marginal.density.emplace_back(nodes.rows(), 1).flat();
  const Rows<double> velocity = marginal.velocity.emplace_back(nodes.rows(), nodes.cols());
  field.evaluate({nodes, std::vector(nodes.rows(), t)}, {.velocity = velocity, .log_density = density});
  for (double& value : density) value = std::exp(value);
}

ComponentPath blurred_components(const Subject& subject, double blur) {
  GaussianPath path = subject.model.path();
  path.schedule = subject.options.schedule.value_or(path.schedule);
  const Interval regular = regular_interval(path, Prediction::velocity, {});
  return [=](double time) {
    const double t = std::clamp(time, regular.from, regular.to);
    const Dual spread = path.spread(t);
    return Components{0, path.at(t).data, sqrt(spread * spread + blur * blur)};
  };
}

}  // namespace

std::optional<std::string> why_no_exact_field(const Model& model) {
  if (model.schema.time) return "it runs between snapshots, not from Gaussian noise";
  if (model.start.from_source) return "it starts from rows of a source, not from Gaussian noise";
  if (model.options.own_path) return "it follows a path of your own";
  if (model.independent_gaussian()) return std::nullopt;
  return model.lineage.empty() ? "its pairs were chosen by optimal transport" : "its pairs were drawn by its teacher";
}

Marginals::Marginals(const Subject& subject, const Motion& motion)
    : axes(motion.axes), side(axes.size() == 1 ? 192 : 64), nodes(cell_centres(axes, side)) {
  // A 70th of the picture, and more where few particles would leave it grainy.
  const double blur = (axes[0].to - axes[0].from) / 70 * std::max(1.0, std::pow(6000.0 / subject.distinct_starts, 0.2));
  const ExactFieldOptions options{.threads = subject.options.threads.value_or(0)};
  std::optional<ExactField> of_rows;
  if (!why_no_exact_field(subject.model)) {
    of_rows.emplace(motion.projection(Matrix(subject.real.points.view())), blurred_components(subject, blur), options);
    exact.emplace();
  }
  // Each particle is a Gaussian centred on position + 0 velocity, where that 0 grows at rate 1.
  const auto moving = [blur](double /*t*/) { return Components{Dual::variable(0), 1, blur}; };
  for (std::size_t frame = 0; frame < motion.times.size(); ++frame) {
    ExactField of_particles(motion.velocities[frame], motion.positions[frame], moving, options);
    add_frame(learnt, of_particles, nodes, 0);
    if (exact && of_rows) add_frame(*exact, *of_rows, nodes, motion.times[frame]);
    subject.monitor.advance({"mapping the field", frame + 1, motion.times.size()});
  }
}

}  // namespace rectiflow::report
