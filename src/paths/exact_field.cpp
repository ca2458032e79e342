#include "rectiflow/exact_field.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

#include "backends/cuda/softmax_table.hpp"
#include "core/fail.hpp"
#include "paths/exact_field_kernels.hpp"
#include "paths/marginal_field.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {
namespace {

std::array<Dual, 2> end_weights(const Components& components) { return {components.data, components.source}; }

/// s' / s. A component's velocity is m' + growth (x - m).
double growth_of(const Components& components) { return components.spread.derivative / components.spread.value; }

/// The weight of an end in m' - growth m, which is the part of a component's velocity that differs between components.
double pull_of(Dual weight, const Components& components) {
  return weight.derivative - growth_of(components) * weight.value;
}

void normalise_logits(std::span<double> logits, double t) {
  const double peak = *std::max_element(logits.begin(), logits.end());
  if (!std::isfinite(peak)) fail("the weights overflow at t = {}.\n  Use points nearer the data, or rescale both.", t);
  double total = 0;
  for (double& value : logits) total += value = std::exp(value - peak);
  for (double& value : logits) value /= total;
}

}  // namespace

struct ExactField::State {
  State(std::span<const MatrixView> ends, ComponentPath components, const ExactFieldOptions& options)
      : path(std::move(components)),
        team(options.threads),
        table(ends, options.device == Device::cuda ? FieldPrecision::f64 : options.precision, team),
        scratch(team.size()) {
    if (options.device == Device::cuda) on_gpu.emplace(table.wide, cuda::open_gpu());
  }

  /// Prepares the points in batches of at most `size`, which bounds scratch space, and calls `visit(first_point)`.
  template <class Visit>
  void each_batch(const FieldPoints& at, std::size_t size, bool needs_speed, const Visit& visit) {
    for (std::size_t first = 0; first < at.x.rows(); first += size) {
      const std::size_t count = std::min(size, at.x.rows() - first);
      prepare({at.x.slice(first, count), at.t.subspan(first, count)}, needs_speed);
      visit(first);
    }
  }
  /// Calls `visit(point, index_in_batch, logits)` for each point, on any thread.
  template <class Visit>
  void each_posterior(const FieldPoints& at, const Visit& visit) {
    // Points share each pass over the table, as far as their logits stay small beside it.
    constexpr std::size_t kMostPoints = 32;
    constexpr std::size_t kMostLogits = std::size_t{1} << 22;
    const std::size_t batch = std::min(std::max({kMostLogits / table.rows, table.width(), team.size()}), kMostPoints);
    Matrix logits(std::min(batch, at.x.rows()), table.rows);
    each_batch(at, batch, false, [&](std::size_t first) {
      team.each_task(table.tiles(), [&](std::size_t tile, std::size_t) { tile_logits(table, tile, queries, logits); });
      team.each_task(queries.size(), [&](std::size_t i, std::size_t) { visit(first + i, i, logits.row(i)); });
    });
  }
  void prepare(const FieldPoints& at, bool needs_speed);
  void sum_batch(bool needs_products);
  void sum_batch_on_gpu();
  void finish(std::size_t i, const FieldValues& out, std::size_t point);
  [[nodiscard]] double covariance_term(std::span<const double> means, const Components& now) const;

  ComponentPath path;
  Team team;
  StatisticsTable table;
  std::optional<cuda::SoftmaxTable> on_gpu;
  std::vector<AlignedVector<float>> scratch;
  /// The batch in hand.
  std::vector<double> centred;
  std::vector<Components> components;
  std::vector<TableQuery> queries;
  std::vector<double> sum_storage;
  /// A `SoftmaxSums` for each query, for each part of the table in turn.
  Rows<double> sums;
};

void ExactField::State::prepare(const FieldPoints& at, bool needs_speed) {
  const std::size_t dimension = table.dimension;
  centred.assign(at.x.flat().begin(), at.x.flat().end());
  components.resize(at.x.rows());
  queries.resize(at.x.rows());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    Components& now = components[i] = i > 0 && at.t[i] == at.t[i - 1] ? components[i - 1] : path(at.t[i]);
    if (table.ends == 1) now.source = 0;
    const double sharpness = 0.5 / (now.spread.value * now.spread.value);
    if (!std::isfinite(sharpness)) fail_without_density(at.t[i]);
    if (needs_speed) require_finite_speed(now, at.t[i]);
    double* x = &centred[i * dimension];
    queries[i] = {x, {now.data.value, now.source.value}, sharpness};
    for (std::size_t end = 0; end < table.ends; ++end) {
      for (std::size_t k = 0; k < dimension; ++k) x[k] -= queries[i].weights[end] * table.centre[end * dimension + k];
    }
  }
}

