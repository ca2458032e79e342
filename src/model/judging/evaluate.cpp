#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "model/inputs.hpp"
#include "model/judging/evaluate_course.hpp"
#include "model/judging/evaluate_images.hpp"
#include "model/judging/evaluate_table.hpp"
#include "model/judging/reference_rows.hpp"
#include "model/sampling/mover.hpp"
#include "model/start.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {
namespace {

constexpr std::size_t kComparedRows = 2000;

template <class T>
Matrix side_by_side(Rows<const T> points, Rows<const float> conditions) {
  Matrix joined(points.rows(), points.cols() + conditions.cols());
  for (std::size_t i = 0; i < joined.rows(); ++i) {
    std::copy_n(conditions.row(i).data(), conditions.cols(),
                std::copy_n(points.row(i).data(), points.cols(), joined.row(i).data()));
  }
  return joined;
}

double mean_squared_gap(const Matrix& a, const Matrix& b) {
  const auto squared = [](double x, double y) { return (x - y) * (x - y); };
  return std::inner_product(a.flat().begin(), a.flat().end(), b.flat().begin(), 0.0, std::plus<>(), squared) / a.size();
}

/// Samples are drawn under the conditions of one set of real rows, `twin`, and both are compared with another, `real`.
class Evaluator {
 public:
  Evaluator(const Model& model, const Data& data, const SampleOptions& options, const Inputs& inputs)
      : model_(model),
        options_(options),
        threads_(options.threads.value_or(0)),
        rows_(model, data, inputs),
        law_(model, rows_.start, options.seed),
        count_(std::min(rows_to_judge(model, kComparedRows), rows_.all.points.rows() / 2)),
        real_(shuffled_part(rows_.all, 0, count_, options.seed)),
        twin_(shuffled_part(rows_.all, count_, count_, options.seed)),
        start_(count_, rows_.all.points.cols()) {
    if (count_ < 2) fail("{} has too few rows to compare with each other.\n  Give four or more.", data.name);
    law_.draw(0, start_);
    result_.notes.push_back(rows_.note);
    if (rows_.paired) start_ = Matrix(shuffled_part(rows_.source, count_, count_, options.seed).points.view());
  }

