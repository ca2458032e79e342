#include "graph/fuse.hpp"

#include <algorithm>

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

/// The parts of each term, if all are joined from parts of the same widths, as the gradients of slices are.
std::vector<Values> like_parts(const std::vector<Term>& terms, Shape size, const std::vector<bool>& absorbable) {
  std::vector<Values> parts;
  for (const auto& [weight, value, factor] : terms) {
    if (factor || value.shape() != size || value.graph->nodes()[value.id].as<Concat>() == nullptr ||
        !absorbable[value.id])
      return {};
    const Values& own = parts.emplace_back(value.graph->inputs_of(value.id));
    const auto same_width = [](Value a, Value b) { return a.cols() == b.cols(); };
    if (!std::equal(own.begin(), own.end(), parts[0].begin(), parts[0].end(), same_width)) return {};
  }
  return parts;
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
  const std::vector<Values> parts = like_parts(merged, op.size, absorbable);
  if (parts.size() < 2) return mix(fused, op.size, merged, offset);
  // Part by part, the zeros around the gradient of each slice drop out.
  Values sums;
  for (std::size_t k = 0; k < parts[0].size(); ++k) {
    std::vector<Term> terms;
    for (std::size_t i = 0; i < merged.size(); ++i) {
      const bool is_zero = is_constant(parts[i][k]) && as_mix(parts[i][k])->offset == 0;
      if (!is_zero) terms.push_back({merged[i].weight, parts[i][k]});
    }
    sums.push_back(mix(fused, parts[0][k].shape(), terms, offset));
  }
  return concat(sums);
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
