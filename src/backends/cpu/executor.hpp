#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "backends/cpu/bands.hpp"
#include "backends/cpu/kernels.hpp"
#include "graph/program.hpp"

namespace rectiflow::cpu {

/// Runs single instructions on tiles for one lane, and keeps the oneDNN kernels that they need.
class Executor {
 public:
  explicit Executor(std::size_t instructions) : recent_(instructions) {}

  struct Call {
    std::size_t id;
    Tiles in;
    Tile out;
    RandomStream random;
    std::uint64_t first_row;
    /// A sum over the batch adds to what `out` holds.
    bool accumulate;
    /// The second input as `PackedWeights` has it, or null.
    std::byte* packed;
    Band band = {};

    [[nodiscard]] const std::byte* second() const { return packed != nullptr ? packed : in[1].data; }
  };
  void run(const graph::Instruction& instruction, const Call& call);

 private:
  void mix(const graph::Mix& op, const Call& call);
  void sum(const graph::Sum& op, const Call& call);
  void multiply(const graph::Product& op, const Call& call);
  void convolve(const graph::Instruction& instruction, const Call& call);
  /// Each tile's `row(index)`, until the next call.
  [[nodiscard]] Tiles row_of_each(Tiles tiles, std::size_t index);

  struct Recent {
    std::tuple<std::size_t, std::size_t, bool> size;
    DnnlProduct* product = nullptr;
  };
  std::map<ProductSpec, DnnlProduct> products_;
  std::vector<Recent> recent_;
  std::map<ConvolutionSpec, DnnlConvolution> convolutions_;
  std::vector<Tile> views_;
};

}  // namespace rectiflow::cpu
