#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/populations.hpp"

namespace rectiflow {

using Images = Dense<std::uint8_t>;

/// A model of images with the real ones that it is judged against. Lists hold rows of the data.
struct ImageTrial {
  /// Without labels in `inputs`, a model that has classes takes the data's sub-folders.
  ImageTrial(const Model& judged, const Data& data, const SampleOptions& sample_options, const Inputs& inputs);

  /// A sample for each of `rows`, with its class and from its listed source image, if there are such. Sample i starts
  /// from draw i. With `frames`, it is given at as many times from 0 to 1, one frame after another.
  [[nodiscard]] Images draw(std::span<const std::size_t> rows, const SampleOptions& how, std::size_t frames = 1) const;
  [[nodiscard]] Dense<float> conditions_of(std::span<const std::size_t> rows) const;

  const Model& model;
  SampleOptions options;
  Monitor monitor;
  Data real;
  /// Of each row; empty if the model has none.
  std::vector<std::size_t> classes;
  /// Every row, shuffled, with the `unseen` ones first.
  std::vector<std::size_t> order;
  std::size_t unseen = 0;
  /// The rows of `training` that the model learnt from; empty if they are not known.
  std::vector<std::size_t> seen;
  Data training;
  bool is_training_file = false;
  /// What `StartingLaw` needs. If `paired`, each row has its own row of the source.
  Inputs start;
  bool paired = false;
  std::string note;
};

}  // namespace rectiflow
