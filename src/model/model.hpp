#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "model/schema.hpp"
#include "nets/network.hpp"
#include "train/objective.hpp"

namespace rectiflow {

/// The law that sampling must start from: source x0 + data x1 + noise eps.
struct Start {
  PathWeights weights{1, 0, 0};
  /// x0 is a row of the user's source, not N(0, I).
  bool from_source = false;
  /// The user's own path starts in some other way, and has to be asked.
  bool own = false;

  /// Of the part that is Gaussian noise.
  [[nodiscard]] double gaussian_spread() const { return std::hypot(from_source ? 0 : weights.source, weights.noise); }
};

/// Enough to recognise the training file again and find the rows that were held out of it.
struct Split {
  std::uint32_t fingerprint = 0;
  std::uint64_t seed = 0;
  double holdout = 0;
};

struct Model {
  /// With every choice settled.
  FitOptions options;
  Schema schema;
  AlignedVector<float> weights;
  History history;
  Start start;
  Split split;
  /// How it came from a model that was fitted to data, such as {"reflow", "distill"}.
  std::vector<std::string> lineage;
  /// If it models a table. `schema` then holds only the given columns.
  std::optional<TableSchema> table = {};
  /// The caller's own.
  std::string annotation = {};

  /// Only while it is distilled, and so in a checkpoint.
  bool has_critic = false;
  /// No path that it was trained on has a coordinate beyond this, in model space. Empty if that is not known.
  std::optional<double> reach = {};

  [[nodiscard]] NetworkSpec network() const;
  /// The length in the user's units of 1 in model space, where sigma and epsilon are in the user's units; otherwise 1.
  [[nodiscard]] double unit() const;
  /// In model space.
  [[nodiscard]] GaussianPath path() const;
  /// Whether x0 was N(0, I) and independent of x1, which conversions to noise and score rest on.
  [[nodiscard]] bool independent_gaussian() const;
  /// Whether it gives the velocity along straight lines from independent noise to images.
  [[nodiscard]] bool is_plain_image_flow() const;
  /// Whether the marginal field of the training rows is known in closed form.
  [[nodiscard]] bool has_exact_field() const;
  /// Whether model space keeps the proportions of the user's units, so that `unit` converts any length.
  [[nodiscard]] bool has_one_scale() const;
  [[nodiscard]] Task task() const;
  /// Refuses guidance if the model never learnt the field without a class.
  [[nodiscard]] Guidance guidance(std::optional<double> scale) const;
};

/// Refuses a table model. `what` is a command or an option that needs points.
void refuse_table(const Model& model, std::string_view what);

}  // namespace rectiflow
