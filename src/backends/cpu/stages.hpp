#pragma once

#include <cstddef>
#include <vector>

#include "graph/plan.hpp"

namespace rectiflow::cpu {

/// Rows `first` to `first + rows` of an instruction that has no batch axis. For a sum over the batch, it means adding
/// up the lanes' partial sums.
struct Piece {
  std::size_t instruction = 0;
  std::size_t first = 0;
  std::size_t rows = 0;
};

/// A list of pieces for each lane. No lane reads what another writes in the same stage.
using Stage = std::vector<std::vector<Piece>>;

/// Shares one phase's work among lanes, with as few waits between stages as the dependencies allow.
[[nodiscard]] std::vector<Stage> schedule(const graph::Plan& plan, graph::Phase phase, std::size_t lanes);

}  // namespace rectiflow::cpu
