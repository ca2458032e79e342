#include "metrics/table_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rectiflow {
namespace {

double total_variation(const ColumnSample& real, const ColumnSample& other) {
  const std::vector<double> shares = real.shares();
  const auto gap = [](double a, double b) { return std::abs(a - b) / 2; };
  return std::inner_product(shares.begin(), shares.end(), other.shares().begin(), 0.0, std::plus<>(), gap);
}

std::vector<double> sorted_numbers(const ColumnSample& column) {
  std::vector<double> sorted = column.numbers;
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

}  // namespace

std::vector<double> ColumnSample::shares() const {
  std::vector<double> result(bins);
  for (const std::size_t bin : bin_of) result[bin] += 1.0 / bin_of.size();
  return result;
}

ColumnSample joint_bins(const ColumnSample& first, const ColumnSample& second) {
  ColumnSample joint{first.bin_of, first.bins * second.bins};
  for (std::size_t i = 0; i < joint.bin_of.size(); ++i) joint.bin_of[i] += first.bins * second.bin_of[i];
  return joint;
}

double dependence(const ColumnSample& first, const ColumnSample& second) {
  const std::vector<double> joint = joint_bins(first, second).shares();
  const std::vector<double> across = first.shares();
  const std::vector<double> down = second.shares();
  double total = 0;
  for (std::size_t k = 0; k < joint.size(); ++k)
    total += std::abs(joint[k] - across[k % first.bins] * down[k / first.bins]);
  return total / 2;
}

double column_error(const ColumnSample& real, const ColumnSample& other) {
  if (real.numbers.empty()) return total_variation(real, other);
  const std::vector<double> a = sorted_numbers(real);
  const std::vector<double> b = sorted_numbers(other);
  double largest = 0;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const double next = std::min(i < a.size() ? a[i] : HUGE_VAL, j < b.size() ? b[j] : HUGE_VAL);
    while (i < a.size() && a[i] == next) ++i;
    while (j < b.size() && b[j] == next) ++j;
    largest = std::max(largest, std::abs(static_cast<double>(i) / real.numbers.size() -
                                         static_cast<double>(j) / other.numbers.size()));
  }
  return largest;
}

std::optional<double> correlation(const ColumnSample& first, const ColumnSample& second) {
  if (first.numbers.empty() || second.numbers.empty()) return std::nullopt;
  // Welford's updates, which no offset disturbs.
  double count = 0, mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
  for (std::size_t i = 0; i < first.numbers.size(); ++i) {
    const double dx = first.numbers[i] - mean_x;
    const double dy = second.numbers[i] - mean_y;
    if (std::isnan(dx) || std::isnan(dy)) continue;
    const double weight = 1 / ++count;
    mean_x += weight * dx;
    mean_y += weight * dy;
    xx += (1 - weight) * dx * dx;
    xy += (1 - weight) * dx * dy;
    yy += (1 - weight) * dy * dy;
  }
  return xx > 0 && yy > 0 ? xy / std::sqrt(xx) / std::sqrt(yy) : 0;
}

double pair_error(const ColumnSample& real_first, const ColumnSample& real_second, const ColumnSample& other_first,
                  const ColumnSample& other_second) {
  if (const std::optional<double> real = correlation(real_first, real_second)) {
    return std::abs(*real - correlation(other_first, other_second).value_or(0)) / 2;
  }
  return total_variation(joint_bins(real_first, real_second), joint_bins(other_first, other_second));
}

}  // namespace rectiflow
