#pragma once

#include <optional>
#include <string>

#include "model/populations.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {

/// Up to `count` rows of `population`, from place `first` of one seeded shuffle.
[[nodiscard]] Population shuffled_part(const Population& population, std::size_t first, std::size_t count,
                                       std::uint64_t seed);

/// `most` rows, or fewer above 200 dimensions, down to a quarter, so that wide rows take no longer to judge.
[[nodiscard]] std::size_t rows_to_judge(const Model& model, std::size_t most);
/// The median distance in the first column.
[[nodiscard]] double median_nearness(Rows<const Neighbour> neighbours);

/// Whether each row of `data` goes with the same row of the source. Refuses a source that then has another length.
[[nodiscard]] bool has_listed_pairs(const Model& model, const Data& data, const Inputs& inputs);
/// What `StartingLaw` needs.
[[nodiscard]] Inputs starting_inputs(const Model& model, const Data& data, const Inputs& inputs, bool is_training_file);
/// Tells the user which rows count as held out. `held_out` is set for the training file.
[[nodiscard]] std::string held_out_note(const Data& data, const Inputs& inputs, std::optional<std::size_t> held_out);
/// The model's task with the plain conditional target, whose loss is the same measure for every model.
[[nodiscard]] Task judged_task(const Model& model);
/// `options` without its choice of solver; with `steps`, that many of Euler's, or of a mean flow's jumps.
[[nodiscard]] SampleOptions plain_sampling(const Model& model, const SampleOptions& options,
                                           std::optional<std::size_t> steps = {});

/// The real rows that a model is judged against, in model space. A time course has no single such set.
struct ReferenceRows {
  ReferenceRows(const Model& model, const Data& data, const Inputs& inputs);

  /// Every row of the file.
  Population all;
  /// Those that the model has not seen, and those that it has. Either may have no rows, and `training` has no
  /// conditions unless its classes and its pairs are known.
  Population unseen;
  Population training;
  /// The source's rows. If they are listed pairs, they are ordered and split as the data's are.
  bool paired = false;
  Population source;
  Population unseen_source;
  Population training_source;
  /// What `StartingLaw` needs.
  Inputs start;
  std::string note;
};

}  // namespace rectiflow
