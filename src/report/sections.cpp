#include "report/sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/comparison.hpp"
#include "report/html.hpp"
#include "report/marginal_charts.hpp"

namespace rectiflow::report {
namespace {

constexpr double kCurveShape = 0.62;

/// Logarithmic if the values span over a decade.
Axis axis_over(std::string label, const std::vector<double>& values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  if (*least > 0 && *most > 10 * *least) return {std::move(label), *least / 1.3, *most * 1.3, 0, 1, true};
  const double margin = std::max(0.08 * (*most - *least), 1e-3 * *most + 1e-12);
  return {std::move(label), *least - margin, *most + margin};
}

Chart loss_chart(const History& history) {
  std::vector<double> losses;
  std::vector<double> training;
  std::vector<double> held_out;
  for (const LossPoint& point : history.losses) {
    training.insert(training.end(), {static_cast<double>(point.step), point.training});
    if (point.held_out) held_out.insert(held_out.end(), {static_cast<double>(point.step), *point.held_out});
    losses.insert(losses.end(), {point.training, point.held_out.value_or(point.training)});
  }
  const Axis steps{"step", 0, 1.03 * history.done};
  Chart chart{"Loss during training", steps, axis_over("loss", losses), {}, kCurveShape};
  chart.layers.push_back({Mark::lines, {kModelColour, 1.8}, {Matrix(1, training.size(), training)}, "training"});
  if (!held_out.empty()) {
    chart.layers.push_back({Mark::lines, {kRealColour, 1.8}, {Matrix(1, held_out.size(), held_out)}, "held out"});
  }
  const auto best = static_cast<double>(history.best_step);
  chart.layers.push_back({Mark::dashes,
                          {kGrey, 1.2},
                          {line_through({best, best}, {chart.y.from, chart.y.to})},
                          fmt::format("chosen step, {}", history.best_step)});
  return chart;
}

Chart steps_chart(const Evaluation& evaluation, bool jumps) {
  std::vector<double> steps;
  std::vector<double> distances;
  for (const StepQuality& point : evaluation.by_steps) {
    steps.push_back(static_cast<double>(point.steps));
    distances.push_back(point.sliced_wasserstein);
  }
  const Matrix line = line_through(steps, distances);
  const Axis x{jumps ? "jumps" : "Euler steps", steps.front() / 1.2, steps.back() * 1.2, 0, 1, true, steps};
  std::vector<Layer> layers{{Mark::lines, {kModelColour, 1.8}, {line}, "model"},
                            {Mark::points, {kModelColour, 7}, {line}}};
  for (const Figure& figure : evaluation.figures) {
    if (figure.name != "sliced_wasserstein" || !figure.floor) continue;
    distances.push_back(*figure.floor);
    layers.push_back(
        {Mark::dashes, {kRealColour, 1.2}, {line_through({x.from, x.to}, {*figure.floor, *figure.floor})}, "floor"});
  }
  return {"Quality against the number of steps", x, axis_over("sliced Wasserstein", distances), layers, kCurveShape};
}

std::string on_units(const Subject& subject, const Motion& motion) {
  if (motion.projection.reduces()) return " Rows are projected on the principal components of the standardised data.";
  return subject.model.start.from_source ? "" : " The starting noise is drawn at the data's mean and scale.";
}

std::string fact_html(std::string_view name, std::string_view value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escaped(name), escaped(value));
}

}  // namespace

std::string comparison_section(const Subject& subject) {
  const Schema& schema = subject.model.schema;
  std::string text = schema.time ? "Each snapshot beside the rows that the flow carries there from the one before."
                                 : "Rows of the file beside as many drawn from the model.";
  if (schema.condition_width() > 0) text += " Each generated row has the conditions of one real row.";
  if (const std::size_t dimension = schema.points.dimension() + schema.given_encoding.dimension(); dimension > 2) {
    text += fmt::format(" The {} columns are standardised and projected on their principal components.", dimension);
  }
  return section("Real and generated", text, charts_html(comparison_charts(subject)));
}

std::string figures_section(const Evaluation& evaluation) {
  std::string html = "<table>\n<tr><th>Figure</th><th>Model</th><th>Floor</th><th>Meaning</th></tr>\n";
  for (const Figure& figure : evaluation.figures) {
    html +=
        fmt::format("<tr><td>{}</td><td>{:.4g}</td><td>{}</td><td>{}</td></tr>\n", escaped(figure.name), figure.value,
                    figure.floor ? fmt::format("{:.4g}", *figure.floor) : "", escaped(figure.meaning));
  }
  html += "</table>\n";
  for (const std::string& note : evaluation.notes) html += paragraph(note);
  return section("Figures",
                 "A floor is what real rows score on the same test. A model near it is as good as the test "
                 "can tell.",
                 html);
}

std::string curves_section(const Flow& flow, const Evaluation& evaluation) {
  std::vector<Chart> charts;
  if (!flow.history().losses.empty()) charts.push_back(loss_chart(flow.history()));
  if (!evaluation.by_steps.empty()) charts.push_back(steps_chart(evaluation, flow.model().network().mean_flow));
  return section("Training and sampling cost",
                 "The loss stays above zero wherever paths cross, because the field can only give their mean velocity. "
                 "The held-out loss is that of the averaged weights, which the model keeps from the chosen step.",
                 charts_html(charts));
}

std::string trajectories_section(const Subject& subject, const Motion& motion) {
  const char* text = subject.model.schema.legs() > 1
                         ? "Rows of the first snapshot, carried to the last. They may turn at each one between."
                         : "The more alike these two pictures are, the fewer solver steps the flow needs.";
  return section("Trajectories", text + on_units(subject, motion), charts_html(trajectory_charts(motion)));
}

std::string marginals_section(const Subject& subject, const Motion& motion) {
  const std::optional<std::string> reason = why_no_exact_field(subject.model);
  std::string text = reason ? fmt::format("This model has no exact field to compare with, because {}. ", *reason)
                            : fmt::format("The exact side is what perfect training on {} rows of the file would give. ",
                                          subject.real.points.rows());
  text += fmt::format("The learnt side is the density and mean velocity of {} particles that follow the model. {}",
                      subject.starts.rows(), reason ? "It is slightly blurred." : "Both have the same slight blur.");
  return section("Marginal density and field", text + on_units(subject, motion),
                 slider_html(motion.time_name, motion.times, 3 * motion.times.size() / 4) +
                     charts_html(marginal_charts(Marginals(subject, motion))));
}

std::string model_section(const Flow& flow) {
  std::string html = "<dl>\n";
  for (const Fact& fact : flow.describe()) html += fact_html(fact.name, fact.value);
  html += "</dl>\n<dl class=\"options\">\n";
  for (const auto& [name, value] : option_values(flow.options())) html += fact_html("--" + name, value);
  return section("Model", "What the model holds, and the options that it was trained with.", html + "</dl>\n");
}

}  // namespace rectiflow::report
