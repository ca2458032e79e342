#include "backends/cuda/launches.hpp"

#include <algorithm>
#include <bit>

#include "core/blocks.hpp"
#include "core/fail.hpp"

namespace rectiflow::cuda {
namespace {

Index as_index(std::size_t count) { return static_cast<Index>(count); }

Number number_of(const Buffer& buffer) { return buffer.type == Dtype::bf16 ? Number::bf16 : Number::f32; }

Buffer buffer_if_any(const StoredValues& in, std::size_t which) {
  return which < in.size() ? in[which].buffer : Buffer{};
}

/// Enough threads that each has a few of a set's `loads`.
Index crew_for(std::size_t loads, Index most = kBlockThreads) {
  return std::min(std::bit_ceil(as_index(divide_up(loads, 4))), most);
}

void reduce(Sequence& sequence, Reduce kernel, const Buffer& a, const Buffer& b, const Buffer& out) {
  // A long axis with few results is cut into parts, which a second launch adds up.
  constexpr Index kLongestRun = 32;
  constexpr Index kEnoughBlocks = 1024;
  kernel.wide = kernel.inner % kWide == 0;
  const Index side_by_side = std::min(std::bit_ceil(kernel.inner / (kernel.wide ? kWide : 1)), kernel.wide ? 8U : 32U);
  kernel.crews = {crew_for(kernel.length, kBlockThreads / side_by_side), kernel.inner > 1};
  if (const Index run = kernel.length / kernel.crews.size; run > kLongestRun) {
    kernel.parts = std::clamp<Index>(kEnoughBlocks / kernel.blocks(), 1, 2 * run / kLongestRun);
  }
  const Index results = kernel.outer * kernel.inner;
  const Buffer sums = kernel.parts == 1 ? out : sequence.memory().short_lived(kernel.parts * results, Dtype::f32);
  kernel.a = a.array();
  kernel.b = b.array();
  kernel.out = sums.array();
  sequence.add(kernel, {a, b}, {sums});
  if (kernel.parts > 1) reduce(sequence, {1, kernel.parts, results}, sums, {}, out);
}

template <class T>
void attend(Sequence& sequence, const graph::Attention& op, const StoredValues& in, const Buffer& out) {
  const Extent packed = in[0].extent;
  const Index heads = as_index(op.heads);
  const bool gradient = op.gives == graph::Attention::Gives::gradient;
  const Buffer derivative = buffer_if_any(in, 1);
  const Buffer summaries =
      gradient ? sequence.memory().short_lived(2 * op.heads * packed.lines(), Dtype::f32) : Buffer{};
  Attend<T> kernel{packed.rows,
                   packed.places,
                   heads,
                   packed.cols / 3 / heads,
                   op.gives,
                   false,
                   in[0].buffer.array(),
                   derivative.array(),
                   out.array(),
                   summaries.as<typename Attend<T>::Summary>()};
  const auto add = [&] {
    if (kernel.shared_bytes() > sequence.memory().driver().shared_bytes()) {
      fail("attention heads of width {} are too wide for this GPU.\n  Choose a --width that is a multiple of 32.",
           kernel.head_width);
    }
    sequence.add(kernel, {in[0].buffer, derivative}, {out, summaries});
  };
  add();
  kernel.by_keys = true;
  if (gradient) add();
}

Convolve::Tensor channels_last(std::int64_t count, std::int64_t channels, graph::Plane plane) {
  const auto height = static_cast<std::int64_t>(plane.height);
  const auto width = static_cast<std::int64_t>(plane.width);
  return {{count, channels, height, width}, {height * width * channels, 1, width * channels, channels}};
}

}  // namespace

void launch(Sequence& sequence, const graph::Product& op, const StoredValues& in, const Buffer& out,
            const Epilogue& epilogue) {
  const Extent a = in[0].extent;
  const Extent b = in[1].extent;
  const Buffer bias = buffer_if_any(in, 2);
  // A row-major matrix read as column-major is its transpose, and (a b)' = b' a'.
  const Gemm::Form form{.m = op.transpose_b ? b.lines() : b.cols,
                        .n = op.transpose_a ? a.cols : a.lines(),
                        .k = op.transpose_a ? a.lines() : a.cols,
                        .transpose_a = op.transpose_b,
                        .transpose_b = op.transpose_a,
                        .operands = number_of(in[0].buffer),
                        .result = number_of(out),
                        .has_bias = static_cast<bool>(bias)};
  sequence.add(Gemm{form, in[1].buffer.data, in[0].buffer.data, out.data, bias.data, epilogue.addend.data,
                    epilogue.scale, epilogue.weight},
               {in[0].buffer, in[1].buffer, bias, epilogue.addend}, {out});
}

void launch(Sequence& sequence, const graph::Sum& op, const StoredValues& in, const Buffer& out) {
  const Extent whole = in[0].extent;
  if (op.over_rows && op.over_cols && !op.over_places) {
    const Buffer lines = sequence.memory().short_lived(whole.lines(), Dtype::f32);
    reduce(sequence, {whole.lines(), whole.cols, 1}, in[0].buffer, buffer_if_any(in, 1), lines);
    return reduce(sequence, {1, whole.rows, whole.places}, lines, {}, out);
  }
  // Otherwise the summed axes are neighbours.
  Reduce kernel{1, 1, 1};
  Index* kept = &kernel.outer;
  for (const auto& [summed, size] :
       {std::pair{op.over_rows, whole.rows}, {op.over_places, whole.places}, {op.over_cols, whole.cols}}) {
    (summed ? kernel.length : *kept) *= size;
    if (summed) kept = &kernel.inner;
  }
  reduce(sequence, kernel, in[0].buffer, buffer_if_any(in, 1), out);
}

void launch(Sequence& sequence, const graph::Patches& op, const StoredValues& in, const Stored& out) {
  const graph::Plane grid = op.grid();
  const Index channels = op.transposed ? out.extent.cols : in[0].extent.cols;
  const CutPatches body{as_index(op.image.height),
                        as_index(op.image.width),
                        as_index(grid.height),
                        as_index(grid.width),
                        as_index(op.size),
                        as_index(op.stride),
                        as_index(op.padding),
                        channels,
                        op.transposed,
                        channels % kWide == 0,
                        in[0].buffer.array(),
                        out.buffer.array()};
  sequence.add(ForEach<CutPatches>{out.extent.size() / (body.wide ? kWide : 1), body}, {in[0].buffer}, {out.buffer});
}

void launch(Sequence& sequence, const graph::Normalize& op, const StoredValues& in, const Destination& out) {
  using Kind = graph::Normalize::Kind;
  const Extent whole = in[0].extent;
  const Index lines = op.kind == Kind::group ? whole.places : 1;
  const Index cols = whole.cols / as_index(op.groups);
  const bool wide = cols % kWide == 0;
  const Buffer v = buffer_if_any(in, 1);
  sequence.add(NormalizeSets{whole.size() / (lines * cols),
                             lines,
                             cols,
                             as_index(op.groups),
                             op.kind != Kind::rms,
                             wide,
                             {crew_for(lines * cols / (wide ? kWide : 1))},
                             in[0].buffer.array(),
                             v.array(),
                             {out.plain.array(), out.activated.array()}},
               {in[0].buffer, v}, {out.plain, out.activated});
}

void launch(Sequence& sequence, const graph::Attention& op, const StoredValues& in, const Buffer& out) {
  in[0].buffer.type == Dtype::bf16 ? attend<Bf16>(sequence, op, in, out) : attend<float>(sequence, op, in, out);
}

void launch(Sequence& sequence, const graph::Softmax& op, const StoredValues& in, const Buffer& out) {
  std::vector<Index> bounds{0};
  for (const std::size_t width : op.groups) bounds.push_back(bounds.back() + as_index(width));
  DeviceMemory& memory = sequence.memory();
  const Buffer table = memory.lasting(bounds.size() * sizeof(Index));
  memory.driver().upload(table.data, bounds.data(), bounds.size() * sizeof(Index));
  memory.driver().wait();
  const Crews crews{crew_for(*std::max_element(op.groups.begin(), op.groups.end()), 32)};
  sequence.add(SoftmaxGroups{in[0].extent.lines(), as_index(op.groups.size()), table.as<Index>(), crews,
                             in[0].buffer.array(), out.array()},
               {in[0].buffer}, {out});
}

void launch(Sequence& sequence, const graph::Update& op, const StoredValues& in, const Buffer& out) {
  UpdateWeights body{op.rule, in[0].buffer.array(), in[1].buffer.array()};
  const auto state = [&](std::size_t which) { return buffer_if_any(in, which).as<float>(); };
  if (op.rule == graph::Update::Rule::momentum) {
    body.mean = state(2);
    body.direction = out.array();
  } else {
    body = {op.rule, body.slope, body.scalar, in[2].buffer.array(), state(3), state(4), state(5), state(6)};
  }
  Buffers reads;
  Buffers writes{out};
  for (std::size_t which = 0; which < in.size(); ++which) {
    (which < op.first_state() ? reads : writes).push_back(in[which].buffer);
  }
  sequence.add(ForEach<UpdateWeights>{in[0].extent.size(), body}, reads, writes);
}

void launch(Sequence& sequence, const graph::Convolution& op, const Stored& a, const Stored& b, const Stored& out) {
  using Gives = graph::Convolution::Gives;
  const Stored& x = op.gives == Gives::input_gradient ? out : a;
  const Stored& w = op.gives == Gives::weight_gradient ? out : b;
  const Stored& y = op.gives == Gives::output ? out : (op.gives == Gives::input_gradient ? a : b);
  const graph::Plane taps{graph::Convolution::kSize, graph::Convolution::kSize};
  const Convolve::Form form{op.gives, number_of(a.buffer), channels_last(x.extent.rows, x.extent.cols, op.image),
                            channels_last(y.extent.cols, x.extent.cols, taps),
                            channels_last(y.extent.rows, y.extent.cols, op.image)};
  sequence.add(Convolve{form, x.buffer.data, w.buffer.data, y.buffer.data}, {a.buffer, b.buffer}, {out.buffer});
}

void transpose(Sequence& sequence, const Stored& in, const Buffer& out) {
  sequence.add(Transpose{in.extent.lines(), in.extent.cols, in.buffer.array(), out.array()}, {in.buffer}, {out});
}

}  // namespace rectiflow::cuda
