#pragma once

#include "model/model.hpp"

namespace rectiflow {

/// A trained network draws rare classes a little too seldom. This tilts the odds of the classes, as raking does, until
/// samples have the table's shares. It takes a few per cent of the training's work, and so leaves a short run alone.
void balance_classes(Model& model, const Monitor& monitor);

}  // namespace rectiflow
