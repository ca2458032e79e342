#pragma once

#include "graph/graph.hpp"

// Differentiation adds ordinary nodes to the graph, so back ends never see it.
namespace rectiflow::graph {

/// How `output` changes when each of `primals` moves along its tangent.
[[nodiscard]] Value jvp(Value output, const Values& primals, const Values& tangents);

/// The gradient of <cotangent, output> with respect to each of `primals`.
[[nodiscard]] Values vjp(Value output, const Values& primals, Value cotangent);

/// The gradients of one number.
[[nodiscard]] Values gradients(Value loss, const Values& primals);

/// Marks the nodes that `roots` are computed from, themselves included.
[[nodiscard]] std::vector<bool> ancestors(const Values& roots);

}  // namespace rectiflow::graph
