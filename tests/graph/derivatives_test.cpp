#include <numeric>

#include "support/errors.hpp"
#include "support/op_cases.hpp"

namespace rectiflow::testing {
namespace {

double inner(const Matrix& a, const Matrix& b) {
  return std::inner_product(a.flat().begin(), a.flat().end(), b.flat().begin(), 0.0);
}

class EveryOp : public ::testing::TestWithParam<OpCase> {
 protected:
  const graph::Launch launch{5};
  Differentiated op{GetParam()};
  std::vector<Matrix> values = op.evaluate(op.random_inputs(launch.rows), launch);
};

}  // namespace

TEST_P(EveryOp, HasAJvpThatMatchesFiniteDifferences) {
  constexpr double kStep = 1e-6;
  const auto moved = [&](double step) {
    std::vector<Matrix> inputs = values;
    for (std::size_t i = 0; i < op.primals.size(); ++i) {
      const std::span<double> primal = inputs[op.primals[i].id].flat();
      for (std::size_t e = 0; e < primal.size(); ++e) primal[e] += step * values[op.tangents[i].id].flat()[e];
    }
    return op.evaluate(inputs, launch)[op.output.id];
  };
  Matrix slope = moved(kStep);
  const Matrix behind = moved(-kStep);
  for (std::size_t e = 0; e < slope.size(); ++e) slope.flat()[e] = (slope.flat()[e] - behind.flat()[e]) / (2 * kStep);
  EXPECT_GT(inner(slope, slope), 0);
  EXPECT_LT(largest_difference(slope, values[op.pushed.id]), 1e-6);
}

TEST_P(EveryOp, HasAVjpThatIsTheTransposeOfItsJvp) {
  double pulled = 0;
  for (std::size_t i = 0; i < op.primals.size(); ++i)
    pulled += inner(values[op.pulled[i].id], values[op.tangents[i].id]);
  EXPECT_NEAR(inner(values[op.cotangent.id], values[op.pushed.id]), pulled, 1e-9);
}

INSTANTIATE_TEST_SUITE_P(Graph, EveryOp, ::testing::ValuesIn(op_cases()), ::testing::PrintToStringParamName());

TEST(Derivatives, StopAtDetach) {
  const Differentiated op({"", {{1, 1}}, [](const graph::Values& in) { return in[0] * detach(in[0]); }});
  const std::vector<Matrix> values = op.evaluate(op.random_inputs(1), {});
  const auto number = [&](graph::Value value) { return values[value.id](0, 0); };
  EXPECT_DOUBLE_EQ(number(op.pushed), number(op.primals[0]) * number(op.tangents[0]));
  EXPECT_DOUBLE_EQ(number(op.pulled[0]), number(op.primals[0]) * number(op.cotangent));
}

TEST(Shapes, AreCheckedAsNodesAreAdded) {
  graph::Graph graph;
  const graph::Value a = graph.input({graph::kBatch, 3});
  EXPECT_THAT(message_of<Error>([&] { return a + graph.input({graph::kBatch, 4}); }), HasSubstr("operands match"));
  EXPECT_THAT(message_of<Error>([&] {
                return emit(graph::Product{}, {a, graph.input({4, 2})});
              }),
              HasSubstr("inner sizes"));
  EXPECT_THAT(message_of<Error>([&] { return emit(graph::Slice{2, 2}, {a}); }), HasSubstr("inside"));
}

}  // namespace rectiflow::testing
