#pragma once

#include <cstddef>
#include <map>
#include <span>

#include "graph/plan.hpp"

namespace rectiflow::graph {

/// Where short-lived values lie in one block of scratch memory.
struct BufferPlan {
  struct Slot {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    /// The instruction after which the value is dead.
    std::size_t last_reader = 0;
  };
  std::map<std::size_t, Slot> slots;
  std::size_t bytes = 0;
};

/// Places each value that is both made and used up within `sequence`, a list of instructions that run in order on
/// `batch` rows. With `reuse`, a dead value's memory goes to the next value of about its size, while it is still in
/// cache.
[[nodiscard]] BufferPlan plan_buffers(const Plan& plan, std::span<const std::size_t> sequence, std::size_t batch,
                                      bool reuse);

}  // namespace rectiflow::graph
