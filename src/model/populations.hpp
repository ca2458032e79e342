#pragma once

#include <cstdint>
#include <vector>

#include "model/model.hpp"

namespace rectiflow {

/// Rows in model space, with those held out at the end.
struct Population {
  Dense<float> points;
  Dense<float> conditions = {};
  /// One column of class numbers, or none.
  Dense<float> classes = {};
  /// As in `Leg`.
  Dense<float> waypoints = {};
  std::size_t held_out = 0;
  /// Images stay as they are stored, and `points` is empty. Row i is image `order[i]`.
  ImageMaker images = {};
  std::vector<std::size_t> order = {};
  std::uint32_t pixel_checksum = 0;

  [[nodiscard]] std::size_t size() const { return images ? order.size() : points.rows(); }
  /// Moves a random `share` of the rows to the end. Populations of one size lose the same rows, so pairs stay pairs.
  void hold_out(double share, std::uint64_t seed);
  /// The held-out part of one of the tables above, or the rest.
  [[nodiscard]] Rows<const float> part(const Dense<float>& table, bool held) const;
  [[nodiscard]] ImageRows image_part(bool held) const;
};

/// Shares the pixels.
[[nodiscard]] Population image_population(const Data& images);
[[nodiscard]] Population encode_population(const Schema& schema, const SortedRows& rows);

/// What a flow passes through, in order: the data alone, a source and the data, or the snapshots of a time course.
struct Populations {
  std::vector<Population> stages;

  /// Empty if `held` and some stage has no held-out rows.
  [[nodiscard]] std::vector<Leg> legs(bool held) const;
  [[nodiscard]] std::size_t rows() const;
};

/// Of the values, in their present order.
[[nodiscard]] std::uint32_t fingerprint_of(const Population& population, std::uint32_t so_far = 0);

}  // namespace rectiflow
