#pragma once

#include "model/judging/image_trial.hpp"
#include "rectiflow/evaluation.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {

/// The figures, and the images behind them.
struct ImageEvaluation {
  Evaluation evaluation;
  Images samples;
  /// The samples from the same starts, for each entry of `evaluation.by_steps`.
  std::vector<Images> by_steps;
  /// Each sample's nearest rows of `ImageTrial::training`, nearest first. It has no rows if those are not known.
  Dense<Neighbour> nearest;
};

[[nodiscard]] ImageEvaluation evaluate_images(const ImageTrial& trial);

}  // namespace rectiflow
