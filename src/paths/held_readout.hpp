#pragma once

#include "rectiflow/path.hpp"

namespace rectiflow {

/// `velocity_readout` at any time from 0 to 1. Outside `regular`, one field stands for the whole margin at that end.
/// Refuses a schedule that goes too far within the margin for that.
[[nodiscard]] Readout held_readout(const GaussianPath& path, Prediction prediction,
                                   const std::optional<Schedule>& new_schedule, Interval regular, double t);

}  // namespace rectiflow
