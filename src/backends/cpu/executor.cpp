#include "backends/cpu/executor.hpp"

#include <algorithm>

#include "backends/cpu/packed_weights.hpp"
#include "backends/cpu/winograd.hpp"

namespace rectiflow::cpu {

void Executor::run(const graph::Instruction& instruction, const Call& call) {
  const Tiles in = call.in;
  const Tile& out = call.out;
  std::visit(
      graph::Overloaded{
          [](const graph::Input&) {},
          [](const graph::Detach&) { graph::expect(false, "a plan holds no Detach"); },
          [&](const graph::Noise& op) {
            fill_normal(call.random.fork(op.stream), call.first_row * op.cols, {out.floats(), out.size()});
          },
          [&](const graph::Mask& op) { fill_mask(op, call.random.fork(op.stream), op.size.size(call.first_row), out); },
          [&](const graph::Draw& op) { draw_rows(call.random.fork(op.stream), call.first_row, in[0], out); },
          [&](const graph::Mix& op) { mix(op, call); },
          [&](const graph::Product& op) { multiply(op, call); },
          [&](const graph::Sum& op) { sum(op, call); },
          [&](const graph::Concat&) {
            std::size_t first = 0;
            for (const Tile& part : in) {
              copy_columns(part, 0, out, first, part.cols);
              first += part.cols;
            }
          },
          [&](const graph::Slice& op) { copy_columns(in[0], op.first, out, 0, op.count); },
          [&](const graph::Reshape&) { copy_columns(in[0].in_lines(1), 0, out.in_lines(1), 0, out.size()); },
          [&](const graph::Patches& op) { run_patches(op, in[0], out); },
          [&](const graph::Convolution&) { convolve(instruction, call); },
          [&](const graph::Normalize& op) { run_normalize(op, in, out); },
          [&](const graph::Attention& op) { run_attention(op, in, out); },
          [&](const graph::Map& op) { run_map(op.function, in, out); },
          [&](const graph::MapJacobian& op) { run_map(op.function, in, out); },
          [&](const graph::Softmax& op) { run_softmax(op, in[0], out); },
          [&](const graph::Update& op) { run_update(op, in, out); },
      },
      instruction.op);
}

Tiles Executor::row_of_each(Tiles tiles, std::size_t index) {
  views_.clear();
  for (const Tile& tile : tiles) views_.push_back(tile.row(index));
  return views_;
}

void Executor::mix(const graph::Mix& op, const Call& call) {
  const Tile& out = call.out;
  // Row by row, a column is one number, which is cheaper than spelling it out along a long row.
  constexpr std::size_t kLongRow = 1024;
  const auto lines_up = [&](const Tile& operand) {
    return operand.rows == 1 || (operand.rows == out.rows && (operand.cols > 1 || out.cols < kLongRow));
  };
  if (std::all_of(call.in.begin(), call.in.end(), lines_up)) return run_mix(op, call.in, out);
  for (std::size_t row = 0; row < out.rows / out.places; ++row) run_mix(op, row_of_each(call.in, row), out.row(row));
}

void Executor::sum(const graph::Sum& op, const Call& call) {
  const std::size_t places = call.in[0].places;
  if (places == 1 || op.over_rows == op.over_places) return run_sum(op, call.in, call.out, call.accumulate);
  const std::size_t rows = call.in[0].rows / places;
  if (op.over_rows && !op.over_cols) {
    views_.clear();
    for (const Tile& tile : call.in) views_.push_back(tile.in_lines(rows));
    return run_sum(op, views_, call.out.in_lines(1), call.accumulate);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    run_sum({op.over_places, op.over_cols}, row_of_each(call.in, row), call.out.row(row),
            op.over_rows && (call.accumulate || row > 0));
  }
}

void Executor::convolve(const graph::Instruction& instruction, const Call& call) {
  const Tiles in = call.in;
  ConvolutionSpec spec = spec_of(instruction, in[0].type, in[0].rows / in[0].places);
  spec.accumulate = call.accumulate;
  const std::size_t top = call.band.first(spec.height);
  spec = call.band.of(spec);
  const Tile from = in[0].from((spec.line_above ? top - 1 : top) * spec.width);
  const Tile to = call.out.from(top * spec.width);
  const float* bias = spec.bias ? in[2].floats() : nullptr;
  if (outruns_dnnl())
    return run_winograd(spec, from.floats(), reinterpret_cast<const float*>(call.second()), to.floats(), bias);
  convolutions_.try_emplace(spec, spec).first->second(from.data, call.second(), to.data, bias);
}

void Executor::multiply(const graph::Product& op, const Call& call) {
  constexpr std::size_t kFewRows = 2;
  const Tiles in = call.in;
  if (call.band.count > 1) {
    views_.assign(in.begin(), in.end());
    views_[0] = call.band.of(in[0]);
    return multiply(op, {call.id, views_, call.band.of(call.out), call.random, call.first_row, false, call.packed});
  }
  if (call.out.rows <= kFewRows && !op.transpose_a && !op.transpose_b) return run_row_product(in, call.out);

  const bool thin_outer =
      !op.transpose_b && in.size() == 2 && call.out.type == Dtype::f32 && std::min(in[0].cols, in[1].cols) <= kThin;
  if (op.transpose_a ? thin_outer : in[0].cols <= kThin) return run_thin_product(op, in, call.out, call.accumulate);
  if (outruns_dnnl()) return run_product(op, in, reinterpret_cast<float*>(call.packed), call.out, call.accumulate);

  const std::size_t inner = op.transpose_a ? in[0].rows : in[0].cols;
  Recent& recent = recent_[call.id];
  if (const std::tuple size{call.out.rows, inner, call.accumulate}; recent.product == nullptr || recent.size != size) {
    const ProductSpec spec{.m = call.out.rows,
                           .n = call.out.cols,
                           .k = inner,
                           .operands = in[0].type,
                           .result = call.out.type,
                           .transpose_a = op.transpose_a,
                           .transpose_b = op.transpose_b,
                           .bias = in.size() == 3,
                           .accumulate = call.accumulate,
                           .packed_b = call.packed != nullptr};
    recent = {size, &products_.try_emplace(spec, spec).first->second};
  }
  (*recent.product)(in[0].data, call.second(), call.out.data, in.size() == 3 ? in[2].floats() : nullptr);
}

}  // namespace rectiflow::cpu
