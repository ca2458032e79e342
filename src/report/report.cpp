#include "rectiflow/report.hpp"

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "model/options/option_text.hpp"
#include "report/comparison.hpp"
#include "report/gallery.hpp"
#include "report/html.hpp"
#include "report/sections.hpp"
#include "report/table_sections.hpp"

namespace rectiflow {
namespace report {
namespace {

std::string title_of(const Data& data) {
  const std::filesystem::path path = data.name;
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

std::string table_page(const Flow& flow, const Data& data, const Evaluation& evaluation) {
  return page(title_of(data), figures_section(evaluation) + table_sections(evaluation) +
                                  curves_section(flow, evaluation) + model_section(flow));
}

std::string image_page(const Flow& flow, const ImageTrial& trial) {
  const ImageEvaluation result = evaluate_images(trial);
  std::string html = samples_section(trial);
  html += figures_section(result.evaluation);
  html += nearest_section(trial, result);
  html += frames_section(trial);
  html += curves_section(flow, result.evaluation);
  html += steps_section(trial, result);
  return page(title_of(trial.real), html + model_section(flow));
}

std::string whole_page(const Flow& flow, const Data& data, const SampleOptions& options, const Inputs& inputs) {
  if (flow.model().table) return table_page(flow, data, evaluate(flow, data, options, inputs));
  if (flow.image()) return image_page(flow, {flow.model(), data, options, inputs});
  const Subject subject(flow, data, options, inputs);
  const Evaluation evaluation = evaluate(flow, data, options, inputs);
  const Motion motion(subject);
  std::string html = comparison_section(subject);
  html += figures_section(evaluation);
  html += curves_section(flow, evaluation);
  html += trajectories_section(subject, motion);
  html += marginals_section(subject, motion);
  html += model_section(flow);
  return page(title_of(data), html);
}

/// The comparison has only points and outlines.
void draw_comparison(Canvas& canvas, const Layer& layer) {
  const std::span<const double> xy = layer.frames.front().flat();
  for (std::size_t i = 0; i < xy.size(); i += 2) {
    const std::size_t from = layer.mark == Mark::points || i == 0 ? i : i - 2;
    canvas.line({xy[from], xy[from + 1]}, {xy[i], xy[i + 1]}, layer.pen);
  }
}

std::string picture(const Flow& flow, const Data& data, const SampleOptions& options, const Inputs& inputs) {
  if (options.trace || options.probes) fail("a picture shows no likelihood.\n  Leave out --trace and --probes.");
  if (flow.model().table) return table_picture(evaluate(flow, data, options, inputs));
  if (flow.image()) return image_picture({flow.model(), data, options, inputs});
  const std::vector<Chart> charts = comparison_charts(Subject(flow, data, options, inputs));
  const std::size_t width = charts.size() > 2 ? 360 : 520;
  Canvas canvas(2, charts.size() / 2, width, static_cast<std::size_t>(width * charts[0].shape));
  for (std::size_t i = 0; i < charts.size(); ++i) {
    canvas.select(i, {charts[i].x.from, charts[i].y.from}, {charts[i].x.to, charts[i].y.to});
    for (const Layer& layer : charts[i].layers) draw_comparison(canvas, layer);
  }
  return canvas.png();
}

}  // namespace
}  // namespace report

void write_report(const Flow& flow, const Data& data, const std::filesystem::path& path, const SampleOptions& options,
                  const Inputs& inputs) {
  const std::string extension = text::lower_case(path.extension().string());
  if (extension != ".html" && extension != ".png") {
    fail("{}: a report is a page or a picture.\n  End the name with .html or .png.", path.string());
  }
  AtomicFile file(path);
  file.write((extension == ".png" ? report::picture : report::whole_page)(flow, data, options, inputs));
  file.commit();
}

}  // namespace rectiflow
