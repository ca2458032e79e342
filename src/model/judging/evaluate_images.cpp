#include "model/judging/evaluate_images.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/gather.hpp"
#include "data/images/mirror.hpp"
#include "metrics/image_metrics.hpp"
#include "model/judging/reference_rows.hpp"
#include "model/options/defaults.hpp"
#include "model/options/image_defaults.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {
namespace {

/// As many as a few seconds buy. A sample takes about 64 evaluations in all, and each a third of a training row.
std::size_t sample_count(const ImageTrial& trial) {
  constexpr double kOperations = 2.5e12;
  const auto affordable = static_cast<std::size_t>(kOperations / (64 * flops_per_row(trial.model) / 3));
  return std::min(64 * std::clamp<std::size_t>(affordable / 64, 2, 8), trial.order.size() / 2);
}

/// Samples are drawn for one set of real images, `twin`, and both are compared with another, `others`.
class ImageEvaluator {
 public:
  explicit ImageEvaluator(const ImageTrial& trial)
      : trial_(trial),
        model_(trial.model),
        shape_(trial.real.image.value()),
        threads_(trial.options.threads.value_or(0)),
        twin_rows_(std::span(trial.order).first(sample_count(trial))),
        other_rows_(std::span(trial.order).last(std::min(kMostOthers, trial.order.size() - twin_rows_.size()))),
        twin_(gather_rows(trial.real.pixels, twin_rows_)),
        others_(gather_rows(trial.real.pixels, other_rows_)),
        unseen_(twin_.slice(0, std::min(trial.unseen, twin_.rows()))) {
    if (twin_.rows() < 2)
      fail("{} has too few images to compare with each other.\n  Give four or more.", trial.real.name);
  }

