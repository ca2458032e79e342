#pragma once

#include <optional>
#include <vector>

#include "model/model.hpp"
#include "rectiflow/exact_field.hpp"

namespace rectiflow {

/// The starting law that the model's path implies. `model.start.from_source` must be set.
[[nodiscard]] Start start_of(const Model& model);

[[nodiscard]] bool needs_source_rows(const Model& model);
[[nodiscard]] bool needs_data_rows(const Model& model);
/// Whether each source row was trained on with its own condition, so that the two cannot be drawn apart.
[[nodiscard]] bool source_fixes_condition(const Model& model);
/// Refuses such a model.
void require_free_start(const Model& model);

/// Draws from a model's true starting law, in model space. Draw i depends on the seed and i alone.
class StartingLaw {
 public:
  /// Refuses rows that are missing from `inputs`, or that the law does not use.
  StartingLaw(const Model& model, const Inputs& inputs, std::uint64_t seed);

  void draw(std::size_t first, Rows<double> out);

  /// Why the law has no density, if it has none.
  [[nodiscard]] static std::optional<std::string> why_no_density(const Model& model);
  void log_density(Rows<const double> x, std::span<double> out);

 private:
  /// Rows that are used in a shuffled order, each once before any twice.
  struct Supply {
    Data rows;
    std::vector<std::size_t> order;
    const Encoding* units = nullptr;
  };
  /// Draws `first` and on, in model space. Only those are encoded, since the rows may be a large set of images.
  void take(const Supply& supply, std::size_t first, Rows<float> out);

  const Model& model_;
  RandomStream source_noise_;
  RandomStream path_noise_;
  Matrix row_;
  Supply source_;
  Supply data_;
  std::vector<float> x0_;
  std::vector<float> x1_;
  std::vector<float> noise_;
  Dense<float> centres_;
  std::optional<ExactField> mixture_;
};

}  // namespace rectiflow
