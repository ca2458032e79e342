#include "train/examples.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "nets/guidance.hpp"
#include "rectiflow/exact_field.hpp"

namespace rectiflow {
namespace {

using graph::Value;

enum Stream : std::uint64_t {
  kTargetRows,
  kSourceRows,
  kSourceNoise,
  kPathNoise,
  kTimes,
  kLabelDropout,
  kOtherTimes,
  kOtherNoise
};

Stream source_stream(const PairPool& pool) { return pool.aligned() ? kTargetRows : kSourceRows; }

class GraphExamples final : public Examples {
 public:
  GraphExamples(graph::Graph& graph, const ExampleRecipe& recipe, const PairPool& pool) : table_(recipe) {
    const auto draw = [&](Rows<const float> table, Stream stream) {
      return pool.is_batch() ? feed(graph, table, true) : draw_from(graph, table, stream);
    };
    const Leg& tables = pool.tables();
    const auto normal = [&](Stream stream) {
      return graph.add(graph::Noise{.cols = tables.target.cols(), .stream = stream});
    };
    const Value x0 = tables.source.rows() > 0 ? draw(tables.source, source_stream(pool)) : normal(kSourceNoise);
    const Value x1 = draw(tables.target, kTargetRows);
    const Value eps = normal(kPathNoise);
    drawn_ = draw_from(graph, table_.values, kTimes);

    using enum TimeTable::Column;
    input.x = graph::mix({scaled(x0, source), scaled(x1, data), scaled(eps, noise)});
    if (tables.waypoints.cols() > 0) input.x = on_trajectory(x0, draw(tables.waypoints, kTargetRows), x1);
    target = graph::mix({scaled(x0, target_source), scaled(x1, target_data), scaled(eps, target_noise)});
    const double per_leg = 1.0 / pool.legs();
    input.t = graph::mix({{per_leg, column(drawn_, time)}, {per_leg, draw(pool.leg_numbers(), kTargetRows)}});
    input.condition = draw(tables.condition, kTargetRows);
    if (recipe.jumps) input.jump = column(drawn_, jump);
    if (varies(loss_weight)) weight = column(drawn_, loss_weight);
  }

 private:
  [[nodiscard]] bool varies(TimeTable::Column which) const {
    for (std::size_t i = 1; i < TimeTable::kRows; ++i) {
      if (table_.values(i, which) != table_.values(0, which)) return true;
    }
    return false;
  }

  /// A constant coefficient costs no column, and a zero one no term.
  [[nodiscard]] graph::Term scaled(Value end, TimeTable::Column which) const {
    if (varies(which)) return {1, end, column(drawn_, which)};
    const float constant = table_.values(0, which);
    return {constant, constant == 0 ? Value{} : end};
  }

  /// The point at each row's time on the broken line through its waypoints.
  [[nodiscard]] Value on_trajectory(Value x0, Value waypoints, Value x1) {
    const std::size_t dimension = x1.cols();
    const std::size_t pieces = waypoints.cols() / dimension + 1;
    shares_ = Dense<float>(TimeTable::kRows, pieces + 1);
    for (std::size_t i = 0; i < shares_.rows(); ++i) {
      const float place = table_.values(i, TimeTable::time) * pieces;
      for (std::size_t k = 0; k <= pieces; ++k) shares_(i, k) = std::max(1 - std::abs(place - k), 0.0F);
    }
    const Value shares = draw_from(*x1.graph, shares_, kTimes);
    std::vector<graph::Term> terms{{1, x0, column(shares, 0)}, {1, x1, column(shares, pieces)}};
    for (std::size_t k = 1; k < pieces; ++k) {
      terms.push_back({1, emit(graph::Slice{(k - 1) * dimension, dimension}, {waypoints}), column(shares, k)});
    }
    return graph::mix(terms);
  }

  TimeTable table_;
  Dense<float> shares_;
  Value drawn_;
};

class HostExamples final : public Examples {
 public:
  HostExamples(graph::Graph& graph, const ExampleRecipe& recipe, const PairPool& pool, std::size_t rows, Team& team)
      : recipe_(recipe),
        path_(recipe.own_path ? recipe.own_path : conditional_path(recipe.path)),
        pool_(pool),
        team_(team),
        x1_(rows, pool.tables().target.cols()),
        x_(x1_),
        velocity_(x1_),
        times_(rows),
        fed_x_(rows, x1_.cols()),
        fed_target_(fed_x_),
        fed_t_(rows, 1),
        fed_condition_(rows, pool.tables().condition.cols()) {
    input = {feed(graph, fed_x_, true), feed(graph, fed_t_, true), feed(graph, fed_condition_, true)};
    target = feed(graph, fed_target_, true);
  }

