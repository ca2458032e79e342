#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/random.hpp"
#include "couplings/coupler.hpp"
#include "rectiflow/image.hpp"
#include "rectiflow/options.hpp"

namespace rectiflow {

/// Writes one image in model space. `dither` spreads each 8-bit value over its interval.
using ImageMaker = std::function<void(std::size_t image, RandomStream dither, std::span<float> out)>;

/// Images that are held in fewer bytes than model space takes, and made when a batch needs them.
struct ImageRows {
  ImageMaker make = {};
  /// The image of each row.
  std::span<const std::size_t> order = {};
};

/// Rows in model space to carry from one end to the other. A time course has one leg for each gap.
struct Leg {
  /// Without rows, the source is N(0, I).
  Rows<const float> source;
  Rows<const float> target;
  /// A row for each target, or no columns. Its first `PairingRecipe::continuous` columns are continuous.
  Rows<const float> condition = {};
  /// Each target's class number, or no columns.
  Rows<const float> classes = {};
  /// For images, in place of `source` and `target`.
  ImageRows source_images = {};
  ImageRows target_images = {};
  /// For pairs that a flow has joined: side by side, where each was at evenly spaced times between its ends. Or no
  /// columns.
  Rows<const float> waypoints = {};
};

/// Gives rows of one stage, in place, the proportions that they are to be paired in. Leg i runs from stage i.
using Proportions = std::function<void(std::size_t stage, Rows<float> rows)>;

struct PairingRecipe {
  Coupling coupling = Coupling::independent;
  /// The rows in one transport problem.
  std::size_t rows = 256;
  double epsilon = 1;
  std::size_t continuous = 0;
  ImageShape image = {};
  /// Half of the images are mirrored from left to right.
  bool flips = false;
  /// Empty if model space has them.
  Proportions proportions = {};
  /// The host makes the next pairs while a GPU trains on these.
  bool ahead = false;

  [[nodiscard]] bool solved() const { return coupling == Coupling::ot || coupling == Coupling::sinkhorn; }
};

/// The rows of one transport problem, and room to solve it.
struct PairingProblem {
  /// `leg` says whether there are classes.
  PairingProblem(const PairingRecipe& recipe, const Leg& leg, std::size_t dimension);

  /// Gives row i the conditions of row `pick` of `leg`.
  void set_conditions(std::size_t i, const Leg& leg, std::size_t pick);
  /// Fills `partners` with a target row for each source row.
  void solve(const PairingRecipe& recipe, std::uint64_t seed);

  Dense<float> source, target, values;
  std::vector<std::size_t> picks, classes, partners;
  /// The worst that Sinkhorn has left.
  double marginal_error = 0;
  Coupler coupler;
};

}  // namespace rectiflow
