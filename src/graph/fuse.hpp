#pragma once

#include "graph/graph.hpp"

namespace rectiflow::graph {

/// Copies into `fused` what `roots` need, with chains of sums and scalings merged into one pass, constant factors
/// folded and `Detach` gone. Gives each old node's place in `fused`; some of those end up unused.
[[nodiscard]] Values fuse(const Values& roots, Graph& fused);

}  // namespace rectiflow::graph
