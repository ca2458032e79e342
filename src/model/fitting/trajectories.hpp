#pragma once

#include <optional>

#include "model/populations.hpp"

namespace rectiflow {

/// The starts and ends of `options.pairs` of the teacher's trajectories, with some held out. If they are not all drawn
/// within `seconds`, `options.pairs` falls to the number that were. The teacher must outlive the result.
[[nodiscard]] Populations draw_trajectories(const Model& teacher, FitOptions& options, const Inputs& inputs,
                                            std::optional<double> seconds);

}  // namespace rectiflow
