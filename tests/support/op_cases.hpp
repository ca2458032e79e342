#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "backends/reference/reference.hpp"
#include "graph/derivatives.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {

/// One use of an op. The derivative tests and every back end's conformance tests run over the same list.
struct OpCase {
  std::string name;
  std::vector<graph::Shape> inputs;
  std::function<graph::Value(const graph::Values&)> build;
};

inline void PrintTo(const OpCase& op, std::ostream* out) { *out << op.name; }  // NOLINT(readability-identifier-naming)

inline std::vector<OpCase> op_cases() {
  using namespace graph;
  using In = const Values&;
  // 37 columns leave a tail at every vector width, and 70 fill the row product's widest block.
  const Shape wide{kBatch, 37};
  const Plane plane{3, 5};
  const Shape image{kBatch, 37, plane.places()};
  const auto one = [](const Op& op) { return [op](In in) { return emit(op, in); }; };
  return {
      {"mix",
       {wide, wide, wide},
       [](In in) {
         return mix({{2, in[0], in[1]}, {-0.5, in[2]}, {1, in[0], in[0]}}, 3);
       }},
      {"mix_chain",
       {wide, wide},
       [](In in) { return 3 * (in[0] - 2 * in[1]) + in[0] * constant(*in[0].graph, {}, 4); }},
      {"mix_row", {wide, {1, 37}}, [](In in) { return in[0] * in[1] + in[1]; }},
      {"mix_column", {wide, {kBatch, 1}}, [](In in) { return in[0] * in[1] - in[1]; }},
      {"mix_narrow", {{kBatch, 2}, {kBatch, 1}, {1, 2}}, [](In in) { return in[0] * in[1] + in[1] * in[2]; }},
      {"mix_number", {wide, {}}, [](In in) { return in[0] * in[1] + in[1] * in[1]; }},
      {"product", {wide, {37, 70}, {1, 70}}, one(Product{})},
      {"product_precise", {wide, {37, 5}}, one(Product{.precise_operands = true})},
      {"product_from_thin", {{kBatch, 3}, {3, 37}, {1, 37}}, one(Product{})},
      {"product_to_thin", {wide, {37, 2}}, one(Product{})},
      {"product_by_transpose", {wide, {9, 37}}, one(Product{.transpose_b = true})},
      {"product_over_batch", {wide, {kBatch, 6}}, one(Product{.transpose_a = true})},
      {"product_of_transposes", {{8, 5}, {7, 8}}, one(Product{true, true})},
      {"sum", {wide}, one(Sum{})},
      {"sum_of_rows", {wide}, one(Sum{.over_cols = false})},
      {"dot", {wide, wide}, one(Sum{})},
      {"row_dots", {wide, wide}, one(Sum{.over_rows = false})},
      {"concat", {wide, {kBatch, 1}, {kBatch, 3}}, one(Concat{})},
      {"slice", {wide}, one(Slice{3, 20})},
      {"silu", {wide}, [](In in) { return map(Function::silu, 4 * in[0]); }},
      {"sine", {wide}, one(Map{Function::sine})},
      {"inverse_root",
       {wide},
       [](In in) {
         return map(Function::inverse_root, mix({{1, in[0], in[0]}}, 0.5));
       }},
      {"rms_norm", {wide}, one(Normalize{})},
      {"layer_norm", {image}, one(Normalize{Normalize::Kind::layer})},
      {"group_norm", {{kBatch, 102, 15}}, one(Normalize{Normalize::Kind::group, 3})},
      {"modulate", {image, wide, wide}, [](In in) { return in[0] * in[1] + in[2]; }},
      {"gate", {image, image, wide}, [](In in) { return in[0] + in[1] * in[2]; }},
      {"mix_places",
       {image, {1, 37, 15}, {kBatch, 1}, {kBatch, 1, 15}, {1, 1, 15}},
       [](In in) { return in[0] * in[2] + in[1] * in[3] - in[4]; }},
      {"product_of_places", {image, {37, 20}, {1, 20}}, one(Product{})},
      {"reshape", {image}, one(Reshape{5})},
      {"patches", {image}, one(Patches{plane, 2, 2})},
      {"patches_overlapping", {{kBatch, 3, 15}}, one(Patches{plane, 3, 1, 1})},
      {"patches_transposed", {{kBatch, 32, 2}}, one(Patches{plane, 4, 4, 0, true})},
      {"convolution", {image, {9 * 37UL, 20}, {1, 20}}, one(Convolution{plane})},
      {"convolution_aligned", {{kBatch, 32, 15}, {9 * 32UL, 16}}, one(Convolution{plane})},
      {"attention", {{kBatch, 3 * 2 * 32UL, 15}}, one(Attention{2})},
      {"attention_in_blocks", {{kBatch, 3 * 3 * 5UL, 71}}, one(Attention{3})},
      {"attention_after_product",
       {{kBatch, 8, 71}, {8, 3 * 37UL}},
       [](In in) { return emit(Attention{}, {0.3 * emit(Product{}, in)}); }},
      {"mask", {image}, [=](In in) { return in[0] * in[0].graph->add(Mask{.size = image, .keep = 0.7, .stream = 3}); }},
      {"image_layers",
       {{kBatch, 8, 15}, {8, 16}, {9 * 16UL, 24}, {kBatch, 24}, {32, 3}},
       [=](In in) {
         const Value first = emit(Normalize{Normalize::Kind::group, 4}, {emit(Product{}, {in[0], in[1]})});
         const Value second = 0.1 * emit(Convolution{plane}, {map(Function::silu, first), in[2]});
         const Value mixed = emit(Attention{}, {second + in[3]});
         return emit(Product{.precise_result = true}, {emit(Patches{plane, 2, 2}, {mixed}), in[4]});
       }},
      {"softmax",
       {wide},
       [](In in) {
         return emit(Softmax{{2, 1, 29, 5}}, {2 * in[0]});
       }},
      {"softmax_of_places", {image}, one(Softmax{{30, 7}})},
      {"jacobian",
       {wide},
       [](In in) {
         return emit(MapJacobian{Function::silu}, {in[0].graph->add(Noise{.cols = 37}), in[0]});
       }},
      {"noise_and_draw",
       {wide},
       [](In in) {
         Graph& graph = *in[0].graph;
         return in[0] * emit(Draw{.stream = 1}, {graph.input({11, 37})}) + graph.add(Noise{.cols = 37, .stream = 2});
       }},
      {"layers",
       {wide, {37, 24}, {1, 24}, {24, 24}, {24, 2}},
       [](In in) {
         const Value first = 0.2 * emit(Product{}, {in[0], in[1], in[2]});
         const Value second = first + map(Function::silu, 0.2 * emit(Product{}, {emit(Normalize{}, {first}), in[3]}));
         return emit(Product{.precise_result = true}, {second, in[4]});
       }},
  };
}