  ImageEvaluation run() && {
    result_.evaluation.notes = {
        trial_.note, fmt::format("{} samples are compared with {} real images.", twin_.rows(), others_.rows())};
    result_.samples = trial_.draw(twin_rows_, for_new_samples(model_, trial_.options));
    add_loss();
    add_distances();
    add_class_agreement();
    add_paired_error();
    add_nearness();
    add_step_curve();
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kMostOthers = 1000;
  static constexpr std::size_t kLossDraws = 512;

  void add(Figure figure) { result_.evaluation.figures.push_back(std::move(figure)); }

  template <class Measure>
  void add_beside_twin(const char* name, const char* meaning, const Measure& measure) {
    add({name, measure(result_.samples), measure(twin_), meaning});
  }

  [[nodiscard]] double loss_on(std::span<const std::size_t> rows, const Population& all,
                               const Population& source) const {
    const ImageRows sources{source.images, trial_.paired ? rows : source.order};
    const Dense<float> conditions = trial_.conditions_of(rows);
    Dense<float> classes(rows.size(), trial_.classes.empty() ? 0 : 1);
    for (std::size_t i = 0; i < classes.size(); ++i) classes(i, 0) = static_cast<float>(trial_.classes[rows[i]]);
    const Leg leg{{}, {}, conditions, classes, sources, {all.images, rows}};
    Team team(threads_);
    const Engine engine = choose_engine(trial_.options.device, trial_.options.precision);
    return FixedBatchError(judged_task(model_), {leg}, kLossDraws, engine, trial_.options.seed,
                           team)(model_.weights.data());
  }

  void add_loss() {
    if (trial_.unseen == 0 || (model_.options.coupling == Coupling::paired && !trial_.paired)) return;
    const Population all = image_population(trial_.real);
    const Population source = trial_.start.source ? image_population(*trial_.start.source) : Population{};
    const std::span<const std::size_t> order = trial_.order;
    add({"held_out_loss", loss_on(order.first(trial_.unseen), all, source),
         trial_.is_training_file ? std::optional(loss_on(trial_.seen, all, source)) : std::nullopt,
         "mean squared error of the field; floor: on training images"});
  }

  [[nodiscard]] double patches(const Images& images) const {
    return patch_distance(images, others_, shape_, trial_.options.seed, threads_);
  }

  void add_distances() {
    add_beside_twin("sliced_wasserstein", "between patches at three scales; sees blur and noise",
                    [&](const Images& images) { return patches(images); });
    const Dense<float> others(others_.view());
    const auto few = others.slice(0, std::min<std::size_t>(others.rows(), 100));
    const double bandwidth = median_distance(few, few) / 2;
    add_beside_twin("mmd", "between whole images; sees wrong layouts and lost variety", [&](const Images& images) {
      return squared_mmd(Dense<float>(images.view()), others, bandwidth, threads_);
    });
  }

  void add_class_agreement() {
    constexpr std::size_t kMostVoters = 10'000;
    if (trial_.classes.empty()) return;
    const auto voters = std::span(trial_.order).last(std::min(kMostVoters, trial_.order.size() - twin_rows_.size()));
    add_beside_twin("class_agreement", "share whose nearest real image has their class", [&](const Images& images) {
      const Dense<Neighbour> nearest = nearest_images(images, trial_.real.pixels, voters, 1, threads_, trial_.monitor);
      double agreeing = 0;
      for (std::size_t i = 0; i < images.rows(); ++i) {
        agreeing += trial_.classes[nearest(i, 0).row] == trial_.classes[twin_rows_[i]] ? 1 : 0;
      }
      return agreeing / images.rows();
    });
  }

  void add_paired_error() {
    if (!trial_.paired || unseen_.rows() == 0) return;
    const Matrix wanted(unseen_);
    const auto error = [&](const Images& images) {
      return std::sqrt(squared_distance(wanted.flat(), Matrix(images.view()).flat()) / wanted.size());
    };
    add({"paired_error", error(result_.samples), 0,
         fmt::format("root mean square on held-out pairs; the source itself has {:.3g}",
                     error(gather_rows(trial_.start.source.value().pixels, twin_rows_)))});
  }

  /// A model that was shown mirror images may have memorised those.
  [[nodiscard]] Dense<Neighbour> nearest_in_training(Rows<const std::uint8_t> images) const {
    constexpr std::size_t kNeighbours = 3;
    const auto search = [&](Rows<const std::uint8_t> queries) {
      return nearest_images(queries, trial_.training.pixels, trial_.seen, kNeighbours, threads_, trial_.monitor);
    };
    Dense<Neighbour> nearest = search(images);
    if (!model_.options.flips.value_or(false)) return nearest;
    Images mirrored(images);
    mirror(shape_, mirrored.flat());
    const Dense<Neighbour> other = search(mirrored);
    for (std::size_t i = 0; i < nearest.rows(); ++i) {
      if (other(i, 0).distance < nearest(i, 0).distance)
        std::copy_n(other.row(i).data(), other.cols(), nearest.row(i).data());
    }
    return nearest;
  }

  void add_nearness() {
    if (trial_.seen.empty()) return;
    result_.nearest = nearest_in_training(result_.samples);
    const Dense<Neighbour> held_out = unseen_.rows() > 0 ? nearest_in_training(unseen_) : Dense<Neighbour>();
    const auto add_beside_held_out = [&](const char* name, const char* meaning, const auto& measure) {
      add({name, measure(result_.nearest), held_out.rows() > 0 ? std::optional(measure(held_out)) : std::nullopt,
           meaning});
    };
    add_beside_held_out("nearest_training_row", "median distance; far below the floor means memorised or blurred",
                        median_nearness);
    // The third nearest is the yardstick, so that an image which the data holds twice still counts.
    add_beside_held_out("copied_share", "share three times as near to one training image as to the third nearest",
                        [](const Dense<Neighbour>& nearest) {
                          double copies = 0;
                          for (std::size_t i = 0; i < nearest.rows(); ++i) {
                            copies += 3 * nearest(i, 0).distance <= nearest.row(i).back().distance ? 1 : 0;
                          }
                          return copies / nearest.rows();
                        });
  }

  void add_step_curve() {
    constexpr std::size_t kMostSteps = 16;
    for (std::size_t steps = 1; steps <= kMostSteps; steps *= 2) {
      result_.by_steps.push_back(trial_.draw(twin_rows_, plain_sampling(model_, trial_.options, steps)));
      result_.evaluation.by_steps.push_back({steps, patches(result_.by_steps.back())});
    }
  }

  const ImageTrial& trial_;
  const Model& model_;
  ImageShape shape_;
  std::size_t threads_;
  std::span<const std::size_t> twin_rows_;
  std::span<const std::size_t> other_rows_;
  Images twin_;
  Images others_;
  /// The start of `twin_`.
  Rows<const std::uint8_t> unseen_;
  ImageEvaluation result_;
};

}  // namespace

ImageEvaluation evaluate_images(const ImageTrial& trial) { return ImageEvaluator(trial).run(); }

}  // namespace rectiflow
