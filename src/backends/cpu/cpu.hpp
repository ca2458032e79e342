#pragma once

#include <memory>

#include "core/team.hpp"
#include "graph/program.hpp"

namespace rectiflow::cpu {

struct ProgramOptions {
  /// The most rows in a launch, and the number that it is tuned for.
  std::size_t rows = 1;
  /// For hunting planner faults: reuses no buffer, and fills dead ones with NaN.
  bool poison = false;
};

/// Each lane of `team` runs the whole plan on its own rows, a cache-sized tile at a time, and sums over the batch are
/// added up once. The team must outlive the program.
[[nodiscard]] std::unique_ptr<graph::Program> prepare(graph::Plan plan, Team& team, const ProgramOptions& options);

}  // namespace rectiflow::cpu
