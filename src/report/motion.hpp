#pragma once

#include <vector>

#include "report/projection.hpp"
#include "report/subject.hpp"

namespace rectiflow::report {

/// A subject's starts, followed along the learnt field and projected. Each vector has an entry for each frame.
struct Motion {
  explicit Motion(const Subject& subject);

  Projection projection;
  /// The user's times, and what they are called.
  std::vector<double> times;
  std::string time_name = "t";
  std::vector<Matrix> positions;
  /// For each unit of the user's time.
  std::vector<Matrix> velocities;
  /// One or two, which hold every frame.
  std::vector<Axis> axes;
};

/// Some of the trajectories, and the same ones as straight lines between their ends.
[[nodiscard]] std::vector<Chart> trajectory_charts(const Motion& motion);

}  // namespace rectiflow::report
