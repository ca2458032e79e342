#include "backends/cpu/bands.hpp"

#include <algorithm>

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/packed_weights.hpp"

namespace rectiflow::cpu {
namespace {

std::size_t bands_for(const graph::Plan& plan, const graph::Instruction& instruction, std::size_t lanes) {
  // Less than this would not pay for moving the band to another core's cache and back.
  constexpr double kLeastFlopsPerBand = 3e6;
  const auto worthwhile = static_cast<std::size_t>(plan.flops(instruction, 1) / kLeastFlopsPerBand);
  const std::size_t most = std::min({worthwhile, lanes, instruction.shape.places});
  if (most < 2 || !instruction.shape.batched()) return 1;
  if (instruction.as<graph::Product>() != nullptr) return most;
  const auto* convolution = instruction.as<graph::Convolution>();
  if (convolution == nullptr || convolution->gives != ConvolutionGives::output) return 1;

  const ConvolutionSpec whole = spec_of(instruction, plan.instructions[instruction.inputs[0]].type, 1);
  Band band{0, std::min(most, whole.height)};
  if (outruns_dnnl()) return band.count;
  while (band.index < band.count && packs_alike(band.of(whole), whole)) ++band.index;
  return band.index == band.count ? band.count : 1;
}

}  // namespace

Tile Band::of(const Tile& whole) const {
  Tile band = whole.from(first(whole.rows));
  band.rows = height(whole.rows);
  return band;
}

ConvolutionSpec Band::of(ConvolutionSpec whole) const {
  whole.height = height(whole.height);
  whole.line_above = index > 0;
  whole.line_below = index + 1 < count;
  return whole;
}

std::vector<std::size_t> count_bands(const graph::Plan& plan, std::size_t lanes) {
  std::vector<std::size_t> bands;
  bands.reserve(plan.instructions.size());
  for (const graph::Instruction& instruction : plan.instructions) bands.push_back(bands_for(plan, instruction, lanes));
  return bands;
}

}  // namespace rectiflow::cpu
