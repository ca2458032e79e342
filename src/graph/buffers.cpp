#include "graph/buffers.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/aligned.hpp"
#include "core/blocks.hpp"

namespace rectiflow::graph {

BufferPlan plan_buffers(const Plan& plan, std::span<const std::size_t> sequence, std::size_t batch, bool reuse) {
  const std::size_t count = plan.instructions.size();
  std::vector<bool> inside(count);
  for (const std::size_t id : sequence) inside[id] = true;
  std::vector<bool> escapes(count);
  std::vector<std::size_t> reads_left(count);
  for (std::size_t id = 0; id < count; ++id) {
    for (const std::size_t input : plan.instructions[id].inputs) {
      ++reads_left[input];
      if (!inside[id]) escapes[input] = true;
    }
  }

  BufferPlan result;
  std::map<std::size_t, std::vector<std::size_t>> free_by_size;
  for (const std::size_t id : sequence) {
    const Instruction& instruction = plan.instructions[id];
    if (!escapes[id] && !instruction.external && !instruction.sums_batch() && instruction.has_result()) {
      // Values that differ by a few columns then share their memory.
      const std::size_t needed = instruction.shape.size(batch) * size_of(instruction.type);
      const std::size_t bytes = round_up(needed, std::max(kCacheLine, std::bit_floor(needed) / 16));
      std::vector<std::size_t>& free = free_by_size[bytes];
      if (free.empty()) free.push_back(std::exchange(result.bytes, result.bytes + bytes));
      result.slots[id] = {free.back(), bytes, id};
      free.pop_back();
    }
    for (const std::size_t input : instruction.inputs) {
      const auto slot = result.slots.find(input);
      if (slot == result.slots.end() || --reads_left[input] > 0) continue;
      slot->second.last_reader = id;
      if (reuse) free_by_size[slot->second.bytes].push_back(slot->second.offset);
    }
  }
  return result;
}

}  // namespace rectiflow::graph
