#pragma once

#include <cstddef>
#include <cstdint>

#include "core/random.hpp"
#include "graph/plan.hpp"

namespace rectiflow::graph {

struct Launch {
  std::size_t rows = 1;
  /// What `Noise` and `Draw` fork their streams from.
  RandomStream random{0};
  /// The number of the batch's first row, as random draws count.
  std::uint64_t first_row = 0;
};

/// A plan as a back end has prepared it. This is all that a back end implements.
class Program {
 public:
  virtual ~Program() = default;

  /// Points an input or an output at f32 memory, which must last until it is bound again.
  void bind(Value value, float* memory) {
    if (const auto entry = plan_.bindings.find(value.id); entry != plan_.bindings.end()) attach(entry->second, memory);
  }
  /// For an input that no `Update` overwrites.
  void bind(Value value, const float* memory) { bind(value, const_cast<float*>(memory)); }

  /// Returns once the outputs are written.
  virtual void run(const Launch& launch) = 0;

  [[nodiscard]] const Plan& plan() const { return plan_; }

 protected:
  explicit Program(Plan plan) : plan_(std::move(plan)) {}
  virtual void attach(std::size_t instruction, float* memory) = 0;

 private:
  Plan plan_;
};

}  // namespace rectiflow::graph
