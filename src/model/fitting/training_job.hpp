#pragma once

#include <optional>

#include "core/stopwatch.hpp"
#include "model/model_file.hpp"
#include "model/populations.hpp"

namespace rectiflow {

/// What `fit`, `reflow` and `distill` share: the clock, resuming, checkpoints and the final save.
class TrainingJob {
 public:
  /// Checks the options' ranges and that the destination can be written. On resuming, `options` becomes those of the
  /// checkpoint.
  TrainingJob(FitOptions& options, Destination destination, Monitor monitor);

  /// Refuses previews that cannot be made. `run` does so too.
  void check_preview(const Model& model, const Inputs& start) const;

  /// `model` has its options settled and its first weights. `start` holds the rows that its start needs, for previews.
  [[nodiscard]] Flow run(Model model, const Populations& rows, Inputs start, std::optional<Teacher> teacher = {}) &&;

 private:
  Stopwatch clock_;
  Destination destination_;
  Monitor monitor_;
  /// Empty if nothing is written.
  std::filesystem::path checkpoint_path_;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace rectiflow
