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

/// One column of a table, real beside synthetic. Errors are in %, and floors are those of real rows resampled.
struct ColumnComparison {
  std::string name;
  double error = 0;
  double floor = 0;
  /// Each category, or where each bin of numbers starts, and the share of the rows that it has.
  std::vector<std::string> bins;
  std::vector<double> real;
  std::vector<double> synthetic;
};

struct PairComparison {
  /// Places in `Evaluation::columns`.
  std::size_t first = 0;
  std::size_t second = 0;
  double error = 0;
  double floor = 0;
  /// Where both are numbers.
  std::optional<double> real_correlation = {};
  std::optional<double> synthetic_correlation = {};
  /// For the few most dependent pairs: the share of the rows in each bin of the second column (down) and the first.
  Matrix real = {};
  Matrix synthetic = {};
};

/// One sample's distances to the nearest of as many training rows as held-out rows.
struct Nearness {
  double training = 0;
  double held_out = 0;
};

struct Evaluation {
  std::vector<Figure> figures;
  /// With Euler steps, or a mean flow's jumps. Their floor is that of "sliced_wasserstein".
  std::vector<StepQuality> by_steps;
  /// Which rows were used, and why a figure is missing.
  std::vector<std::string> notes;
  /// For a table. Pairs come worst first.
  std::vector<ColumnComparison> columns = {};
  std::vector<PairComparison> pairs = {};
  std::vector<Nearness> nearness = {};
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
