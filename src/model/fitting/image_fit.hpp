#pragma once

#include "model/populations.hpp"

namespace rectiflow {

/// Gives `model` the schema of the images, and them and any source in the form that training draws from.
[[nodiscard]] Populations encode_images(Model& model, const Data& data, const Inputs& inputs);

}  // namespace rectiflow
