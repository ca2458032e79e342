#pragma once

#include <memory>
#include <vector>

#include "graph/program.hpp"
#include "rectiflow/matrix.hpp"

// The plain meaning of every op, in f64, against which derivatives and the other back ends are checked.
namespace rectiflow::reference {

/// Computes one node from `values`, which holds a matrix for each earlier node. An `Update` changes its state there.
[[nodiscard]] Matrix evaluate(const graph::Node& node, std::vector<Matrix>& values, const graph::Launch& launch);

[[nodiscard]] std::unique_ptr<graph::Program> prepare(graph::Plan plan);

}  // namespace rectiflow::reference
