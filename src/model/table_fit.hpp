#pragma once

#include "model/populations.hpp"

namespace rectiflow {

/// What `options.as` says, or else what the data and the other options call for. Refuses options that do not go with
/// it.
[[nodiscard]] Modelling choose_modelling(const Data& data, const FitOptions& options, const Inputs& inputs);

/// Gives `model` the table's schema, and the rows in the form that training draws from.
[[nodiscard]] Populations encode_table(Model& model, const Data& data, const Monitor& monitor);

/// A trained network draws rare classes a little too seldom. This tilts the odds of the classes, as raking does, until
/// samples have the table's shares. It takes a few per cent of the training's work, and so leaves a short run alone.
void balance_classes(Model& model, const Monitor& monitor);

/// Refuses a table model. `what` is a command or an option that needs points.
void refuse_table(const Model& model, std::string_view what);

}  // namespace rectiflow
