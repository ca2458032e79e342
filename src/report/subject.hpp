#pragma once

#include <map>

#include "model/populations.hpp"

namespace rectiflow::report {

/// A model with the rows that its pictures are made from: shuffled, and of bounded number. Pictures are drawn in the
/// model space of the data, or of the last snapshot.
struct Subject {
  Subject(const Flow& flow, const Data& data, const SampleOptions& sample_options, const Inputs& inputs);

  /// From model space at model time t to that of the pictures, and back.
  [[nodiscard]] Matrix pictured(Matrix rows, double t) const;
  [[nodiscard]] Matrix modelled(Matrix rows, double t) const;

  const Model& model;
  /// Without those that concern likelihood alone.
  SampleOptions options;
  Monitor monitor;
  Population real;
  /// Draws from the starting law, or the first of `snapshots`, in model space at their time. Draw i has the conditions
  /// of real row i, going round again at the end.
  Matrix starts;
  Dense<float> conditions;
  /// How many different rows the starts were made from, or their own number if from noise.
  std::size_t distinct_starts = 0;
  /// For a time course, two or more, by the user's time.
  std::map<double, Matrix> snapshots;
};

}  // namespace rectiflow::report