  void prepare(const graph::Launch& launch) override {
    const auto by_lanes = [&](RowRange rows, const auto& work) {
      team_.each_lane([&](std::size_t lane) {
        const auto [first, count] = rows.part(lane, team_.size());
        if (count > 0) work(first, count);
      });
    };
    const RowRange own{launch.first_row, launch.rows};
    // A posterior target weighs every data row of the batch.
    const bool posterior = recipe_.target == Target::posterior;
    by_lanes(posterior ? RowRange{0, x_.rows()} : own,
             [&](std::size_t first, std::size_t count) { draw(launch.random, first, count); });
    if (posterior) {
      by_lanes(own, [&](std::size_t first, std::size_t count) {
        ExactField(x1_, recipe_.path, {.threads = 1})
            .velocity({x_.slice(first, count), std::span(times_).subspan(first, count)}, velocity_.slice(first, count));
      });
    }
    for (std::size_t i = own.first * x_.cols(); i < (own.first + own.count) * x_.cols(); ++i) {
      fed_x_.flat()[i] = static_cast<float>(x_.flat()[i]);
      fed_target_.flat()[i] = static_cast<float>(velocity_.flat()[i]);
      if (std::isfinite(fed_x_.flat()[i]) && std::isfinite(fed_target_.flat()[i])) continue;
      fail("the path gave a point or a velocity that is not finite at t = {}.\n  Check its formula there.",
           times_[i / x_.cols()]);
    }
  }

 private:
  void draw(RandomStream random, std::size_t first, std::size_t count) {
    const Leg& tables = pool_.tables();
    const RandomStream targets = random.fork(kTargetRows);
    const RandomStream sources = random.fork(tables.source.rows() > 0 ? source_stream(pool_) : kSourceNoise);
    const RandomStream noises = random.fork(kPathNoise);
    const RandomStream times = random.fork(kTimes);
    const std::size_t dimension = x_.cols();
    std::vector<double> x0(dimension);
    std::vector<double> noise(dimension);
    for (std::size_t i = first; i < first + count; ++i) {
      const std::size_t pick = pool_.is_batch() ? i : targets.below(i, tables.target.rows());
      const std::size_t origin = pool_.is_batch() ? i : sources.below(i, tables.source.rows());
      for (std::size_t j = 0; j < dimension; ++j) {
        x0[j] = tables.source.rows() > 0 ? tables.source(origin, j) : sources.normal(i * dimension + j);
        x1_(i, j) = tables.target(pick, j);
        noise[j] = noises.normal(i * dimension + j);
      }
      times_[i] = time_quantile(recipe_.times, (times.below(i, TimeTable::kRows) + 0.5) / TimeTable::kRows);
      path_->draw(times_[i], x0, x1_.row(i), noise, x_.row(i), velocity_.row(i));
      const double leg = pool_.legs() > 1 ? pool_.leg_numbers()(pick, 0) : 0;
      fed_t_(i, 0) = static_cast<float>((leg + times_[i]) / pool_.legs());
      std::copy_n(tables.condition.row(pick).begin(), fed_condition_.cols(), fed_condition_.row(i).begin());
    }
  }

  ExampleRecipe recipe_;
  std::shared_ptr<const ConditionalPath> path_;
  const PairPool& pool_;
  Team& team_;
  Matrix x1_, x_, velocity_;
  std::vector<double> times_;
  Dense<float> fed_x_, fed_target_, fed_t_, fed_condition_;
};

}  // namespace

Value Examples::feed(graph::Graph& graph, Rows<const float> memory, bool batched) {
  if (memory.size() == 0) return {};
  const Value value = graph.input({batched ? graph::kBatch : memory.rows(), memory.cols()});
  bindings_.emplace_back(value, memory);
  return value;
}

Value Examples::draw_from(graph::Graph& graph, Rows<const float> table, std::uint64_t stream) {
  const Value whole = feed(graph, table, false);
  return whole ? emit(graph::Draw{.stream = stream}, {whole}) : whole;
}

void Examples::drop_labels(double share, std::size_t class_columns) {
  const Value kept =
      input.x.graph->add(graph::Mask{.size = input.t.shape(), .keep = 1 - share, .stream = kLabelDropout});
  input.condition = with_class_kept(input.condition, class_columns, kept);
}

Value Examples::other_time() {
  other_times_ = Dense<float>(TimeTable::kRows, 1);
  for (std::size_t i = 0; i < TimeTable::kRows; ++i) {
    other_times_(i, 0) = static_cast<float>(time_quantile(TimeSampling::logit_normal, (i + 0.5) / TimeTable::kRows));
  }
  return draw_from(*input.x.graph, other_times_, kOtherTimes);
}

Value Examples::other_noise() const {
  return input.x.graph->add(graph::Noise{.cols = input.x.cols(), .stream = kOtherNoise});
}

void Examples::bind(graph::Program& program, std::size_t first_row) const {
  for (const auto& [value, memory] : bindings_) {
    program.bind(value, memory.row(value.shape().batched() ? first_row : 0).data());
  }
}

std::unique_ptr<Examples> make_examples(graph::Graph& graph, const ExampleRecipe& recipe, const PairPool& pool,
                                        std::size_t rows, Team& team) {
  if (recipe.own_path || recipe.target == Target::posterior) {
    return std::make_unique<HostExamples>(graph, recipe, pool, rows, team);
  }
  return std::make_unique<GraphExamples>(graph, recipe, pool);
}

}  // namespace rectiflow
