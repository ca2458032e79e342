#include "backends/cpu/packed_weights.hpp"

#include <map>
#include <variant>

namespace rectiflow::cpu {

ConvolutionSpec spec_of(const graph::Instruction& convolution, Dtype operands, std::size_t images) {
  const graph::Convolution& op = *convolution.as<graph::Convolution>();
  const graph::Shape weights =
      op.gives == ConvolutionGives::weight_gradient ? convolution.shape : convolution.input_shapes[1];
  return {.gives = op.gives,
          .images = images,
          .height = op.image.height,
          .width = op.image.width,
          .inputs = weights.rows / graph::Convolution::kTaps,
          .outputs = weights.cols,
          .operands = operands,
          .result = convolution.type,
          .bias = convolution.inputs.size() == 3};
}

PackedWeights::PackedWeights(const graph::Plan& plan, std::size_t rows) : by_instruction_(plan.instructions.size()) {
  std::map<std::pair<std::size_t, std::variant<ConvolutionSpec, ProductSpec>>, std::byte*> made;
  for (std::size_t id = 0; id < plan.instructions.size(); ++id) {
    const graph::Instruction& instruction = plan.instructions[id];
    if (instruction.inputs.size() < 2 || instruction.sums_batch()) continue;
    const std::size_t source = instruction.inputs[1];
    const graph::Instruction& weights = plan.instructions[source];
    const bool is_frozen = weights.phase == graph::Phase::once;
    const auto pack_for = [&](const auto& spec) {
      std::byte*& packed = made[{source, spec}];
      if (packed == nullptr) {
        std::vector<Copy>& copies = is_frozen ? frozen : changing;
        copies.push_back({source, WeightPacker(spec), {}});
        copies.back().packed.resize(copies.back().pack.packed_bytes());
        packed = copies.back().packed.data();
      }
      by_instruction_[id] = packed;
    };
    if (instruction.as<graph::Convolution>() != nullptr) pack_for(spec_of(instruction, weights.type, 1));
    const auto* product = instruction.as<graph::Product>();
    if (product == nullptr || product->transpose_b || instruction.phase != graph::Phase::rows) continue;
    constexpr std::size_t kLinesThatPay = 128;
    if (instruction.shape.height(rows) >= kLinesThatPay && is_frozen && weights.type == Dtype::bf16) {
      pack_for(ProductSpec{.n = weights.shape.cols, .k = weights.shape.height(0), .operands = weights.type});
    }
  }
}

}  // namespace rectiflow::cpu
