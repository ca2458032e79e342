#pragma once

#include <functional>
#include <vector>

#include "core/aligned.hpp"
#include "graph/plan.hpp"

namespace rectiflow::cpu {

/// A kernel's view of a convolution in a plan.
[[nodiscard]] ConvolutionSpec spec_of(const graph::Instruction& convolution, Dtype operands, std::size_t images);

/// The weights of a plan's convolutions, and those of its products where it pays, in the layouts that the kernels read.
/// All lanes share them.
class PackedWeights {
 public:
  struct Copy {
    /// The instruction that gives the plain weights.
    std::size_t source;
    AlignedVector<std::byte> packed;
    std::function<void(std::byte* plain, std::byte* packed)> pack;
  };

  /// Packing for products pays only if launches have enough `rows`, or places in them.
  PackedWeights(const graph::Plan& plan, std::size_t rows);

  /// What an instruction may read in place of its second input, or null.
  [[nodiscard]] std::byte* of(std::size_t instruction) const { return by_instruction_[instruction]; }

  /// To be packed before the first launch, and before every launch.
  std::vector<Copy> frozen;
  std::vector<Copy> changing;

 private:
  std::vector<std::byte*> by_instruction_;
};

}  // namespace rectiflow::cpu
