#include "graph/derivatives.hpp"

#include <algorithm>

namespace rectiflow::graph {
namespace {

Value or_zeros(Value derivative, Value like) {
  return derivative ? derivative : constant(*like.graph, like.shape(), 0);
}

/// Marks the nodes that a change in `primals` reaches.
std::vector<bool> influenced_by(const Graph& graph, const Values& primals) {
  std::vector<bool> reached(graph.nodes().size());
  for (const Value primal : primals) reached[primal.id] = true;
  for (std::size_t id = 0; id < reached.size(); ++id) {
    const Node& node = graph.nodes()[id];
    if (std::visit([](const auto& op) { return std::is_base_of_v<Opaque, std::decay_t<decltype(op)>>; }, node.op)) {
      continue;
    }
    for (const std::size_t input : node.inputs) reached[id] = reached[id] || reached[input];
  }
  return reached;
}

}  // namespace

std::vector<bool> ancestors(const Values& roots) {
  const std::vector<Node>& nodes = roots.at(0).graph->nodes();
  std::vector<bool> needed(nodes.size());
  for (const Value root : roots) needed[root.id] = true;
  for (std::size_t id = nodes.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const std::size_t input : nodes[id].inputs) needed[input] = true;
  }
  return needed;
}

Value jvp(Value output, const Values& primals, const Values& tangents) {
  Graph& graph = *output.graph;
  const std::vector<bool> needed = ancestors({output});
  Values moved(needed.size());
  for (std::size_t i = 0; i < primals.size(); ++i) {
    expect(primals[i].shape() == tangents.at(i).shape(), "a tangent has the shape of its primal");
    moved[primals[i].id] = tangents[i];
  }
  for (std::size_t id = 0; id <= output.id; ++id) {
    if (!needed[id] || moved[id]) continue;
    Values incoming;
    for (const std::size_t input : graph.nodes()[id].inputs) incoming.push_back(moved[input]);
    if (std::none_of(incoming.begin(), incoming.end(), [](Value v) { return static_cast<bool>(v); })) continue;
    const Op op = graph.nodes()[id].op;  // A copy: the rule adds nodes.
    moved[id] = std::visit([&](const auto& kind) { return kind.jvp(graph.inputs_of(id), incoming); }, op);
  }
  return or_zeros(moved[output.id], output);
}

Values vjp(Value output, const Values& primals, Value cotangent) {
  expect(output.shape() == cotangent.shape(), "a cotangent has the shape of its output");
  Graph& graph = *output.graph;
  const std::vector<bool> active = influenced_by(graph, primals);
  Values pulled(active.size());
  pulled[output.id] = cotangent;
  for (std::size_t id = output.id + 1; id-- > 0;) {
    if (!pulled[id]) continue;
    const Op op = graph.nodes()[id].op;
    const Values in = graph.inputs_of(id);
    // Last input first, so that a layer's weight gradients are taken while its cotangent is in cache.
    for (std::size_t which = in.size(); which-- > 0;) {
      if (!active[in[which].id]) continue;
      const Value share = std::visit([&](const auto& kind) { return kind.vjp(in, pulled[id], which); }, op);
      pulled[in[which].id] = pulled[in[which].id] + share;
    }
  }
  Values result;
  for (const Value primal : primals) result.push_back(or_zeros(pulled[primal.id], primal));
  return result;
}

Values gradients(Value loss, const Values& primals) { return vjp(loss, primals, constant(*loss.graph, {}, 1)); }

}  // namespace rectiflow::graph