/// The table is cut into parts, so that few queries still occupy every thread.
void ExactField::State::sum_batch(bool needs_products) {
  constexpr std::size_t kFewestTiles = 4;
  const std::size_t panels = divide_up(queries.size(), kPanelWidth);
  const std::size_t wanted = team.size() == 1 ? 1 : divide_up(4 * team.size(), panels);
  const std::size_t parts = std::min(wanted, divide_up(table.tiles(), kFewestTiles));
  const std::size_t width = SoftmaxSums::kHeader + (needs_products ? table.width() : table.coordinates());
  sum_storage.resize(parts * queries.size() * width);
  sums = {sum_storage.data(), parts * queries.size(), width};
  team.each_task(parts * panels, [&](std::size_t task, std::size_t lane) {
    const std::size_t part = task / panels;
    const std::size_t first = task % panels * kPanelWidth;
    const std::size_t count = std::min(kPanelWidth, queries.size() - first);
    sum_posterior(table, {part * table.tiles() / parts, (part + 1) * table.tiles() / parts}, {&queries[first], count},
                  sums.slice(part * queries.size() + first, count), scratch[lane]);
  });
}

/// A logit is -sharpness |x - m|^2, which is the table's row times these coefficients, plus a term in x alone.
void ExactField::State::sum_batch_on_gpu() {
  Matrix coefficients(queries.size(), table.width());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const auto [x, weights, sharpness] = queries[i];
    for (std::size_t end = 0; end < table.ends; ++end) {
      for (std::size_t k = 0; k < table.dimension; ++k) {
        coefficients(i, end * table.dimension + k) = 2 * sharpness * weights[end] * x[k];
      }
      for (std::size_t other = 0; other < table.ends; ++other) {
        coefficients(i, table.coordinates() + end + other) -= sharpness * weights[end] * weights[other];
      }
    }
  }
  sum_storage.resize(queries.size() * (SoftmaxSums::kHeader + table.width()));
  sums = {sum_storage.data(), queries.size(), SoftmaxSums::kHeader + table.width()};
  on_gpu.value().attend(coefficients, sums);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const std::span x(queries[i].x, table.dimension);
    SoftmaxSums(sums.row(i)).peak() -= queries[i].sharpness * dot_product(x, x);
  }
}

/// The posterior covariance of m' - growth m with m, summed over coordinates.
double ExactField::State::covariance_term(std::span<const double> means, const Components& now) const {
  const auto weights = end_weights(now);
  const auto mean_of = [&](std::size_t end) { return means.subspan(end * table.dimension, table.dimension); };
  double sum = 0;
  for (std::size_t left = 0; left < table.ends; ++left) {
    for (std::size_t right = 0; right < table.ends; ++right) {
      const double covariance = means[table.coordinates() + left + right] - dot_product(mean_of(left), mean_of(right));
      sum += pull_of(weights[left], now) * weights[right].value * covariance;
    }
  }
  return sum;
}

void ExactField::State::finish(std::size_t i, const FieldValues& out, std::size_t point) {
  const SoftmaxSums whole(sums.row(i));
  const std::span<double> means = whole.sums();
  for (std::size_t row = i + queries.size(); row < sums.rows(); row += queries.size()) {
    const SoftmaxSums other(sums.row(row));
    const double weight = whole.weight_of(other.peak());
    whole.total() += weight * other.total();
    for (std::size_t k = 0; k < means.size(); ++k) means[k] += weight * other.sums()[k];
  }
  for (double& mean : means) mean /= whole.total();

  const Components& now = components[i];
  const auto weights = end_weights(now);
  const double precision = 2 * queries[i].sharpness;
  const double growth = growth_of(now);
  const std::size_t dimension = table.dimension;
  for (std::size_t k = 0; k < dimension; ++k) {
    double residual = queries[i].x[k];
    double drift = 0;
    for (std::size_t end = 0; end < table.ends; ++end) {
      residual -= weights[end].value * means[end * dimension + k];
      drift += weights[end].derivative * (means[end * dimension + k] + table.centre[end * dimension + k]);
    }
    if (out.velocity.size() > 0) out.velocity(point, k) = drift + growth * residual;
    if (out.score.size() > 0) out.score(point, k) = -precision * residual;
  }
  if (!out.divergence.empty()) out.divergence[point] = dimension * growth + precision * covariance_term(means, now);
  if (!out.log_density.empty()) {
    out.log_density[point] = whole.peak() + std::log(whole.total() / table.rows) +
                             0.5 * dimension * std::log(precision / (2 * std::numbers::pi));
  }
}

ExactField::ExactField(MatrixView data, const GaussianPath& path, const ExactFieldOptions& options)
    : ExactField(data, components_given_data(path), options) {}

