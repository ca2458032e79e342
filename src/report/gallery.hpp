#pragma once

#include <string>

#include "model/judging/evaluate_images.hpp"

// The pictures of a model of images.
namespace rectiflow::report {

/// The bytes of a PNG file: real images on the left and generated ones on the right, with a row for each class.
[[nodiscard]] std::string image_picture(const ImageTrial& trial);

// Each gives one section of the page, as HTML, or nothing if it has nothing to show.
[[nodiscard]] std::string samples_section(const ImageTrial& trial);
[[nodiscard]] std::string frames_section(const ImageTrial& trial);
[[nodiscard]] std::string steps_section(const ImageTrial& trial, const ImageEvaluation& result);
[[nodiscard]] std::string nearest_section(const ImageTrial& trial, const ImageEvaluation& result);

}  // namespace rectiflow::report
