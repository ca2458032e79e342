#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rectiflow/flow.hpp"

// docs/evaluation.md defines each figure and its floor.
namespace rectiflow {

struct Figure {
  /// In snake case, such as "sliced_wasserstein".
  std::string name;
  double value = 0;
  /// What real rows score against other real rows, where that can be measured.
  std::optional<double> floor = {};
  std::string meaning = {};
};

struct StepQuality {
  std::size_t steps = 0;
  double sliced_wasserstein = 0;
};

struct Evaluation {
  std::vector<Figure> figures;
  /// With Euler steps, or a mean flow's jumps. Their floor is that of "sliced_wasserstein".
  std::vector<StepQuality> by_steps;
  /// Which rows were used, and why a figure is missing.
  std::vector<std::string> notes;
};

/// If `data` is the training file, its held-out rows are found again. Any other file counts as held out, and
/// `inputs.data` may then give the training rows.
[[nodiscard]] Evaluation evaluate(const Flow& flow, const Data& data, const SampleOptions& options = {},
                                  const Inputs& inputs = {});

struct Straightness {
  double error = 0;
  /// Sliced Wasserstein distances to the teacher's own many-step samples.
  double one_step = 0;
  double many_steps = 0;
};

/// The teacher's `many_steps` compares two of its own draws, so it is the floor of the other distances.
struct Straightening {
  Straightness before;
  Straightness after;
};

/// What `reflow` or `distill` gained, measured without the data.
[[nodiscard]] Straightening compare_with_teacher(const Flow& student, const Flow& teacher, const Inputs& inputs = {});

}  // namespace rectiflow