ExactField::ExactField(MatrixView source, MatrixView data, const GaussianPath& path, const ExactFieldOptions& options)
    : ExactField(source, data, components_given_pairs(path), options) {}

ExactField::ExactField(MatrixView data, ComponentPath components, const ExactFieldOptions& options)
    : state_(std::make_unique<State>(std::array{data}, std::move(components), options)) {}

ExactField::ExactField(MatrixView source, MatrixView data, ComponentPath components, const ExactFieldOptions& options)
    : state_(std::make_unique<State>(std::array{data, source}, std::move(components), options)) {}

ExactField::ExactField(ExactField&&) noexcept = default;
ExactField& ExactField::operator=(ExactField&&) noexcept = default;
ExactField::~ExactField() = default;

std::size_t ExactField::dimension() const { return state_->table.dimension; }
std::size_t ExactField::rows() const { return state_->table.rows; }

void ExactField::compute(const FieldPoints& at, const FieldValues& out) {
  State& state = *state_;
  const bool needs_speed = out.velocity.size() > 0 || !out.divergence.empty();
  state.each_batch(at, std::max<std::size_t>(64, state.team.size()) * kPanelWidth, needs_speed, [&](std::size_t first) {
    state.on_gpu ? state.sum_batch_on_gpu() : state.sum_batch(!out.divergence.empty());
    for (std::size_t i = 0; i < state.queries.size(); ++i) state.finish(i, out, first + i);
  });
}

void ExactField::weights(const FieldPoints& at, Rows<double> weights) {
  check_points(at);
  if (weights.rows() != at.x.rows() || weights.cols() != rows()) {
    fail("the weights have room for {} by {}.\n  Make it {} by {}.", weights.rows(), weights.cols(), at.x.rows(),
         rows());
  }
  state_->each_posterior(at, [&](std::size_t point, std::size_t /*i*/, std::span<double> logits) {
    normalise_logits(logits, at.t[point]);
    std::copy(logits.begin(), logits.end(), weights.row(point).begin());
  });
}

TopWeights ExactField::top_weights(const FieldPoints& at, std::size_t count) {
  check_points(at);
  count = std::min(count, rows());
  TopWeights top{{at.x.rows(), count}, {at.x.rows(), count}};
  std::vector<std::size_t> every_row(rows());
  std::iota(every_row.begin(), every_row.end(), 0);
  state_->each_posterior(at, [&](std::size_t point, std::size_t /*i*/, std::span<double> logits) {
    // Logits still tell rows apart where their weights have underflowed.
    const auto heavier = [&](std::size_t a, std::size_t b) {
      return std::pair(logits[a], b) > std::pair(logits[b], a);
    };
    const auto chosen = top.rows.row(point);
    std::partial_sort_copy(every_row.begin(), every_row.end(), chosen.begin(), chosen.end(), heavier);
    normalise_logits(logits, at.t[point]);
    for (std::size_t k = 0; k < count; ++k) top.weights(point, k) = logits[chosen[k]];
  });
  return top;
}

// du/dx v = growth v + Cov(m' - growth m, m . v) / s^2, under the posterior.
void ExactField::jvp(const FieldPoints& at, Rows<const double> direction, Rows<double> velocity, Rows<double> product) {
  evaluate(at, {.velocity = velocity});
  const StatisticsTable& table = state_->table;
  state_->each_posterior(at, [&](std::size_t point, std::size_t i, std::span<double> posterior) {
    normalise_logits(posterior, at.t[point]);
    const Components& now = state_->components[i];
    const auto weights = end_weights(now);
    const auto each_coordinate = [&](std::size_t row, const auto& use) {
      for (std::size_t end = 0; end < table.ends && posterior[row] > 1e-30; ++end) {
        for (std::size_t k = 0; k < table.dimension; ++k)
          use(weights[end], k, table.at(row, end * table.dimension + k));
      }
    };
    std::vector<double> along(table.rows);
    for (std::size_t row = 0; row < table.rows; ++row) {
      each_coordinate(
          row, [&](Dual weight, std::size_t k, double y) { along[row] += weight.value * y * direction(point, k); });
    }
    const double mean_along = dot_product(along, posterior);
    for (std::size_t k = 0; k < table.dimension; ++k) product(point, k) = growth_of(now) * direction(point, k);
    for (std::size_t row = 0; row < table.rows; ++row) {
      const double tilt = 2 * state_->queries[i].sharpness * posterior[row] * (along[row] - mean_along);
      each_coordinate(
          row, [&](Dual weight, std::size_t k, double y) { product(point, k) += tilt * pull_of(weight, now) * y; });
    }
  });
}

}  // namespace rectiflow
