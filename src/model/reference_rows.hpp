#pragma once

#include <optional>
#include <string>

#include "model/populations.hpp"

namespace rectiflow {

/// Up to `count` rows of `population`, from place `first` of one seeded shuffle.
[[nodiscard]] Population shuffled_part(const Population& population, std::size_t first, std::size_t count,
                                       std::uint64_t seed);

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
