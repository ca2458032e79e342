#include "backends/cpu/packed_weights.hpp"

#include <map>
#include <variant>

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/winograd.hpp"

namespace rectiflow::cpu {
namespace {

using Copy = PackedWeights::Copy;

template <class Spec>
Copy copy_for_dnnl(std::size_t source, const Spec& spec) {
  const auto packer = std::make_shared<WeightPacker>(spec);
  return {source, AlignedVector<std::byte>(packer->packed_bytes()),
          [packer](std::byte* plain, std::byte* packed) { (*packer)(plain, packed); }};
}

Copy copy_for(std::size_t source, const ConvolutionSpec& spec) {
  if (!outruns_dnnl()) return copy_for_dnnl(source, spec);
  return {source, AlignedVector<std::byte>(winograd_weight_bytes(spec)), [spec](std::byte* plain, std::byte* packed) {
            pack_for_winograd(spec, reinterpret_cast<float*>(plain), reinterpret_cast<float*>(packed));
          }};
}

Copy copy_for(std::size_t source, const ProductSpec& spec) {
  if (!outruns_dnnl()) return copy_for_dnnl(source, spec);
  return {source, AlignedVector<std::byte>(packed_product_bytes(spec.k, spec.n)),
          [spec](std::byte* plain, std::byte* packed) {
            pack_for_product(spec.transpose_b ? Tile{plain, spec.n, spec.k} : Tile{plain, spec.k, spec.n},
                             spec.transpose_b, reinterpret_cast<float*>(packed));
          }};
}

/// `lines` is the height of a whole launch.
bool packing_pays(const ProductSpec& spec, std::size_t lines, bool is_frozen) {
  if (outruns_dnnl()) return lines >= (is_frozen ? 8 : 1024) && spec.k > kThin;
  return lines >= 128 && is_frozen && spec.operands == Dtype::bf16 && !spec.transpose_b;
}

}  // namespace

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
        packed = (is_frozen ? frozen : changing).emplace_back(copy_for(source, spec)).packed.data();
      }
      by_instruction_[id] = packed;
    };
    if (instruction.as<graph::Convolution>() != nullptr) pack_for(spec_of(instruction, weights.type, 1));
    const auto* product = instruction.as<graph::Product>();
    if (product == nullptr || instruction.phase != graph::Phase::rows) continue;
    const ProductSpec spec{.n = instruction.shape.cols,
                           .k = instruction.input_shapes[0].cols,
                           .operands = weights.type,
                           .transpose_b = product->transpose_b};
    if (packing_pays(spec, instruction.shape.height(rows), is_frozen)) pack_for(spec);
  }
}

}  // namespace rectiflow::cpu
