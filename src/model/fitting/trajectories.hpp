#pragma once

#include <optional>

#include "model/populations.hpp"

namespace rectiflow {

/// What the student needs of `options.pairs` of the teacher's trajectories, with some held out. If they are not all
/// drawn within `seconds`, its `options.pairs` falls to the number that were. The teacher must outlive the result.
[[nodiscard]] Populations draw_trajectories(const Model& teacher, Model& student, const Inputs& inputs,
                                            std::optional<double> seconds);

}  // namespace rectiflow
