#include "backends/cpu/executor.hpp"

namespace rectiflow::cpu {

void Executor::run(const graph::Instruction& instruction, const Call& call) {
  const Tiles in = call.in;
  const Tile& out = call.out;
  std::visit(graph::Overloaded{
                 [](const graph::Input&) {},
                 [](const graph::Detach&) { graph::expect(false, "a plan holds no Detach"); },
                 [&](const graph::Noise& op) {
                   fill_normal(call.random.fork(op.stream), call.first_row * op.cols, {out.floats(), out.size()});
                 },
                 [&](const graph::Draw& op) { draw_rows(call.random.fork(op.stream), call.first_row, in[0], out); },
                 [&](const graph::Mix& op) { run_mix(op, in, out); },
                 [&](const graph::Product& op) { multiply(op, call); },
                 [&](const graph::Sum& op) { run_sum(op, in, out, call.accumulate); },
                 [&](const graph::Concat&) {
                   std::size_t first = 0;
                   for (const Tile& part : in) {
                     copy_columns(part, 0, out, first, part.cols);
                     first += part.cols;
                   }
                 },
                 [&](const graph::Slice& op) { copy_columns(in[0], op.first, out, 0, op.count); },
                 [&](const graph::Map& op) { run_map(op.function, in, out); },
                 [&](const graph::MapJacobian& op) { run_map(op.function, in, out); },
                 [&](const graph::Softmax& op) { run_softmax(op, in[0], out); },
                 [&](const graph::Update& op) { run_update(op, in, out); },
             },
             instruction.op);
}

void Executor::multiply(const graph::Product& op, const Call& call) {
  constexpr std::size_t kFewRows = 2;
  const Tiles in = call.in;
  if (call.out.rows <= kFewRows && !op.transpose_a && !op.transpose_b) return run_row_product(in, call.out);

  const bool thin_outer =
      !op.transpose_b && in.size() == 2 && call.out.type == Dtype::f32 && std::min(in[0].cols, in[1].cols) <= kThin;
  if (op.transpose_a ? thin_outer : in[0].cols <= kThin) return run_thin_product(op, in, call.out, call.accumulate);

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
                           .accumulate = call.accumulate};
    recent = {size, &products_.try_emplace(spec, spec).first->second};
  }
  (*recent.product)(in[0].data, in[1].data, call.out.data, in.size() == 3 ? in[2].floats() : nullptr);
}

}  // namespace rectiflow::cpu