/// A case's output with its jvp and its vjp, in one graph.
struct Differentiated {
  explicit Differentiated(const OpCase& op) {
    for (const graph::Shape shape : op.inputs) {
      primals.push_back(graph.input(shape));
      tangents.push_back(graph.input(shape));
    }
    output = op.build(primals);
    cotangent = graph.input(output.shape());
    pushed = jvp(output, primals, tangents);
    pulled = vjp(output, primals, cotangent);
  }

  /// A matrix for each node: random for the inputs, and exact in f32.
  [[nodiscard]] std::vector<Matrix> random_inputs(std::size_t rows) const {
    std::vector<Matrix> values;
    for (const graph::Node& node : graph.nodes()) {
      if (node.as<graph::Input>() == nullptr) {
        values.emplace_back();
      } else {
        values.emplace_back(
            Dense<float>(normal_matrix(node.shape.height(rows), node.shape.cols, values.size()).view()).view());
      }
    }
    return values;
  }

  /// Fills in every other node, in f64.
  [[nodiscard]] std::vector<Matrix> evaluate(std::vector<Matrix> values, const graph::Launch& launch) const {
    for (std::size_t id = 0; id < values.size(); ++id) {
      if (graph.nodes()[id].as<graph::Input>() == nullptr)
        values[id] = reference::evaluate(graph.nodes()[id], values, launch);
    }
    return values;
  }

  graph::Graph graph;
  graph::Values primals, tangents, pulled;
  graph::Value output, cotangent, pushed;
};

}  // namespace rectiflow::testing
