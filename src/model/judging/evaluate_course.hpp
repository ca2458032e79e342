#pragma once

#include "rectiflow/evaluation.hpp"

namespace rectiflow {

/// Scores a time course at each time in `data`, left out or not, by moving there from the trained snapshot before it.
[[nodiscard]] Evaluation evaluate_course(const Flow& flow, const Data& data, const SampleOptions& options,
                                         const Inputs& inputs);

}  // namespace rectiflow
