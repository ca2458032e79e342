#pragma once

#include <optional>
#include <vector>

#include "model/schema.hpp"

namespace rectiflow {

/// The condition that each sample is drawn under. That of sample i depends on the seed and i alone.
class SampleConditions {
 public:
  /// Without a label, classes come in the shares that they had in training.
  SampleConditions(const Schema& schema, const Inputs& inputs, std::uint64_t seed);

  struct Block {
    Rows<const float> encoded;
    /// In the user's units.
    Rows<const double> given;
  };
  /// Valid until the next call. What `now` holds replaces what the inputs said.
  [[nodiscard]] Block block(std::size_t first, std::size_t count, const Conditions& now = {});

 private:
  const Schema& schema_;
  std::uint64_t seed_;
  Data given_;
  /// Gone through in turn. If empty, classes are drawn.
  std::vector<std::size_t> listed_classes_;
  std::vector<double> cumulative_shares_;
  Dense<float> encoded_;
  Matrix given_block_;
  std::vector<std::size_t> classes_;
};

/// Refuses conditions that do not suit the model or a call of `rows` samples.
void check_conditions(const Schema& schema, const Conditions& conditions, std::size_t rows);

}  // namespace rectiflow
