#include "backends/cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

template <class From, class To>
HWY_INLINE void softmax_group(const From* x, To* to, std::size_t count) {
  // Lanes past the end of a short run repeat the first value.
  const Real first = broadcast(x);
  Real rise = real(0);
  for_each_vector(count,
                  [&](std::size_t j, auto run) HWY_ATTR { rise = hn::Max(rise, run.keep(load(run, x + j) - first)); });
  const Real top = first + hn::MaxOfLanes(FloatTag(), rise);
  const auto power = [=](std::size_t j, auto run) HWY_ATTR { return run.keep(exp(load(run, x + j) - top)); };
  Real total = real(0);
  for_each_vector(count, [&](std::size_t j, auto run) HWY_ATTR { total = total + power(j, run); });
  const Real scale = real(1) / hn::SumOfLanes(FloatTag(), total);
  for_each_vector(count, [=](std::size_t j, auto run) HWY_ATTR { store(run, scale * power(j, run), to + j); });
}

void softmax_kernel(const graph::Softmax& op, const cpu::Tile& in, const cpu::Tile& out) {
  with_types(
      [&](auto* x, auto* to) HWY_ATTR {
        // Rows are the inner loop, so that branches repeat and one row's latency overlaps with the next's.
        for (const std::size_t count : op.groups) {
          for (std::size_t at = 0; at < out.size(); at += out.cols) softmax_group(x + at, to + at, count);
          x += count;
          to += count;
        }
      },
      in, out);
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
