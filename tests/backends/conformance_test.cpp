#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "backends/cpu/bands.hpp"
#include "backends/cpu/cpu.hpp"
#include "backends/cpu/kernels.hpp"
#include "support/gpus.hpp"
#include "support/instruction_sets.hpp"
#include "support/op_cases.hpp"

namespace rectiflow::testing {
namespace {

using Prepare = std::function<std::unique_ptr<graph::Program>(graph::Plan, std::size_t rows)>;

/// Runs a case with both its derivatives, and compares each result with the f64 graph's, relative to its largest entry.
void expect_conformance(const OpCase& which, const Prepare& prepare, Dtype hidden, std::size_t rows) {
  const Differentiated op(which);
  const graph::Launch launch{rows, RandomStream(7), 1000};
  const std::vector<Matrix> expected = op.evaluate(op.random_inputs(rows), launch);

  std::map<std::size_t, graph::Value> distinct{{op.output.id, op.output}, {op.pushed.id, op.pushed}};
  for (const graph::Value value : op.pulled) distinct[value.id] = value;
  graph::Values outputs;
  for (const auto& [id, value] : distinct) {
    if (op.graph.nodes()[id].as<graph::Input>() == nullptr) outputs.push_back(value);
  }
  const auto program = prepare(graph::make_plan(outputs, {}, hidden), rows);
  std::vector<Dense<float>> memory;
  memory.reserve(expected.size());
  for (const Matrix& value : expected) memory.emplace_back(value.view());
  for (const graph::Value value : outputs) std::fill_n(memory[value.id].data(), memory[value.id].size(), NAN);
  for (std::size_t id = 0; id < memory.size(); ++id) program->bind({op.output.graph, id}, memory[id].data());
  program->run(launch);
  program->run(launch);

  // A few roundings of 2^-9 or 2^-24 each, which long sums may add up.
  const double tolerance = hidden == Dtype::bf16 ? 0.03 : 2e-5;
  for (const graph::Value value : outputs) {
    const Matrix& exact = expected[value.id];
    const double size =
        std::max(largest_difference(exact, Matrix(exact.rows(), exact.cols())), exact.size() == 1 ? 10.0 : 0.0);
    EXPECT_LT(largest_difference(memory[value.id], exact), tolerance * size)
        << fmt::format("node {} on {} rows", value.id, rows);
  }
}

void expect_conformance(const OpCase& which, Gpu where) {
  const std::shared_ptr<cuda::Driver> gpu = open_or_skip(where);
  if (!gpu) return;
  for (const Dtype hidden : {Dtype::f32, Dtype::bf16}) {
    // One row; a few, in a program made for more; and enough for several blocks and for sums in two parts.
    const std::size_t many = which.inputs[0].places > 1 ? 9 : 1100;
    for (const std::size_t rows : {std::size_t{1}, std::size_t{5}, many}) {
      const Prepare prepare = [&](graph::Plan plan, std::size_t count) {
        return cuda::prepare(std::move(plan), gpu, {.rows = rows == 5 ? 8 : count, .reuse_all = rows == 5});
      };
      expect_conformance(which, prepare, hidden, rows);
    }
  }
}

void expect_conformance_on_cpu(const OpCase& which, std::size_t rows, std::size_t lanes) {
  Team team(lanes);
  const Prepare prepare = [&](graph::Plan plan, std::size_t count) {
    return cpu::prepare(std::move(plan), team, {.rows = count});
  };
  on_each_instruction_set([&] { expect_conformance(which, prepare, Dtype::f32, rows); });
}

class EveryBackEndOp : public ::testing::TestWithParam<OpCase> {};

}  // namespace

TEST_P(EveryBackEndOp, KeepsItsMeaningThroughFusionAndPlanning) {
  expect_conformance(
      GetParam(), [](graph::Plan plan, std::size_t) { return reference::prepare(std::move(plan)); }, Dtype::f32, 5);
}

TEST_P(EveryBackEndOp, MatchesTheReferenceOnEachInstructionSet) {
  on_each_instruction_set([&] {
    for (const Dtype hidden : {Dtype::f32, Dtype::bf16}) {
      if (hidden == Dtype::bf16 && !cpu::has_bf16()) continue;
      // One row; a tile; and several tiles on three lanes, in a program made for more rows.
      const std::size_t many = GetParam().inputs[0].places > 1 ? 59 : 811;
      for (const std::size_t rows : {std::size_t{1}, std::size_t{19}, many}) {
        Team team(rows == many ? 3 : 1);
        const Prepare prepare = [&](graph::Plan plan, std::size_t count) {
          return cpu::prepare(std::move(plan), team, {.rows = rows == many ? 2 * count : count, .poison = rows == 19});
        };
        expect_conformance(GetParam(), prepare, hidden, rows);
      }
    }
  });
}

TEST_P(EveryBackEndOp, MatchesTheReferenceOnTheStandIn) { expect_conformance(GetParam(), Gpu::stand_in); }

TEST_P(EveryBackEndOp, MatchesTheReferenceOnAGpu) { expect_conformance(GetParam(), Gpu::real); }

INSTANTIATE_TEST_SUITE_P(Each, EveryBackEndOp, ::testing::ValuesIn(op_cases()), ::testing::PrintToStringParamName());

TEST(AnySize, OfProductMatchesTheReference) {
  using namespace graph;
  // Rows, inner size and columns: every tail of a strip, several parts of the inner index, and weights that are packed.
  for (const auto [rows, inner, cols] : std::initializer_list<std::array<std::size_t, 3>>{
           {3, 5, 9}, {7, 16, 16}, {50, 257, 31}, {29, 601, 83}, {300, 45, 141}, {1100, 300, 24}}) {
    SCOPED_TRACE(fmt::format("{} x {} x {}", rows, inner, cols));
    expect_conformance_on_cpu(
        {"", {{kBatch, inner}, {inner, cols}, {1, cols}}, [](const Values& in) { return emit(Product{}, in); }}, rows,
        2);
  }
}

TEST(AnySize, OfConvolutionMatchesTheReference) {
  using namespace graph;
  const RandomStream random(1);
  for (std::size_t trial = 0; trial < 16; ++trial) {
    auto up_to = [&, drawn = 5 * trial](std::size_t most) mutable { return 1 + random.below(drawn++, most); };
    const Plane plane{up_to(18) + 1, up_to(18)};
    const std::size_t inputs = up_to(40);
    const std::size_t outputs = up_to(40);
    SCOPED_TRACE(fmt::format("{} x {}, {} to {}", plane.height, plane.width, inputs, outputs));
    expect_conformance_on_cpu({"",
                               {{kBatch, inputs, plane.places()}, {9 * inputs, outputs}, {1, outputs}},
                               [=](const Values& in) { return emit(Convolution{plane}, in); }},
                              up_to(12), 1);
  }
}

TEST(AnySize, OfRowIsCopiedMixedAndSummedLikeTheReference) {
  using namespace graph;
  const OpCase wide{"", {{kBatch, 531}, {kBatch, 3}, {1, 534}, {1, 534}}, [](const Values& in) {
                      return mix({{1, concat({in[0], in[1]}), in[2]}, {1, in[3]}});
                    }};
  for (const std::size_t rows : {3, 19, 300}) expect_conformance_on_cpu(wide, rows, 1);
}

TEST(OneImage, IsSharedAmongLanesInBands) {
  using namespace graph;
  const OpCase heavy{"", {{kBatch, 64, 17 * 13UL}, {9 * 64UL, 64}, {64, 384}}, [](const Values& in) {
                       return emit(Product{}, {emit(Convolution{{17, 13}}, {in[0], in[1]}), in[2]});
                     }};
  Team team(3);
  const Prepare prepare = [&](Plan plan, std::size_t rows) {
    EXPECT_THAT(cpu::count_bands(plan, team.size()), ::testing::Contains(3));
    return cpu::prepare(std::move(plan), team, {.rows = rows});
  };
  expect_conformance(heavy, prepare, cpu::has_bf16() ? Dtype::bf16 : Dtype::f32, 1);
}

TEST(Bf16, RoundsToNearestRatherThanTruncating) {
  if (!cpu::has_bf16()) GTEST_SKIP() << "no bf16 instructions";
  float value = 1 + 0x1.8p-8F;  // Three quarters of the way from 1 to the next bf16.
  std::uint16_t bits = 0;
  const cpu::Tile from{reinterpret_cast<std::byte*>(&value), 1, 1};
  cpu::copy_columns(from, 0, {reinterpret_cast<std::byte*>(&bits), 1, 1, Dtype::bf16}, 0, 1);
  EXPECT_EQ(bits, 0x3F81);
}

TEST(OneDnn, UsesNoReferenceKernelForTheConvolutionsOfATrainingStep) {
  const Dtype type = cpu::has_bf16() ? Dtype::bf16 : Dtype::f32;
  using enum ConvolutionGives;
  for (const ConvolutionGives gives : {output, input_gradient, weight_gradient}) {
    const ConvolutionSpec spec{gives, 3, 13, 7, 24, 40, type, gives == weight_gradient ? Dtype::f32 : type};
    EXPECT_FALSE(DnnlConvolution(spec).implementation().starts_with("ref"));
  }
}

TEST(OneDnn, UsesNoReferenceKernelForTheProductsOfATrainingStep) {
  const Dtype type = cpu::has_bf16() ? Dtype::bf16 : Dtype::f32;
  for (const ProductSpec& spec :
       {ProductSpec{.m = 125, .n = 100, .k = 33, .operands = type, .result = type, .bias = true},
        ProductSpec{.m = 125, .n = 100, .k = 2, .operands = type, .result = type, .transpose_b = true},
        ProductSpec{.m = 3, .n = 100, .k = 125, .operands = type, .transpose_a = true, .accumulate = true}}) {
    EXPECT_FALSE(DnnlProduct(spec).implementation().starts_with("ref"));
  }
}

}  // namespace rectiflow::testing
