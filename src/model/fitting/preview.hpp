#pragma once

#include <filesystem>

#include "model/model.hpp"

namespace rectiflow {

[[nodiscard]] bool can_preview(const Model& model);

/// Refuses a name that previews of this model cannot be written to. `inputs` holds the rows that its start needs.
void check_preview_file(const Model& model, const Inputs& inputs, const Destination& destination);

/// Refuses a file that would replace one of the images, or be read as one on resuming.
void check_preview_apart(const Data& images, const std::filesystem::path& file);

/// Draws a few images in a few steps, always from the same start and with the classes in turn. They go to the monitor,
/// and to `file` unless that is empty. `inputs` holds the rows that the model's start needs.
void show_preview(const Model& model, const Inputs& inputs, std::size_t step, const std::filesystem::path& file);

}  // namespace rectiflow
