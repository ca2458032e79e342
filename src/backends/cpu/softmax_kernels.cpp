#include "backends/cpu/kernels.hpp"

#include <algorithm>

#include "core/aligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

/// In place, on `count` vectors.
HWY_INLINE void softmax_down(float* x, std::size_t count) {
  const float* const end = x + count * kLanes;
  Real top = load(Whole{}, x);
  for (const float* at = x; at != end; at += kLanes) top = hn::Max(top, load(Whole{}, at));
  Real total = real(0);
  for (float* at = x; at != end; at += kLanes) {
    const Real power = exp(load(Whole{}, at) - top);
    store(Whole{}, power, at);
    total += power;
  }
  const Real scale = real(1) / total;
  for (float* at = x; at != end; at += kLanes) store(Whole{}, scale * load(Whole{}, at), at);
}

/// Most groups are narrower than a vector, so a block of rows is turned to give each row a lane.
void softmax_kernel(const graph::Softmax& op, const cpu::Tile& in, const cpu::Tile& out) {
  const std::size_t cols = out.cols;
  thread_local AlignedVector<float> scratch;
  scratch.resize(std::max(scratch.size(), 2 * kLanes * cols));
  const cpu::Tile block{reinterpret_cast<std::byte*>(scratch.data()), 1};
  float* const rows = block.floats();
  float* const turned = rows + kLanes * cols;
  for (std::size_t first = 0; first < out.rows; first += kLanes) {
    const std::size_t count = std::min(kLanes, out.rows - first);
    cpu::copy_columns(in.from(first), 0, block, 0, count * cols);
    for (std::size_t j = 0; j < cols; ++j) {
      for (std::size_t i = 0; i < kLanes; ++i) turned[j * kLanes + i] = rows[i * cols + j];
    }
    for (std::size_t g = 0, j = 0; g < op.groups.size(); j += op.groups[g++])
      softmax_down(turned + j * kLanes, op.groups[g]);
    for (std::size_t j = 0; j < cols; ++j) {
      for (std::size_t i = 0; i < kLanes; ++i) rows[i * cols + j] = turned[j * kLanes + i];
    }
    cpu::Tile results = out.from(first);
    results.rows = 1;
    cpu::copy_columns(block, 0, results, 0, count * cols);
  }
}

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(softmax_kernel);

void cpu::run_softmax(const graph::Softmax& op, const Tile& in, const Tile& out) {
  HWY_DYNAMIC_DISPATCH(softmax_kernel)(op, in, out);
}

}  // namespace rectiflow
#endif
