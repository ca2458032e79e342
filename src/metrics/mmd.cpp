#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "metrics/panel_kernels.hpp"
#include "metrics/shared_frame.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {
namespace {

/// The mean of the kernel over pairs. Given one set twice, it leaves out the diagonal and visits half of the rest.
double mean_kernel(const Dense<float>& rows, const Dense<float>& columns, float sharpness, Team& team) {
  const bool same = &rows == &columns;
  Panels panels;
  panels.assign(columns);
  std::vector<double> totals(panels.size());
  team.each_task(panels.size(), [&](std::size_t panel, std::size_t /*lane*/) {
    const std::size_t count = panels.points_in(panel);
    const auto sum_over = [&](Rows<const float> part) {
      const auto sums = gaussian_sums(part, panels[panel], sharpness);
      return std::accumulate(sums.data(), sums.data() + count, 0.0);
    };
    const std::size_t first = panel * kPanelWidth;
    totals[panel] =
        same ? 2 * sum_over(rows.slice(0, first)) + sum_over(rows.slice(first, count)) - count : sum_over(rows);
  });
  return std::accumulate(totals.begin(), totals.end(), 0.0) / rows.rows() / (columns.rows() - (same ? 1 : 0));
}

}  // namespace

double squared_mmd(MatrixView first, MatrixView second, double bandwidth, std::size_t threads) {
  if (!(bandwidth > 0))
    fail("MMD: the bandwidth is {}.\n  Give a positive one, such as the median distance.", bandwidth);
  const SharedFrame frame(first, second, kMostMmdRows);
  if (first.rows() < 2 || second.rows() < 2) fail("MMD: a set has only one row.\n  Give each at least two.");
  const Dense<float> a = frame.place<float>(first);
  const Dense<float> b = frame.place<float>(second);
  const auto sharpness = static_cast<float>(std::min<double>(
      std::numbers::log2e / 2 * std::pow(frame.unit() / bandwidth, 2), std::numeric_limits<float>::max()));
  Team team(threads);
  return mean_kernel(a, a, sharpness, team) + mean_kernel(b, b, sharpness, team) -
         2 * mean_kernel(a, b, sharpness, team);
}

double median_distance(MatrixView first, MatrixView second) {
  constexpr std::size_t kRowsPerSet = 512;
  const SharedFrame frame(first, second, kMostMetricRows);
  Matrix sample(std::min(first.rows(), kRowsPerSet) + std::min(second.rows(), kRowsPerSet), first.cols());
  std::size_t filled = 0;
  for (const MatrixView& set : {first, second}) {
    const std::size_t count = std::min(set.rows(), kRowsPerSet);
    for (std::size_t i = 0; i < count; ++i) set.read(i * set.rows() / count, sample.slice(filled++, 1));
  }
  const Dense<float> points = frame.place<float>(sample);
  Panels panels;
  panels.assign(points);
  Dense<float> all(points.rows(), panels.size() * kPanelWidth);
  squared_distances(points, panels, all);
  std::vector<double> squares;
  for (std::size_t i = 0; i < all.rows(); ++i) {
    std::copy_if(&all(i, 0), &all(i, i), std::back_inserter(squares), [](float square) { return square > 0; });
  }
  if (squares.empty()) return 1;
  const auto middle = squares.begin() + std::ssize(squares) / 2;
  std::nth_element(squares.begin(), middle, squares.end());
  return frame.unit() * std::sqrt(*middle);
}

}  // namespace rectiflow
