#include "couplings/coupler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/random.hpp"

namespace rectiflow {
namespace {

void require_one_per_row(std::size_t conditions, MatrixView source, MatrixView target) {
  if (conditions == 0 || (conditions == source.rows() && conditions == target.rows())) return;
  fail("coupling: {} conditions do not fit {} source rows and {} target rows.\n  Give all three the same length.",
       conditions, source.rows(), target.rows());
}

/// Starting a thread costs more than sharing a small problem saves. Threads share the cost of each pair, which has a
/// term for each dimension, and `passes` over those costs.
std::size_t threads_for(MatrixView source, MatrixView target, const PairingOptions& options, std::size_t passes) {
  constexpr std::size_t kTermsPerThread = 1 << 22;
  if (options.threads > 0) return options.threads;
  const std::size_t worthwhile = source.rows() * target.rows() * (source.cols() + passes) / kTermsPerThread;
  return std::clamp<std::size_t>(worthwhile, 1, available_cores());
}

/// The mean of `term(value, column)` down each column. Rows go in fours, so that narrow ones do not wait on each other.
template <class Term>
void average_columns(Rows<const double> points, std::vector<double>& means, const Term& term) {
  means.assign(points.cols(), 0);
  const double weight = 1.0 / points.rows();
  const auto add = [&](auto... rows) {
    for (std::size_t k = 0; k < points.cols(); ++k) means[k] += ((weight * term(points(rows, k), k)) + ...);
  };
  std::size_t i = 0;
  for (; i + 4 <= points.rows(); i += 4) add(i, i + 1, i + 2, i + 3);
  for (; i < points.rows(); ++i) add(i);
}

}  // namespace

void Coupler::Side::gather(MatrixView all, std::string_view name, MatrixView values) {
  const std::size_t width = all.cols() + values.cols();
  points = storage.reshape(members.size(), width);
  if (members.size() == all.rows() && values.cols() == 0) {
    all.read(0, points);
  } else {
    for (std::size_t i = 0; i < points.rows(); ++i) {
      all.read(members[i], {&points(i, 0), 1, all.cols()});
      if (values.cols() > 0) values.read(members[i], {&points(i, all.cols()), 1, values.cols()});
    }
  }
  average_columns(points, mean, [](double x, std::size_t /*k*/) { return x; });
  if (!std::isfinite(std::reduce(mean.begin(), mean.end()))) {
    require_finite(all, name);
    require_finite(values, "conditions");
  }
  average_columns(points, spread, [centre = mean.data()](double x, std::size_t k) { return std::abs(x - centre[k]); });
}

void Coupler::Side::move(std::span<const double> origin, std::span<const double> scale) {
  for (std::size_t i = 0; i < points.rows(); ++i) {
    for (std::size_t k = 0; k < points.cols(); ++k) points(i, k) = (points(i, k) - origin[k]) * scale[k];
  }
}

template <class Solve>
void Coupler::each_class(MatrixView source, MatrixView target, const PairingConditions& conditions,
                         const Solve& solve) {
  require_comparable(source, "the source", target, "the target", kMostCoupledRows);
  const auto classes = conditions.classes;
  const MatrixView values = conditions.values.rows() > 0 ? conditions.values : MatrixView();
  require_one_per_row(classes.size(), source, target);
  require_one_per_row(values.rows(), source, target);
  order_.resize(std::max(source.rows(), target.rows()));
  std::iota(order_.begin(), order_.end(), 0);
  const auto solve_rows = [&](std::size_t first, std::size_t sources, std::size_t targets) {
    source_.members = {&order_[first], sources};
    target_.members = {&order_[first], targets};
    source_.gather(source, "the source", values);
    target_.gather(target, "the target", values);
    solve();
  };
  if (classes.empty()) return solve_rows(0, source.rows(), target.rows());
  std::sort(order_.begin(), order_.end(),
            [&](std::size_t a, std::size_t b) { return std::pair(classes[a], a) < std::pair(classes[b], b); });
  for (std::size_t first = 0, end = 0; first < order_.size(); first = end) {
    while (end < order_.size() && classes[order_[end]] == classes[order_[first]]) ++end;
    solve_rows(first, end - first, end - first);
  }
}

void Coupler::centre_together() {
  scale_.assign(source_.points.cols(), 1);
  source_.move(target_.mean, scale_);
  target_.move(target_.mean, scale_);
}

/// When both marginals are fixed, a plan depends on |x - y|^2 through x . y alone. Moving either side, or stretching
/// an axis of one side while shrinking it on the other, therefore changes no plan. Making the sides overlap that way
/// saves digits, and starts the solvers near their answer.
void Coupler::balance_sides(std::size_t dimension) {
  scale_.resize(source_.points.cols());
  for (const auto& [side, other] : {std::pair{&source_, &target_}, std::pair{&target_, &source_}}) {
    for (std::size_t k = 0; k < scale_.size(); ++k) {
      scale_[k] = side->spread[k] > 0 ? std::sqrt(other->spread[k]) / std::sqrt(side->spread[k]) : 0;
    }
    side->move(side->mean, scale_);
  }
  if (scale_.size() > dimension) weigh_conditions(dimension);
}

/// Pair (i, j) beats (i, i) while the weight is below (C_ii - C_ij) / |c_i - c_j|^2. Takes a quantile of that ratio.
void Coupler::weigh_conditions(std::size_t dimension) {
  constexpr std::size_t kSampledPairs = 4096;
  constexpr double kCompetitiveShare = 0.01;
  const Rows<double> x = source_.points;
  const Rows<double> y = target_.points;
  const std::size_t rows = x.rows();
  const std::size_t shifts = std::min(rows - 1, divide_up(kSampledPairs, rows));
  auto& weights = break_even_weights_;
  weights.clear();
  weights.reserve(kSampledPairs + rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const double as_given = squared_distance(x.row(i).first(dimension), y.row(i));
    for (std::size_t shift = 0; shift < shifts; ++shift) {
      // Even strides from a start that differs by row, so that sorted conditions are sampled fairly.
      const std::size_t j = (i + 1 + (i + shift * (rows - 1) / shifts) % (rows - 1)) % rows;
      const double gap = squared_distance(x.row(i).subspan(dimension), y.row(j).subspan(dimension));
      const double weight = (as_given - squared_distance(x.row(i).first(dimension), y.row(j))) / gap;
      if (std::isfinite(weight)) weights.push_back(std::max(weight, 0.0));
    }
  }
  if (weights.empty()) return;
  const auto quantile = weights.begin() + static_cast<std::ptrdiff_t>(kCompetitiveShare * weights.size());
  std::nth_element(weights.begin(), quantile, weights.end(), std::greater<>());
  const double stretch = std::sqrt(*quantile);
  for (const Rows<double> points : {x, y}) {
    for (std::size_t i = 0; i < rows; ++i) {
      for (double& value : points.row(i).subspan(dimension)) value *= stretch;
    }
  }
}

void Coupler::pair_optimally(MatrixView source, MatrixView target, const PairingConditions& conditions,
                             std::span<std::size_t> partners, GroundCost cost) {
  each_class(source, target, conditions, [&] {
    const std::size_t sources = source_.members.size();
    const std::size_t targets = target_.members.size();
    if (cost == GroundCost::squared_distance && sources % targets == 0) {
      balance_sides(source.cols());
    } else {
      centre_together();
    }
    // Each target appears as often as it may be used, and only its last copy may go unused.
    costs_.assign(source_.points, target_.points, divide_up(sources, targets), cost);
    costs_.store(team_);
    const auto columns = assignment_.solve(costs_, targets);
    for (std::size_t i = 0; i < sources; ++i) partners[source_.members[i]] = target_.members[columns[i] % targets];
  });
}

SinkhornReport Coupler::pair_entropically(MatrixView source, MatrixView target, const PairingConditions& conditions,
                                          const SinkhornOptions& options, std::span<std::size_t> partners) {
  if (!(options.epsilon > 0 && options.tolerance > 0 && options.most_iterations > 0)) {
    fail("Sinkhorn: epsilon is {}, the tolerance {} and the limit on iterations {}.\n  Make all three positive.",
         options.epsilon, options.tolerance, options.most_iterations);
  }
  const RandomStream random(options.seed, "sinkhorn");
  SinkhornReport overall;
  each_class(source, target, conditions, [&] {
    balance_sides(source.cols());
    costs_.assign(source_.points, target_.points, 1, GroundCost::squared_distance);
    const SinkhornReport report = sinkhorn_.solve(costs_, options, team_);
    overall = {std::max(overall.marginal_error, report.marginal_error), overall.iterations + report.iterations};
    costs_.each_block(team_, [&](std::size_t /*block*/, std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        const std::size_t row = source_.members[i];
        partners[row] = target_.members[sinkhorn_.draw(i, random.uniform(row))];
      }
    });
  });
  return overall;
}

Permutation optimal_pairing(MatrixView source, MatrixView target, const PairingOptions& options) {
  Permutation partners(std::min(source.rows(), kMostCoupledRows));
  Coupler(threads_for(source, target, options, 0), Stopper(options.should_stop))
      .pair_optimally(source, target, options.conditions, partners);
  return partners;
}

EntropicPairing entropic_pairing(MatrixView source, MatrixView target, const SinkhornOptions& sinkhorn,
                                 const PairingOptions& options) {
  constexpr std::size_t kUsualIterations = 30;
  EntropicPairing result{.partners = Permutation(std::min(source.rows(), kMostCoupledRows))};
  result.report = Coupler(threads_for(source, target, options, kUsualIterations), Stopper(options.should_stop))
                      .pair_entropically(source, target, options.conditions, sinkhorn, result.partners);
  return result;
}

}  // namespace rectiflow
