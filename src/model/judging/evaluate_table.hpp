#pragma once

#include "rectiflow/evaluation.hpp"

namespace rectiflow {

/// `evaluate` for a model of a table.
[[nodiscard]] Evaluation evaluate_table(const Model& model, const Data& data, const SampleOptions& options,
                                        const Inputs& inputs);

}  // namespace rectiflow
