#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/random.hpp"
#include "core/ranks.hpp"
#include "graph/plan.hpp"

namespace rectiflow::graph {

struct Launch {
  std::size_t rows = 1;
  /// What `Noise` and `Draw` fork their streams from.
  RandomStream random{0};
  /// The number of the batch's first row, as random draws count.
  std::uint64_t first_row = 0;
  /// If set, the launch is one rank's rows of a larger batch, and sums over the batch are added across the ranks.
  Ranks* ranks = nullptr;
};

/// A plan as a back end has prepared it. This is all that a back end implements.
///
/// A back end with memory of its own holds three kinds of input there: frozen ones, the tables of `Draw`, and the state
/// that an `Update` overwrites. It reads those only on the first run after they are bound, so bind a table again when
/// it changes. It reads every other input on every run.
class Program {
 public:
  virtual ~Program() = default;

  /// Points an input or an output at f32 memory, which must last until it is bound again.
  void bind(Value value, float* memory) {
    if (const auto entry = plan_.bindings.find(value.id); entry != plan_.bindings.end()) {
      attach(entry->second, bound_[entry->second] = memory);
    }
  }
  /// For an input that no `Update` overwrites.
  void bind(Value value, const float* memory) { bind(value, const_cast<float*>(memory)); }

  /// Returns once the outputs are written.
  virtual void run(const Launch& launch) = 0;
  /// Brings what updates have overwritten back to its bound memory.
  virtual void fetch_state() {}

  struct Loop {
    /// Rows of one width.
    Value input, output;
    std::size_t runs = 1;
    /// Called with the run's number. It may change inputs that have no batch axis.
    std::function<void(std::size_t)> before_each;
  };
  /// Runs again and again, each time on the last run's output. Only the final output need reach its bound memory, and
  /// the input's may be overwritten.
  virtual void iterate(const Launch& launch, const Loop& loop) {
    const std::size_t output = plan_.bindings.at(loop.output.id);
    const std::size_t size = launch.rows * plan_.instructions[output].shape.cols;
    for (std::size_t i = 0; i < loop.runs; ++i) {
      if (i > 0) std::copy_n(bound(output), size, bound(plan_.bindings.at(loop.input.id)));
      loop.before_each(i);
      run(launch);
    }
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }

 protected:
  explicit Program(Plan plan) : plan_(std::move(plan)), bound_(plan_.instructions.size()) {}
  /// Is told of each `bind`.
  virtual void attach(std::size_t /*instruction*/, float* /*memory*/) {}
  [[nodiscard]] float* bound(std::size_t instruction) const { return bound_[instruction]; }

 private:
  Plan plan_;
  std::vector<float*> bound_;
};

}  // namespace rectiflow::graph
