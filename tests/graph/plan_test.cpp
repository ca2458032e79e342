#include "graph/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "graph/buffers.hpp"
#include "graph/derivatives.hpp"
#include "support/errors.hpp"

namespace rectiflow::testing {

using graph::Phase;
using graph::Value;

TEST(Plan, MergesAChainOfSumsIntoOnePassAndDropsUnusedNodes) {
  graph::Graph graph;
  const Value a = graph.input({graph::kBatch, 4});
  const Value b = graph.input({graph::kBatch, 4});
  static_cast<void>(map(graph::Function::silu, a));
  const graph::Plan plan = graph::make_plan({2 * (a + 3 * detach(b)) - a * b}, {}, Dtype::f32);
  ASSERT_EQ(plan.instructions.size(), 3);
  EXPECT_EQ(plan.instructions.back().as<graph::Mix>()->terms.size(), 3);
}

TEST(Plan, JoinsTheGradientsOfSlicesWithoutAddingZeros) {
  graph::Graph graph;
  const Value x = graph.input({graph::kBatch, 5});
  const Value gated = emit(graph::Slice{0, 4}, {x}) * column(x, 4);
  const graph::Plan plan = graph::make_plan(graph::gradients(dot(gated, gated), {x}), {}, Dtype::f32);
  const auto joins = [](const graph::Instruction& instruction) { return instruction.as<graph::Concat>() != nullptr; };
  EXPECT_EQ(std::count_if(plan.instructions.begin(), plan.instructions.end(), joins), 1);
  EXPECT_TRUE(joins(plan.instructions.back()));
}

TEST(Plan, KeepsInputsOutputsAndSumsInF32AndKnowsWhenEachPartRuns) {
  graph::Graph graph;
  const Value x = graph.input({graph::kBatch, 4});
  const Value hidden = map(graph::Function::silu, emit(graph::Product{}, {x, graph.input({4, 8}, true)}));
  const Value total = 2 * dot(hidden, hidden);
  const graph::Plan plan = graph::make_plan({total}, {}, Dtype::bf16);
  std::vector<std::pair<Dtype, Phase>> kinds;
  for (const graph::Instruction& instruction : plan.instructions)
    kinds.emplace_back(instruction.type, instruction.phase);
  const decltype(kinds) expected{{Dtype::f32, Phase::rows},  {Dtype::f32, Phase::once},  {Dtype::bf16, Phase::rows},
                                 {Dtype::bf16, Phase::once}, {Dtype::bf16, Phase::rows}, {Dtype::bf16, Phase::rows},
                                 {Dtype::f32, Phase::rows},  {Dtype::f32, Phase::after}};
  EXPECT_EQ(kinds, expected);
  EXPECT_EQ(plan.flops(10), 2 * 10 * 4 * 8);
}

TEST(Plan, RefusesRowsThatNeedAFinishedSum) {
  graph::Graph graph;
  const Value x = graph.input({graph::kBatch, 4});
  EXPECT_THAT(message_of<Error>([&] { return graph::make_plan({x * dot(x, x)}, {}, Dtype::f32); }),
              HasSubstr("sum over the batch"));
}

TEST(Buffers, ALongChainNeedsOnlyTwo) {
  graph::Graph graph;
  Value x = graph.input({graph::kBatch, 16});
  for (int i = 0; i < 10; ++i) x = map(graph::Function::silu, x);
  const graph::Plan plan = graph::make_plan({x}, {}, Dtype::f32);
  std::vector<std::size_t> sequence(plan.instructions.size());
  std::iota(sequence.begin(), sequence.end(), 0);
  EXPECT_EQ(plan_buffers(plan, sequence, 8, true).bytes, 2 * 8 * 16 * sizeof(float));
  EXPECT_EQ(plan_buffers(plan, sequence, 8, false).bytes, 9 * 8 * 16 * sizeof(float));
}

}  // namespace rectiflow::testing
