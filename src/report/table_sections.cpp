#include "report/table_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "report/html.hpp"

namespace rectiflow::report {
namespace {

constexpr std::size_t kShownColumns = 200;
constexpr std::size_t kShownBins = 24;
constexpr std::size_t kListedPairs = 20;

/// The first bins that either side has rows in.
std::vector<std::size_t> shown_bins(const ColumnComparison& column) {
  std::vector<std::size_t> bins;
  for (std::size_t k = 0; k < column.bins.size(); ++k) {
    // Among numbers an empty bin shows a gap; the last two may be only the other and the missing.
    if (k + 2 < column.bins.size() ? k + 2 < kShownBins : column.real[k] + column.synthetic[k] > 0) bins.push_back(k);
  }
  return bins;
}

std::string column_html(const ColumnComparison& column) {
  const double peak = std::max(*std::max_element(column.real.begin(), column.real.end()),
                               *std::max_element(column.synthetic.begin(), column.synthetic.end()));
  std::string html = fmt::format("<figure><figcaption>{}</figcaption><p>error {:.2f}%, floor {:.2f}%</p>\n",
                                 escaped(column.name), column.error, column.floor);
  for (const std::size_t k : shown_bins(column)) {
    html += fmt::format(R"(<div title="real {:.2f}%, generated {:.2f}%"><span>{}</span><span>)"
                        R"(<b style="width:{:.1f}%"></b><i style="width:{:.1f}%"></i></span></div>)",
                        100 * column.real[k], 100 * column.synthetic[k], escaped(column.bins[k]),
                        100 * column.real[k] / peak, 100 * column.synthetic[k] / peak);
  }
  return html + "</figure>\n";
}

std::string columns_section(const Evaluation& evaluation) {
  const std::size_t count = std::min(evaluation.columns.size(), kShownColumns);
  std::string html = "<div class=\"bars\">\n";
  for (std::size_t j = 0; j < count; ++j) html += column_html(evaluation.columns[j]);
  return section(
      "Columns",
      fmt::format("The share of real rows, in blue, and of generated rows, in orange, for {} of {} learnt columns. "
                  "Numbers are in equal bins, named by where they start; the outer two take in the tails.",
                  count, evaluation.columns.size()),
      html + "</div>\n");
}

/// Shares from 0 to 1 on a scale that both sides have in common, with the thin parts brought out.
Matrix shades(const PairComparison& pair, bool real) {
  Matrix result = real ? pair.real : pair.synthetic;
  const double peak = *std::max_element(pair.real.flat().begin(), pair.real.flat().end());
  for (double& share : result.flat()) share = std::sqrt(std::min(share / peak, 1.0));
  return result;
}

std::string joint_html(const Evaluation& evaluation, const PairComparison& pair, bool real) {
  const ColumnComparison& across = evaluation.columns[pair.first];
  const ColumnComparison& up = evaluation.columns[pair.second];
  const Matrix shade = shades(pair, real);
  std::string html = fmt::format("<figure><figcaption>{}: {} against {}</figcaption><table class=\"joint\">\n",
                                 real ? "Real" : "Generated", escaped(up.name), escaped(across.name));
  std::vector<std::size_t> rows = shown_bins(up);
  std::reverse(rows.begin(), rows.end());
  for (const std::size_t i : rows) {
    html += fmt::format("<tr><th>{}</th>", escaped(up.bins[i]));
    for (const std::size_t j : shown_bins(across)) {
      html += fmt::format(R"(<td style="background:#{:06x}{:02x}"></td>)", real ? kRealColour : kModelColour,
                          std::lround(255 * shade(i, j)));
    }
    html += "</tr>\n";
  }
  html += "<tr><th></th>";
  for (const std::size_t j : shown_bins(across))
    html += fmt::format("<th><span>{}</span></th>", escaped(across.bins[j]));
  return html + "</tr></table></figure>\n";
}

std::string pairs_section(const Evaluation& evaluation) {
  std::string html = "<div class=\"charts\">\n";
  for (const PairComparison& pair : evaluation.pairs) {
    if (pair.real.size() > 0) html += joint_html(evaluation, pair, true) + joint_html(evaluation, pair, false);
  }
  html += "</div>\n<table>\n<tr><th>Worst pairs</th><th>Error, %</th><th>Floor</th><th>Correlation</th></tr>\n";
  for (const PairComparison& pair :
       std::span(evaluation.pairs).first(std::min(evaluation.pairs.size(), kListedPairs))) {
    html += fmt::format("<tr><td>{}, {}</td><td>{:.2f}</td><td>{:.2f}</td><td>{}</td></tr>\n",
                        escaped(evaluation.columns[pair.first].name), escaped(evaluation.columns[pair.second].name),
                        pair.error, pair.floor,
                        pair.real_correlation ? fmt::format("{:.3f} real, {:.3f} generated", *pair.real_correlation,
                                                            pair.synthetic_correlation.value_or(0))
                                              : "");
  }
  return section("Pairs", "The columns that depend most on each other, and then the pairs that are learnt least well.",
                 html + "</table>\n");
}

std::string nearness_section(const std::vector<Nearness>& nearness) {
  constexpr std::size_t kQuantiles = 100;
  Chart chart{"Distance from a sample to the nearest real row",
              {"distance", 0, 1e-9},
              {"% of samples within it", 0, 100},
              {},
              0.62};
  for (const auto member : {&Nearness::training, &Nearness::held_out}) {
    std::vector<double> distances;
    distances.reserve(nearness.size());
    for (const Nearness& sample : nearness) distances.push_back(sample.*member);
    std::sort(distances.begin(), distances.end());
    Matrix line(1, 2 * kQuantiles);
    for (std::size_t k = 0; k < kQuantiles; ++k) {
      line(0, 2 * k) = distances[k * distances.size() / kQuantiles];
      line(0, 2 * k + 1) = 100.0 * k / kQuantiles;
      chart.x.to = std::max(chart.x.to, line(0, 2 * k));
    }
    const bool training = member == &Nearness::training;
    chart.layers.push_back({Mark::lines,
                            {training ? kModelColour : kRealColour, 1.8},
                            {line},
                            training ? "training rows" : "as many held-out rows"});
  }
  return section("Nearness",
                 "A model that has memorised rows puts its samples nearer to them than to rows that it never saw. "
                 "Curves that agree are no guarantee of privacy.",
                 charts_html({&chart, 1}));
}

}  // namespace

std::string table_sections(const Evaluation& evaluation) {
  std::string html = columns_section(evaluation);
  if (!evaluation.pairs.empty()) html += pairs_section(evaluation);
  if (!evaluation.nearness.empty()) html += nearness_section(evaluation.nearness);
  return html;
}

std::string table_picture(const Evaluation& evaluation) {
  std::vector<PairComparison> pairs = evaluation.pairs;
  std::erase_if(pairs, [](const PairComparison& pair) { return pair.real.size() == 0; });
  if (pairs.empty())
    fail("a picture of a table shows pairs of columns, and this one has none.\n  End the name with .html.");
  Canvas canvas(2, pairs.size(), 360, 360);
  for (std::size_t panel = 0; panel < 2 * pairs.size(); ++panel) {
    canvas.select(panel, {0, 0}, {1, 1});
    canvas.heat(shades(pairs[panel / 2], panel % 2 == 0), panel % 2 == 0 ? kRealColour : kModelColour);
  }
  return canvas.png();
}

}  // namespace rectiflow::report