  Evaluation run(const Monitor& monitor) && {
    constexpr void (Evaluator::*kParts[])() = {
        &Evaluator::add_loss,     &Evaluator::add_likelihood,     &Evaluator::add_distances, &Evaluator::add_nearness,
        &Evaluator::add_geometry, &Evaluator::add_field_distance, &Evaluator::add_step_curve};
    samples_ = generate(sampling_options());
    std::size_t done = 0;
    for (const auto part : kParts) {
      (this->*part)();
      monitor.advance({"evaluating", ++done, std::size(kParts)});
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] SampleOptions sampling_options() const {
    SampleOptions options = options_;
    options.trace.reset();
    options.probes.reset();
    return options;
  }

  [[nodiscard]] Matrix generate(const SampleOptions& options) const {
    Matrix x = start_;
    Mover(model_, options, {.rows = count_}).move(x, twin_.conditions);
    return x;
  }

  /// A figure of the unseen rows, with that of the training rows as its floor.
  template <class Measure>
  void add_held_out(const char* name, const char* meaning, const Measure& measure) {
    if (rows_.unseen.points.rows() == 0) return;
    const bool comparable = rows_.training.conditions.rows() > 0;
    result_.figures.push_back(
        {name, measure(rows_.unseen, rows_.unseen_source),
         comparable ? std::optional(measure(rows_.training, rows_.training_source)) : std::nullopt, meaning});
  }

  void add_loss() {
    if (model_.options.coupling == Coupling::paired && !rows_.paired) {
      result_.notes.emplace_back("There is no loss, because the model learnt from pairs that its teacher drew.");
      return;
    }
    const Task task = judged_task(model_);
    Team team(threads_);
    add_held_out("held_out_loss", "mean squared error of the field; floor: on training rows",
                 [&](const Population& rows, const Population& source) {
                   const Leg leg{source.points, rows.points, rows.conditions, rows.classes};
                   return FixedBatchError(task, {leg}, rows_to_judge(model_, 8192), {Dtype::f32, options_.device},
                                          options_.seed, team)(model_.weights.data());
                 });
  }

  void add_likelihood() {
    if (const auto reason = StartingLaw::why_no_density(model_)) {
      if (options_.trace || options_.probes) fail("{}", *reason);
      return result_.notes.push_back("There is no likelihood: " + reason->substr(0, reason->find('\n')));
    }
    SampleOptions options = plain_sampling(model_, options_);
    options.tolerance = 1e-4;
    options.trace = options_.trace;
    options.probes = options_.probes;
    const std::size_t most = rows_to_judge(model_, std::clamp<std::size_t>(8000 / start_.cols(), 250, kComparedRows));
    Mover mover(model_, options, {{1, 0}, most, true});
    add_held_out("held_out_log_likelihood", "mean, in nats and the data's units; floor: of training rows",
                 [&](const Population& rows, const Population& /*source*/) {
                   const Population some = shuffled_part(rows, 0, most, options_.seed);
                   Matrix x(some.points.view());
                   double total = 0;
                   for (std::size_t i = 0; i < x.rows(); ++i) total -= model_.schema.points.log_stretch(x.row(i));
                   const DensityChange back = mover.move_with_density(x, some.conditions, 0);
                   std::vector<double> at_start(x.rows());
                   law_.log_density(x, at_start);
                   total += std::reduce(at_start.begin(), at_start.end()) -
                            std::reduce(back.change.begin(), back.change.end());
                   return total / x.rows();
                 });
  }

  [[nodiscard]] double sliced(Rows<const double> points) const {
    return sliced_wasserstein(beside_conditions(points), joint_real_, {.seed = options_.seed, .threads = threads_});
  }
  [[nodiscard]] Matrix beside_conditions(Rows<const double> points) const {
    return side_by_side(points, twin_.conditions.view());
  }
  [[nodiscard]] Matrix decoded(Rows<const double> points) const {
    Matrix values(points.rows(), model_.schema.points.columns());
    model_.schema.points.decode(points, values);
    return values;
  }

  void add_distances() {
    const Matrix twin(twin_.points.view());
    const auto add = [&](const char* name, const char* meaning, const auto& distance) {
      result_.figures.push_back({name, distance(samples_), distance(twin), meaning});
    };
    add("sliced_wasserstein", "in standardised units", [&](const Matrix& x) { return sliced(x); });
    const std::size_t half = std::min<std::size_t>(count_ / 2, 256);
    const double bandwidth = median_distance(joint_real_.slice(0, half), joint_real_.slice(half, half)) / 2;
    add("mmd", "squared, unbiased, with a Gaussian kernel",
        [&](const Matrix& x) { return squared_mmd(beside_conditions(x), joint_real_, bandwidth, threads_); });
    const Matrix real_values = decoded(Matrix(real_.points.view()));
    for (const int power : {1, 2}) {
      add(power == 1 ? "w1" : "w2", "exact, in the data's units", [&](const Matrix& x) {
        return wasserstein(decoded(x), real_values, {power, threads_});
      });
    }
  }

  void add_nearness() {
    if (rows_.training.points.rows() == 0) return;
    // One search serves both, since preparing the training rows takes as long as searching them.
    const Dense<float> unseen =
        shuffled_part(rows_.unseen, 0, rows_to_judge(model_, kComparedRows), options_.seed).points;
    Matrix queries(count_ + unseen.rows(), samples_.cols());
    std::copy_n(unseen.data(), unseen.size(), std::copy_n(samples_.data(), samples_.size(), queries.data()));
    const Dense<Neighbour> found(queries.rows(), 1, nearest_rows(queries, rows_.training.points, threads_));
    result_.figures.push_back(
        {"nearest_training_row", median_nearness(found.slice(0, count_)),
         unseen.rows() > 0 ? std::optional(median_nearness(found.slice(count_, unseen.rows()))) : std::nullopt,
         "median distance; far below the floor means memorised"});
  }

  void add_geometry() {
    const SampleOptions options = plain_sampling(model_, options_);
    const FlowGeometry geometry = Mover(model_, options, {.rows = count_}).geometry(start_, twin_.conditions);
    const double optimal = wasserstein(start_, twin_.points, {2, threads_});
    const double area = model_.has_one_scale() ? model_.unit() * model_.unit() : 1;
    result_.figures.push_back(
        {"straightness", area * geometry.straightness_error, 0, "0 when one Euler step is exact"});
    result_.figures.push_back({"path_energy", area * geometry.path_energy, area * optimal * optimal,
                               "floor: the optimal transport cost from the start to real rows"});
  }

  void add_field_distance() {
    if (!model_.has_exact_field()) return;
    constexpr std::size_t kMostRows = 50'000;
    constexpr std::size_t kQueries = 512;
    const Population data = shuffled_part(rows_.training.points.rows() > 1 ? rows_.training : rows_.all, 0,
                                          rows_to_judge(model_, kMostRows), options_.seed);
    const GaussianPath path = model_.path();
    const RandomStream random(options_.seed, "field");
    Matrix x(kQueries, start_.cols());
    std::vector<double> times(kQueries);
    for (std::size_t i = 0; i < kQueries; ++i) {
      const double t = times[i] = 0.02 + 0.88 * (i + 0.5) / kQueries;
      for (std::size_t j = 0; j < x.cols(); ++j) {
        x(i, j) = path.position(t).data * real_.points(i % count_, j) +
                  path.spread(t).value * random.normal(i * x.cols() + j);
      }
    }
    const auto velocity = [&](auto&& field) {
      Matrix v(x.rows(), x.cols());
      field.velocity({x, times}, v);
      return v;
    };
    const auto exact = [&](std::size_t first, std::size_t rows) {
      return velocity(ExactField(data.points.slice(first, rows), path, {.threads = threads_}));
    };
    const std::size_t half = data.points.rows() / 2;
    Mover mover(model_, plain_sampling(model_, options_), {.rows = kQueries});
    // The fields of two halves differ by twice the sampling error of the field of the whole.
    result_.figures.push_back({"exact_field_distance",
                               std::sqrt(mean_squared_gap(velocity(mover.field()), exact(0, data.points.rows()))),
                               std::sqrt(mean_squared_gap(exact(0, half), exact(half, half))) / 2,
                               "root mean square up to t = 0.9; floor: that field's own sampling error"});
  }

  void add_step_curve() {
    for (const std::size_t steps : {1, 2, 4, 8, 16, 32}) {
      result_.by_steps.push_back({steps, sliced(generate(plain_sampling(model_, options_, steps)))});
    }
  }

  const Model& model_;
  SampleOptions options_;
  std::size_t threads_;
  ReferenceRows rows_;
  StartingLaw law_;
  std::size_t count_;
  const Population real_;
  const Population twin_;
  Matrix joint_real_ = side_by_side(real_.points.view(), real_.conditions.view());
  Matrix start_;
  Matrix samples_;
  Evaluation result_;
};

}  // namespace

Evaluation evaluate(const Flow& flow, const Data& data, const SampleOptions& options, const Inputs& inputs) {
  if (flow.model().table) return evaluate_table(flow.model(), data, options, inputs);
  if (flow.image()) return evaluate_images({flow.model(), data, options, inputs}).evaluation;
  if (flow.model().schema.time) return evaluate_course(flow, data, options, inputs);
  accept_only(inputs, {Input::source, Input::data, Input::labels, Input::label}, "eval");
  return Evaluator(flow.model(), data, options, inputs).run(inputs.monitor);
}

}  // namespace rectiflow
