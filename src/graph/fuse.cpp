#include "graph/fuse.hpp"

#include "graph/derivatives.hpp"

namespace rectiflow::graph {
namespace {

const Mix* as_mix(Value value) { return value ? value.graph->nodes()[value.id].as<Mix>() : nullptr; }

bool is_constant(Value value) { return as_mix(value) != nullptr && as_mix(value)->terms.empty(); }

Term fold_constant_factor(Term term) {
  if (is_constant(term.value) && term.factor) std::swap(term.value, term.factor);
  if (is_constant(term.factor)) return {term.weight * as_mix(term.factor)->offset, term.value};
  return term;
}

/// `absorbable` marks the nodes of the fused graph that have one reader.
Value merge_mix(Graph& fused, const Mix& op, const Values& in, const std::vector<bool>& absorbable) {
  std::vector<Term> merged;
  double offset = op.offset;
  for (const Term& original : terms_of(op, in)) {
    const Term term = fold_constant_factor(original);
    const Mix* inner = as_mix(term.value);
    const bool absorb = inner != nullptr && !term.factor &&
                        (inner->terms.empty() || (absorbable[term.value.id] && inner->size == op.size));
    if (!absorb) {
      merged.push_back(term);
      continue;
    }
    offset += term.weight * inner->offset;
    for (const Term& part : terms_of(*inner, fused.inputs_of(term.value.id))) {
      merged.push_back({term.weight * part.weight, part.value, part.factor});
    }
  }
  return mix(fused, op.size, merged, offset);
}

}  // namespace

Values fuse(const Values& roots, Graph& fused) {
  const std::vector<Node>& nodes = roots.at(0).graph->nodes();
  const std::vector<bool> needed = ancestors(roots);
  std::vector<std::size_t> readers(nodes.size());
  for (const Value root : roots) ++readers[root.id];
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (!needed[id]) continue;
    for (const std::size_t input : nodes[id].inputs) ++readers[input];
  }

  Values place(nodes.size());
  std::vector<bool> absorbable;
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (!needed[id]) continue;
    const Node& node = nodes[id];
    Values in;
    for (const std::size_t input : node.inputs) in.push_back(place[input]);
    if (node.as<Detach>() != nullptr) {
      place[id] = in[0];
    } else if (const auto* op = node.as<Mix>()) {
      place[id] = merge_mix(fused, *op, in, absorbable);
    } else {
      place[id] = fused.add(node.op, in);
    }
    absorbable.resize(fused.nodes().size(), true);
    if (readers[id] > 1) absorbable[place[id].id] = false;
  }
  return place;
}

}  // namespace rectiflow::graph
